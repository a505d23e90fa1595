"""Errors that a user can act on. Each message names the cause and the next step."""


class TreemeltError(Exception):
    """An expected failure: the command prints its message and exits with status 2."""


class InputError(TreemeltError, ValueError):
    """An argument or a file cannot be used as given."""


class ModelError(TreemeltError):
    """A model cannot be found, loaded or reached."""


class StoreError(TreemeltError):
    """A run cannot be read or written."""
