"""Syntax trees as arrays, and the mathematics on them."""
