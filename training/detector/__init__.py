"""Fitting and scoring the detector of machine text."""
