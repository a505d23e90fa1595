"""Stable names for things, from their content."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Sixteen hexadecimal digits that depend only on the JSON values given."""
    encoded = json.dumps(parts, sort_keys=True, default=str).encode()
    return hashlib.sha256(encoded).hexdigest()[:16]
