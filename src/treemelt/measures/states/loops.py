"""Where a text begins to repeat itself.

Everything here starts from the repeated 4-grams of a text's tokens. How much repetition makes a
loop depends on the layout: a sentence said three times running is one, while verse, lists and
above all code repeat themselves by design.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from string import digits
from typing import Literal, NamedTuple

import numpy as np

from treemelt.languages.conventions import calendar_names
from treemelt.languages.identification import language_probabilities

Layout = Literal["prose", "lines", "data"]  # lines are lists and verse; data is code and sums too

GRAM = 4
MAX_PERIOD = 2000  # tokens; a 4-gram last seen further back counts as new
COUNTER_REACH = 100  # tokens within which a number must follow the one before it to be counting
NOVELTY_COST = 3  # repeated tokens that one new token outweighs, within a stretch of repeats
# A passage loops once it is said this many times, with at least this many tokens repeated.
MIN_COPIES: dict[Layout, float] = {"prose": 3, "lines": 4, "data": 6}
MIN_REPEATED_TOKENS: dict[Layout, int] = {"prose": 12, "lines": 16, "data": 30}
# A text that was cut short may not have had room for that many. Its prose loops if over this
# share of its 4-grams are repeats, or if it ends in this many repeated tokens.
MAX_REPEATED_SHARE = 0.3
MAX_REPEATED_SHARE_IF_REPEATING = 0.25  # of a text that is in a repeat as it is cut off
MAX_REPEATED_SHARE_IF_WHOLE = 0.6  # of a text that is long, or that came to its end
MIN_REPEATED_ENDING = 16
MIN_REPEATED_GRAMS = 6
SHORT_TEXT = 160  # tokens
MIN_BLANK_LINES = 12
STUTTER = 8  # words at the end of a text, which are a loop if they are one or two over and over
MIN_RECORDS = 4

_COUNTER = "\x00counter"
_DATA_MARKS = frozenset("{}[]<>|\\/+^&@;×÷") | {"=", "==", "_", "__", "*", "```"}
_CLOSING_MARKS = frozenset(".,!?;。，！？।")
_LIST_MARKER = re.compile(r"^\W{0,8}(?:\w{1,12} )?\d+[.):]", re.MULTILINE)
_ITEM = re.compile(r"\n\s{0,20}(?:[-*•]|\d{1,4}[.)]) ")
_FINISHED = re.compile(r"""(?:[.!?…。！？؟।][\s"”'’»)\]*_]{0,6}|```|[}\]])$""")
_REPEATED_CHARACTERS = re.compile(r"(.{1,24}?)\1{5,}+", re.DOTALL)
# What rules, bars and charts are drawn with. The ranges are Unicode's box drawing, block elements
# and geometric shapes, Braille patterns, and coloured squares.
_RULE_CHARACTERS = frozenset("-=*_#.~+:|/ ·•★☆⬛⬜").union(
    map(chr, [*range(0x2500, 0x2600), *range(0x2800, 0x2900), *range(0x1F7E5, 0x1F7EC)])
)
# What a line of a timetable, a price list or a form is about, less any number.
_LABEL = re.compile(r"[\W\d]{0,8}+([^\W\d][^\d:：|\t\n]{0,30}?)\d*+\**(?:[:：|\t]| [-–—] )")


class Loop(NamedTuple):
    onset: int  # the character at which the first repeat starts
    evidence: str
    first_copy: int  # where the passage that is repeated starts


@dataclass(frozen=True)
class _Repeats:
    text: str
    offsets: np.ndarray  # (tokens + 1,) where each token, with its white space, starts
    bare: list[str]  # the tokens in lower case, without white space
    keys: list[str]  # the same, with a placeholder for numbers that count upwards
    ids: np.ndarray  # (tokens,) equal for equal keys
    grams: np.ndarray  # (tokens - 3,) a hash of the 4-gram that starts at each token
    distance: np.ndarray  # (tokens - 3,) back to the same 4-gram, or 0 if it is new
    cut: bool  # the text ends unfinished

    def passage(self, start: int, end: int) -> str:
        return self.text[self.offsets[start] : self.offsets[end]]

    def counts(self, start: int, end: int) -> bool:
        """Whether a number counts upwards in this range of tokens."""
        return any(key.endswith(_COUNTER) for key in self.keys[start:end])

    def loop(self, token: int, evidence: str, period: int | None = None) -> Loop:
        onset = int(self.offsets[token + 1]) - len(self.passage(token, token + 1).lstrip())
        first_copy = token - (period or int(self.distance[token]))
        return Loop(onset, evidence, int(self.offsets[first_copy]))


def find_loop(text: str, tokens: list[str], finish: str | None = None) -> Loop | None:
    """The earliest loop of a text. `tokens` are those of `languages.segmentation.tokens`."""
    offsets = np.zeros(len(tokens) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, tokens), np.int64, len(tokens)), out=offsets[1:])
    loops = [_character_loop(text, offsets)]
    if len(tokens) > GRAM + MIN_REPEATED_GRAMS:
        cut = finish == "length" or (finish is None and not _FINISHED.search(text.rstrip()[-12:]))
        repeats = _find_repeats(text, tokens, offsets, cut)
        if np.count_nonzero(repeats.distance) >= MIN_REPEATED_GRAMS:
            loops.append(_token_loop(repeats) or _repetitive_prose(repeats))
    return min(filter(None, loops), default=None) or _stutter(tokens, offsets)


def _stutter(tokens: list[str], offsets: np.ndarray) -> Loop | None:
    """A text that ends in a word or two over and over, with too few 4-grams to show it."""
    end = len(tokens)
    if end and tokens[-1] in _CLOSING_MARKS:
        end -= 1
    start = end - STUTTER
    if start < 0 or not all(token[0] == " " for token in tokens[start + 1 : end]):
        return None
    words = [token.lstrip().lower() for token in tokens[start:end]]
    # Single letters and figures in a row are answers to a quiz, or data.
    if words[2:] != words[:-2] or not all(word[0].isalpha() for word in words):
        return None
    if len(words[0] + words[1]) == 2:
        return None
    period = 1 if words[0] == words[1] else 2
    evidence = f"{_quoted(' '.join(words[:period]))} {STUTTER // period} times in a row"
    return Loop(int(offsets[start + period]) + 1, evidence, int(offsets[start]))


def _quoted(passage: str) -> str:
    passage = " ".join(passage[:400].split()) or passage
    return json.dumps(passage if len(passage) <= 50 else passage[:49] + "…", ensure_ascii=False)


def _character_loop(text: str, offsets: np.ndarray) -> Loop | None:
    """A few characters over and over within one token or one gap: `hahaha`, or blank lines."""
    edges = np.append(offsets, len(text))
    for index in np.flatnonzero(np.diff(edges) >= MIN_BLANK_LINES):
        start, end = int(edges[index]), int(edges[index + 1])
        piece, at_end = text[start:end], end >= offsets[-1]
        word_start = end - len(piece.lstrip())
        if (lines := text.count("\n", start, word_start)) >= MIN_BLANK_LINES:
            return Loop(start, f"{lines:,} line breaks in a row", start)
        if word_start - start >= (20 if not offsets[-1] else 200):
            return Loop(start, f"{word_start - start:,} blank characters in a row", start)
        if end - word_start < 20:
            continue
        for run in _REPEATED_CHARACTERS.finditer(text, word_start, end):
            unit, length = run[1], len(run[0])
            # Rules and long numbers repeat a character on purpose, up to about a line's width.
            if unit.isdigit() or _RULE_CHARACTERS.issuperset(unit):
                needed = 100 if unit.isdigit() or at_end else 300
                if at_end and unit[0] in ".0123456789":
                    needed = 40 if unit[0] == "." else 60
            else:
                needed = 20 if at_end else 30
            if length >= needed:
                evidence = f"{_quoted(unit)} {length // len(unit):,} times in a row"
                return Loop(run.start() + len(unit), evidence, run.start())
    return None


def _without_counters(bare: list[str]) -> list[str]:
    """The tokens, with one placeholder for every number that counts upwards: 1, 2 or key1, key2."""
    keys = bare.copy()
    last_seen: dict[tuple[str, int], int] = {}
    for index in [index for index, token in enumerate(bare) if token[-1] in digits]:
        stem = bare[index].rstrip(digits)
        number = int(bare[index][len(stem) :][-9:])
        before = last_seen.get((stem, number - 1))
        if before is not None and index - before <= COUNTER_REACH:
            keys[index] = keys[before] = stem + _COUNTER
        last_seen[stem, number] = index
    return keys


def _find_repeats(text: str, tokens: list[str], offsets: np.ndarray, cut: bool) -> _Repeats:
    bare = list(map(str.lstrip, map(str.lower, tokens)))
    keys = _without_counters(bare)
    numbering = dict(zip(keys, range(len(keys)), strict=True))
    ids = np.fromiter(map(numbering.__getitem__, keys), np.uint64, len(keys))
    grams = np.zeros(len(ids) - GRAM + 1, np.uint64)
    for shift in range(GRAM):
        grams = grams * np.uint64(0x9E3779B97F4A7C15) + ids[shift : shift + len(grams)]
    order = np.argsort(grams, kind="stable")
    gaps = np.diff(order)
    distance = np.zeros(len(grams), np.int64)
    distance[order[1:]] = np.where((np.diff(grams[order]) == 0) & (gaps <= MAX_PERIOD), gaps, 0)
    return _Repeats(text, offsets, bare, keys, ids, grams, distance, cut)


def _stretches(repeats: _Repeats) -> Iterator[tuple[int, int]]:
    """Ranges of tokens of which nearly all are in a repeated 4-gram."""
    covered = np.convolve(repeats.distance > 0, np.ones(GRAM, bool))
    edges = np.flatnonzero(np.diff(covered, prepend=False, append=False)).reshape(-1, 2).tolist()
    start, end = edges[0]
    credit = end - start
    for left, right in edges[1:]:
        cost = NOVELTY_COST * (left - end)
        # Both sides must pay for a gap, or a long loop would swallow what follows it.
        if cost > min(credit, right - left + GRAM):
            yield start, end
            start, credit, cost = left, 0, 0
        end, credit = right, credit + right - left - cost
    yield start, end


def _layout(repeats: _Repeats, start: int, end: int) -> Layout:
    end = min(end, start + 400)
    bare, passage = repeats.bare[start:end], repeats.passage(start, end)
    marks = sum(map(_DATA_MARKS.__contains__, bare)) - passage.count("\n* ")
    worded = sum(token[0].isalpha() for token in bare)
    if marks > 0.06 * len(bare) or worded < 0.45 * len(bare):
        return "data"
    lines = passage.strip().split("\n")
    # Verse breaks its lines singly, where paragraphs have a blank line between them.
    single_breaks = len(lines) - 1 - 2 * sum(not line.strip() for line in lines)
    if single_breaks * 25 > len(bare) or len(_ITEM.findall(passage)) >= 2:
        return "lines"
    return "prose"


def _token_loop(repeats: _Repeats) -> Loop | None:
    for start, end in _stretches(repeats):
        if end - start < min(MIN_REPEATED_TOKENS.values()):
            continue
        distances = repeats.distance[start : end - GRAM + 1]
        periods = [
            period for period, _ in Counter(distances[distances > 0].tolist()).most_common(3)
        ]
        for period in dict.fromkeys([*periods, int(distances.max())]):
            if loop := _cycle(repeats, start, end, period):
                return loop
        if loop := _near_repeats(repeats, start, end):
            return loop
    return None


def _cycle(repeats: _Repeats, start: int, end: int, period: int) -> Loop | None:
    """The longest run in a stretch that equals what came `period` tokens before, if it loops."""
    start = max(start, period)
    if end - start < 1.5 * period:
        return None
    same = repeats.ids[start:end] == repeats.ids[start - period : end - period]
    runs = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2) + start
    if not len(runs):
        return None
    start, end = runs[np.argmax(runs[:, 1] - runs[:, 0])].tolist()
    copies = (end - start) / period + 1
    if copies < 2.5:
        return None
    needed_copies, needed_tokens = _needed_for_cycle(repeats, start, end, period)
    if copies < needed_copies or end - start < needed_tokens:
        return None
    # The full stop before a repeated sentence repeats too, but the sentence is what to quote.
    if period > 1 and repeats.bare[start] in _CLOSING_MARKS:
        start += 1
    unit = _quoted(repeats.passage(start - period, start))
    aside = ", but for its number" if repeats.counts(start - period, end) else ""
    return repeats.loop(start, f"{unit} {int(copies):,} times in a row{aside}", period)


def _needed_for_cycle(repeats: _Repeats, start: int, end: int, period: int) -> tuple[float, int]:
    """The copies, and the repeated tokens, that make this exact repetition a loop."""
    unit = repeats.bare[start - period : start]
    words = sum(token[0].isalpha() for token in unit)
    layout = _layout(repeats, start - period, end)
    at_end = end >= len(repeats.ids) - 2
    runs_away = at_end and repeats.cut
    if repeats.counts(start - period, end):
        if words and _LIST_MARKER.search(repeats.passage(start, end)[:400]):
            return 4, 9  # a numbered line
        if words < 4 or layout == "data":
            # A count, a table of contents or numbered records are sound if they come to an end.
            if not words or not runs_away:
                return math.inf, 0
            return (30, 0) if words == 1 else (10, 0)
    if not words:
        if _RULE_CHARACTERS.issuperset("".join(unit)):
            return 100, 0
        if any(token[0].isdecimal() for token in unit):  # an array of zeros, say
            return (16, 0) if runs_away else (300, 0)
        if at_end:
            return 8, 20
        # A banner of any one mark fills a line of its own.
        line = repeats.passage(max(start - period - 20, 0), start).rpartition("\n")[2]
        return (30, 0) if any(map(str.isalpha, line)) else (100, 0)
    # A song may close on one line sung four times, with no full stop. It then stops at a line's
    # end, and has said other things before.
    closes_a_line = "\n" in repeats.passage(end - period, end - period + 1)
    if layout == "lines" and closes_a_line and end - start + period < len(repeats.ids) / 2:
        return (6 if words < 5 else 5 if words < 20 else 4), 0
    if runs_away:
        return (4, 16) if layout == "data" else (2.5 if words > 5 else 3, 9)
    if words >= 20:
        return (3 if layout == "prose" else 4), 0
    if layout == "lines" and words < 5:
        return 6, MIN_REPEATED_TOKENS[layout]  # a short line of a chorus
    return MIN_COPIES[layout], MIN_REPEATED_TOKENS[layout]


def _near_repeats(repeats: _Repeats, start: int, end: int) -> Loop | None:
    """A stretch that keeps returning to the same few phrases, with small changes."""
    if end - start < 30:
        return None
    window = slice(start, end - GRAM + 1)
    repeated = repeats.grams[window][repeats.distance[window] > 0]
    copies = len(repeated) / len(np.unique(repeated)) + 1
    layout = _layout(repeats, start, end)
    if layout == "prose":
        # An answer may weigh several options in the same words.
        loops = copies >= (3 if repeats.cut and end >= len(repeats.ids) - GRAM else 4)
    else:
        passage = repeats.passage(start, min(end, start + 400))
        stanzas = "\n\n" in passage.strip() and not _ITEM.search(passage)
        loops = layout == "lines" and not stanzas and copies >= 6 and end - start >= 60
    # Sentences that differ in their figures each say something new.
    figures = {key for key in repeats.keys[start:end] if key.isdecimal()}
    if not loops or len(figures) > copies / 2 or _are_records(repeats, start, end):
        return None
    return repeats.loop(start, f"{end - start:,} words and marks that keep to the same phrases")


def _are_records(repeats: _Repeats, start: int, end: int) -> bool:
    """Whether like phrases are each about something new: a line's label, a day or a month."""
    passage = repeats.passage(start, end).strip()
    lines = [line for line in passage.split("\n")[1:] if line.strip()]  # the first is not whole
    labels = {label[1] for line in lines if (label := _LABEL.match(line))}
    if len(labels) >= max(MIN_RECORDS, len(lines) - 1):
        return True
    language = next(iter(language_probabilities(passage)), "en")
    found = (_calendar(code).findall(passage) for code in {"en", language})
    return any(len(set(dates)) == len(dates) >= MIN_RECORDS for dates in found)


@cache
def _calendar(language: str) -> re.Pattern[str]:
    """The names of days and months. In Cyrillic they lose a last vowel, which case changes."""
    names = sorted(calendar_names(language), key=len, reverse=True)
    stems = "|".join(re.escape(re.sub(r"(?<=\w{4})[аяь]$", "", name)) for name in names)
    return re.compile(rf"(?<![A-Za-z])(?:{stems})")


def _repetitive_prose(repeats: _Repeats) -> Loop | None:
    """Prose of which a large share is repeats, wherever they lie."""
    repeated = np.flatnonzero(repeats.distance)
    share = len(repeated) / len(repeats.distance)
    short_and_cut = repeats.cut and len(repeats.ids) <= SHORT_TEXT
    last_new = int(np.flatnonzero(repeats.distance == 0)[-1])
    if not short_and_cut:
        allowed = MAX_REPEATED_SHARE_IF_WHOLE
    elif repeats.distance[-2:].any():  # the last word may be cut in two
        allowed = MAX_REPEATED_SHARE_IF_REPEATING
    else:
        allowed = MAX_REPEATED_SHARE
    if share > allowed:
        first, evidence = int(repeated[0]), f"{share:.0%} of its 4-grams are repeats"
    elif short_and_cut and len(repeats.ids) - last_new > MIN_REPEATED_ENDING:
        first, evidence = last_new + 1, "it is cut off while repeating itself word for word"
    else:
        return None
    if _layout(repeats, first - int(repeats.distance[first]), len(repeats.ids)) != "prose":
        return None
    if _are_records(repeats, first, len(repeats.ids)):
        return None
    return repeats.loop(first, evidence)
