"""What is left to do for a run, and where it runs."""
