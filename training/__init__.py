"""Recipes for the data that ships in the package."""
