"""The published studies, rerun. docs/studies.md gives the verdicts."""
