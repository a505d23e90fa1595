"""Stable names for things, from their content."""

import hashlib
import json

_encode = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(*parts: object) -> str:
    """Sixteen hexadecimal digits that depend only on the JSON values given."""
    return hashlib.sha256(_encode(parts).encode()).hexdigest()[:16]
