"""Text into trees."""

# Raise this when the weights, the splitter or the decoder change: stored trees are keyed by it.
VERSION = 5
