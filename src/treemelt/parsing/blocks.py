"""Paragraphs, headings, list items and lines of code: the stretches that no sentence crosses."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

_LINE = regex.compile(r"[^\n\r\u2029]*(?:\r\n|[\n\r\u2029]|\Z)")
_FENCE = regex.compile(r"\s*(?:```|~~~)[^`]*$")
_HEADING = regex.compile(r"\s{0,3}#{1,6}(?:\s+|$)")
# A bold title, a table row or a rule.
_LINE_OF_ITS_OWN = regex.compile(r"\s*(?:\*\*[^*]+\*\*:?|\|.*\||[-=_*]{3,})\s*$")
_BULLET = r"(?:[-*+]\s+(?=\S)|[•◦▪‣⁃●]\s*)"
_ITEM = regex.compile(
    rf"\s*(?P<bullet>{_BULLET})?(?:(?:\*\*)?(?P<count>\d{{1,3}}|[a-z])(?P<style>\.\)|[.)])\s)?"
)
# Control codes, and zero-width characters that are not inside a word or an emoji.
_INVISIBLE = regex.compile(
    r"(?!\t|\n|\r)\p{Cc}|[\ufffe\uffff\u202a-\u202e\u2066-\u2069]"
    r"|(?<![^\s\p{Cc}])\p{Cf}+|(?<!\p{Cf})\p{Cf}++(?![^\s\p{Cc}])"
)
# Emphasis clings to a word on one side only, unlike the power in 2**3 or 2 ** 3.
_BOLD = regex.compile(r"(?<![\w*)])\*{2,3}(?=[^\s*])|(?<=[^\s*])\*{2,3}(?![\w*(])")


class Block(NamedTuple):
    start: int  # character offset in the text
    text: str  # as long as in the text, with markup and line breaks turned into spaces
    lead: int  # length of its list marker, whose full stop ends no sentence
    code: bool


def blank(match: regex.Match[str]) -> str:
    return " " * len(match[0])


def visible(text: str) -> str:
    """The text, at the same length, with spaces for invisible characters."""
    return str(_INVISIBLE.sub(blank, text))


def blocks(text: str) -> Iterator[Block]:
    """The blocks of a `visible` text. A line break within a paragraph is only a space."""
    start: int | None = None  # of the block being gathered
    in_code = in_item = False
    previous = ""
    for match in _LINE.finditer(text):
        line = match[0]
        fence = bool(_FENCE.match(line))
        alone = in_code or fence or not line.strip() or bool(_HEADING.match(line))
        after_pause = start is None or in_item or previous.rstrip().endswith(tuple(".:!?"))
        alone = alone or (after_pause and bool(_LINE_OF_ITS_OWN.match(line)))
        item = _starts_item(line, after_pause)
        leaves_list = in_item and line[:1].isupper()
        if start is not None and (alone or item or leaves_list):
            yield from _prose(text[start : match.start()], start)
            start = None
        if in_code or fence:
            yield Block(match.start(), line, 0, code=True)
        elif alone:
            yield from _prose(line, match.start()) if line.strip() else ()
        elif start is None:
            start, in_item = match.start(), item
        in_code ^= fence
        previous = line


def _starts_item(line: str, after_pause: bool) -> bool:
    marker = _ITEM.match(line)
    assert marker
    if marker["bullet"] or not marker["count"]:
        return bool(marker["bullet"])
    # Wrapped prose can put "12." first on a line; as in CommonMark, a list starts from one.
    return after_pause or marker["count"] in ("1", "a")


def _prose(text: str, start: int) -> Iterator[Block]:
    """One block, or one per item where a list runs along a single line."""
    if heading := _HEADING.match(text):
        text = blank(heading) + text[heading.end() :]
    one_line, position = len(text.strip().splitlines()) == 1, 0
    while position < len(text):
        marker = _ITEM.match(text, position)
        assert marker
        end = len(text)
        if one_line and (count := marker["count"]):
            following = str(int(count) + 1) if count.isdigit() else chr(ord(count) + 1)
            bullet = marker["bullet"] or ""
            # A later item repeats the marker's style, and a comma or "and" does not lead to it.
            pattern = regex.escape(bullet + following + marker["style"])
            found = regex.compile(rf"(?<=(?<!,|\band|\bor|\bto)\s){pattern}\s+\w").search(
                text, marker.end()
            )
            end = found.start() if found else end
        lead = marker.end("bullet") if marker["bullet"] else position
        body = _BOLD.sub(blank, " " * (lead - position) + text[lead:end])
        yield Block(start + position, regex.sub(r"\s", " ", body), marker.end() - position, False)
        position = end
