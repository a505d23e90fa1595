"""A local page that samples, parses and compares on request."""
