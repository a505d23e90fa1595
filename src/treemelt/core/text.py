"""Keeps text from users and models inert wherever it is shown."""

import re
from collections.abc import Iterable

from treemelt.core.errors import InputError

# Control codes other than tab and newline, direction overrides, surrogates and non-characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text with each character that a terminal would obey, or XML refuse, spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def spreadsheet_cell(text: str) -> str:
    """The text, with an apostrophe first if a spreadsheet would take it for a formula."""
    formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if formula else text


def as_texts(texts: str | Iterable[str]) -> list[str]:
    """A list of strings, from one or from many. Half characters become U+FFFD."""
    found = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else list(texts)
    for index, text in enumerate(found):
        if not isinstance(text, str):
            raise InputError(f"Text {index} is {text!r:.60}, not a string. Give a string for each.")
    return [whole_characters(text) for text in found]


def whole_characters(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which no tokenizer or file can hold."""
    try:
        text.encode()  # which is much quicker than a search, and fails only for those
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", "\ufffd", text)
    return text
