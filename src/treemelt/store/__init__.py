"""Runs on disk, and the files that users bring."""
