"""The panels of the report, by subject."""
