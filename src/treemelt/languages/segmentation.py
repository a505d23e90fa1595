"""Text into words and marks, in any script.

This is the segmentation for counting and comparing words. The parser cuts English its own way, as
the treebanks do.
"""

import re
import unicodedata
from collections.abc import Iterator

import regex

# Scripts that put no spaces between words. ICU splits them with its dictionaries.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# White space as `str.strip` sees it, which is four control codes more than Unicode does.
_SPACE = r"[\s\x1c-\x1f]"
_UNSPACED_RUN = regex.compile(rf"((?<!{_SPACE}){_SPACE}*+[{_UNSPACED}]{{1,1000}})")
_HAS_UNSPACED = regex.compile(rf"[{_UNSPACED}]")
# A word keeps its apostrophes and joiners. A run of one of the marks that draw rules and fences
# is a single token.
_TOKEN = regex.compile(
    _SPACE + r"*+(?:[\p{L}\p{M}\p{N}]++(?:['’\u200c\u200d][\p{L}\p{M}]++)*+"
    r"|-++|=++|\*++|_++|\#++|\.++|`++|\S)"
)
_FULL_WIDTH = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3001-\u301f\uff01-\uff60]")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")

# What the measures count: a word, or a single mark. The shipped references rest on the first
# pattern. The second also keeps vowel signs in their word, and takes a run with no spaces whole.
_PLAIN_UNIT = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]")
_SPACED_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}]]"
_SPACED_WORD = rf"(?:{_SPACED_LETTER}[\p{{M}}\u200c\u200d]*+)++"
_ANY_UNIT = regex.compile(
    rf"(?P<run>[{_UNSPACED}]{{1,1000}})|{_SPACED_WORD}(?:['’]{_SPACED_WORD})*+|[^\s\x1c-\x1f]",
    regex.VERSION1,
)
_NEEDS_MORE = regex.compile(rf"[{_UNSPACED}\p{{M}}\u200c\u200d]")
_MOSTLY_ASCII = 0.9  # English is, even where it quotes a name in another script
_SAMPLE = 2000  # characters that decide how a text is cut


def _dictionary_words(run: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, "und"))


def tokens(text: str) -> list[str]:
    """Words and marks, each with the white space before it.

    Joined, they give the text less its trailing white space, so their lengths give offsets.
    """
    text = text.rstrip()
    if text.isascii() or not _HAS_UNSPACED.search(text):
        return list(_TOKEN.findall(text))
    found: list[str] = []
    for index, part in enumerate(_UNSPACED_RUN.split(text)):
        if index % 2 == 0:
            found += _TOKEN.findall(part)
            continue
        run = part.lstrip()
        first, *others = _dictionary_words(run)
        found += [part[: len(part) - len(run)] + first, *others]
    return found


def words(text: str) -> list[str]:
    """The words and numbers of a text, without its marks."""
    return [token.lstrip() for token in tokens(text) if _LETTER_OR_DIGIT.search(token)]


def space_between(before: str, after: str) -> str:
    """What parts two words or sentences: a space, or nothing in Chinese and Japanese."""
    return "" if _FULL_WIDTH.search(before[-2:]) and _FULL_WIDTH.search(after[:2]) else " "


def _is_plain(text: str, start: int = 0) -> bool:
    """Whether spaces and marks alone find the words, going by a sample from `start`."""
    sample = text[start : start + _SAMPLE]
    mostly_ascii = len(sample.encode("ascii", "ignore")) >= _MOSTLY_ASCII * len(sample)
    return mostly_ascii or not _NEEDS_MORE.search(sample)


def word_spans(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """Where each word and each single mark lies, from `start` on. It reads no more than it must."""
    if _is_plain(text, start):
        yield from (match.span() for match in _PLAIN_UNIT.finditer(text, start))
        return
    for match in _ANY_UNIT.finditer(text, start):
        end = match.start()
        for word in _dictionary_words(match[0]) if match["run"] else [match[0]]:
            yield end, (end := end + len(word))


def split_words(text: str) -> list[str]:
    """Lower-case words and single marks, the same for any model's text."""
    # The Turkish capital would otherwise become a letter and a dot that splits its word.
    text = unicodedata.normalize("NFC", text).replace("İ", "i").lower()
    if _is_plain(text):
        return _PLAIN_UNIT.findall(text)
    return [text[start:end] for start, end in word_spans(text)]
