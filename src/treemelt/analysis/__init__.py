"""Rows into findings."""
