"""Figures, the report page and the explorer. Python computes and draws; the script selects."""
