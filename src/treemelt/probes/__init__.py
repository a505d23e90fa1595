"""Tests of what a model knows, by the probabilities that it gives to sentences."""
