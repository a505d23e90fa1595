"""Statistical mechanics of tokens, on plain arrays."""
