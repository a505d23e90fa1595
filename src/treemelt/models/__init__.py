"""Language models: text and logits."""
