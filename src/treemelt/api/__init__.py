"""The public verbs. They turn names, such as a model's, into objects."""
