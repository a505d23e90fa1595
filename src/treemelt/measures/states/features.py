"""What the salad tagger is told of each token.

A token is described by a few named features, such as `rarity 7` or `en ending ed`. Those that
name no language let the tagger read languages that it was not fitted on.
"""

import struct
import unicodedata
import zlib
from bisect import bisect
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from treemelt.languages.frequencies import WordList, word_list

# The languages of the tagger's corpus.
FITTED_LANGUAGES = frozenset(
    ["ar", "de", "en", "es", "fr", "hi", "id", "it", "ja", "ko", "pt", "ru", "tr", "vi", "zh"]
)  # fmt: skip
# Edges of the bands of `WordList.rarity`, closer among the rare words that salad is made of.
_RARITY_EDGES = (
    0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.77, 0.83, 0.88, 0.92, 0.945, 0.96, 0.97, 0.977
)  # fmt: skip
# From here on in Unicode, a character is a syllable or an ideograph, worth a few letters.
_FIRST_SYLLABIC = "\u3000"
_LENGTH_EDGES = (2, 3, 4, 6, 8, 11, 15, 21)
_UNPRONOUNCEABLE = regex.compile(r"[bcdfghjklmnpqrstvwxz]{5}|q[^u]|[jvx][bcdfghjkmpqvwxz]")
_SCRIPT_ALIASES = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "KATAKANA-HIRAGANA": "CJK"}


class Description(NamedTuple):
    """The names of a token's features. One that does not apply is empty."""

    word: str = ""  # this and the next two name the language
    ending: str = ""
    own_rarity: str = ""
    rarity: str = ""
    form: str = ""
    spacing: str = ""
    length: str = ""
    script: str = ""
    if_unlisted: str = ""
    # Only one of the last two is used. Sense returns to its rare words, and salad does not.
    if_new: str = ""
    if_repeated: str = ""


LANGUAGE_FEATURES = 3
REPEAT_REACH = 200  # tokens
_CACHED_TOKENS = 300_000  # about 60 MB
_LONGEST_CACHED = 50  # characters


@lru_cache(maxsize=20_000)
def script_of(character: str) -> str:
    name = unicodedata.name(character, "UNKNOWN").partition(" ")[0]
    return _SCRIPT_ALIASES.get(name, name)


@lru_cache(maxsize=64)
def _own_script(language: str) -> str:
    commonest = next(word for word in word_list(language).rarity if word.isalpha())
    return script_of(commonest[0])


def _gap(space: str) -> str:
    if "\n" not in space:
        return ("none", "space", "spaces")[min(len(space), 2)]
    return ("line" if space.count("\n") == 1 else "paragraph") + (
        "" if space.endswith("\n") else " indented"
    )


def _shape(word: str) -> str:
    if not word.isalpha() and any(map(str.isdigit, word)):
        return "number" if word.isdigit() else "letters and digits"
    if word.islower():
        return "lower"
    if word.isupper():
        return "upper"
    if word[0].isupper() and word[1:].islower():
        return "title"
    if word.lower() == word.upper():
        return "caseless"
    return "title with capitals" if word[0].isupper() else "lower with capitals"


def _scripts(word: str, language: str) -> str:
    own = _own_script(language)
    scripts = {"LATIN"} if word.isascii() else {script_of(c) for c in word if c.isalpha()}
    if len(scripts) > 1:
        return "mixed"
    if scripts <= {own}:
        return "own"
    return "latin" if "LATIN" in scripts else "other"


def _rarity(key: str, words: WordList) -> str:
    """A band of rarity, or for a word that is not listed, how it is made of listed ones."""
    rarity = words.rarity
    if key in rarity:
        return str(bisect(_RARITY_EDGES, rarity[key]))
    if "'" in key:  # l'homme, Anna's
        longest = max(key.split("'"), key=len)
        if longest in rarity:
            return str(bisect(_RARITY_EDGES, rarity[longest]))
    shortest = 3 if key[:1] < _FIRST_SYLLABIC else 1
    for cut in range(min(len(key) - 1, 16), shortest - 1, -1):
        if rarity.get(key[:cut], 1) < 0.96:
            if len(key) - cut <= 2:
                return "listed word with an ending"
            return "two listed words" if key[cut:] in rarity else "listed word and more"
    return "unlisted"


def describe(token: str, words: WordList) -> Description:
    """The features of a token, which includes the white space before it."""
    bare, language = token.lstrip(), words.language
    gap = _gap(token[: len(token) - len(bare)])
    if not bare[:1].isalnum():
        mark = bare[:3]
        kind = unicodedata.category(mark[0]) if mark else "control"
        return Description(
            rarity=f"mark {mark}",
            form=f"mark {mark} after {gap}",
            spacing=f"{kind} after {gap}",
            if_new="new mark",
            if_repeated="repeated mark",
        )
    shape, length = _shape(bare), bisect(_LENGTH_EDGES, len(bare))
    if shape == "number":
        return Description(
            spacing=f"number after {gap}",
            length=f"number, length {length}",
            if_repeated="repeated number",
        )
    key = words.normalise(bare[:40])
    rarity = _rarity(key, words)
    scripts = _scripts(bare[:40], language)
    other = ""
    if not rarity.isdigit():
        if language != "en" and key in (english := word_list("en").rarity):
            other = f"english {bisect(_RARITY_EDGES, english[key]) // 3}"
        elif _UNPRONOUNCEABLE.search(key):
            other = "unpronounceable"
    fitted = language in FITTED_LANGUAGES
    unit = " in syllables" if key[:1] >= _FIRST_SYLLABIC else ""
    return Description(
        word=f"{language} word {key}" if fitted else "",
        ending=f"{language} ending {key[-2:]}" if fitted else "",
        own_rarity=f"{language} rarity {rarity}" if fitted else "",
        rarity=f"rarity {rarity}",
        form=f"{shape} rarity {rarity}",
        spacing=f"{shape} after {gap}",
        length=f"{scripts} script, length {length}{unit}",
        script=f"{scripts} script after {gap}",
        if_unlisted=other,
        if_new=f"new rarity {rarity}",
        if_repeated=f"repeated rarity {rarity}",
    )


_ROW = struct.Struct(f"{len(Description._fields) + 1}i")


class _Rows(dict[str, bytes]):
    """The packed feature numbers of one language's tokens, each followed by a hash of its word."""

    def __init__(self, number: Callable[[str], int], words: WordList) -> None:
        self._number, self._words = number, words

    def __missing__(self, token: str) -> bytes:
        numbers = map(self._number, describe(token, self._words))
        identity = zlib.crc32(token.lstrip().lower().encode(errors="replace")) >> 1
        row = _ROW.pack(*numbers, identity)
        if len(token) <= _LONGEST_CACHED:
            self[token] = row
        return row


class Encoder:
    """Turns tokens into feature numbers, and remembers those of the tokens that it has met."""

    def __init__(self, number: Callable[[str], int]) -> None:
        self._number = number
        self._rows: dict[str, _Rows] = {}  # by language

    def encode(self, tokens: list[str], language: str) -> np.ndarray:
        """Shape: (tokens, features), with `if_new` and `if_repeated` in one column, the last."""
        if sum(map(len, self._rows.values())) >= _CACHED_TOKENS:
            self._rows = {}
        if (known := self._rows.get(language)) is None:
            known = self._rows[language] = _Rows(self._number, word_list(language))
        packed = b"".join(map(known.__getitem__, tokens))
        rows = np.frombuffer(packed, np.int32).reshape(-1, len(Description._fields) + 1)
        order = np.argsort(rows[:, -1], kind="stable")
        repeated = order[1:][(np.diff(rows[order, -1]) == 0) & (np.diff(order) <= REPEAT_REACH)]
        features = rows[:, :-2].copy()
        features[repeated, -1] = rows[repeated, -2]
        return features
