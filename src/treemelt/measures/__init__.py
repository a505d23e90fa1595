"""One number per sentence or text."""
