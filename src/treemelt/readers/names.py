"""Names as people type them: of columns, options, sources and groups."""

import re
import unicodedata
from functools import lru_cache


def column_name(header: object) -> str:
    """One name for "Prompt ID", "prompt-id" and "prompt_id"."""
    return re.sub(r"[\s_-]+", "_", str(header).strip().strip("\ufeff")).casefold()


@lru_cache(maxsize=4096)  # a column repeats a few names in every row
def keyword(name: str) -> str:
    """The same for spellings that differ in case, Unicode form, outer space or a full stop."""
    return unicodedata.normalize("NFKC", name).strip().removesuffix(".").casefold()


class Spellings:
    """Gives the first spelling seen of each name, so that "GPT-4" and "gpt-4" are one."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, name: str | None) -> str | None:
        return self._first.setdefault(keyword(name), name.strip()) if name else None
