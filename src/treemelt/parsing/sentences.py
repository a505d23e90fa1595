"""Raw text into sentences and words that keep their character offsets."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex
import sentencex

from treemelt.languages.identification import is_english
from treemelt.parsing.blocks import Block, blank, blocks, visible
from treemelt.parsing.words import word_spans

# Characters shown to sentencex at once, as its time grows with their square; and how many of them
# are only context, which the next window reads again.
_WINDOW, _MARGIN = 12_000, 2000

# sentencex keeps a whole quotation or parenthesis in one piece, however many sentences it holds,
# so it is shown no quotation mark, nor the brackets around whole sentences.
_QUOTE = regex.compile(
    r"""["“”‘„‚]|(?<!\w)['’]|['’](?!\w)"""
    r"|\((?=[^()]{0,500}?[.!?]\)? +\p{Lu})|(?<=\w[.!?])\)(?= +\p{Lu})"
)
# German closes a quotation with the marks that open one in English. Chinese puts no space after.
_CLOSING_MARKS = "\"”“'’‘»«)]_"
_CLOSERS = regex.compile(
    rf"(?:[{regex.escape(_CLOSING_MARKS)}]| ?\[\d+\])+(?!\w)"  # a footnote mark too
    r"|(?<=[。！？])[”’」』）]+"
)
_LEADS_ON = (" e.g.", "(e.g.", " i.e.", "(i.e.", " cf.", "(cf.", " vs.")
_CARRIES_ON = regex.compile(r" *(?:[,;:]|\p{Ll}|--|—)")
# Ordinary words that sentencex takes for abbreviations. Before a capital that starts no Roman
# numeral they end a sentence.
_PLAIN_WORD = regex.compile(
    r"(?<=\p{L},? )(?:me|no|[Mm]ay|art|ill|fed|miss|arc|ore|con)(?=\. +(?![IVX]{2})\p{Lu})"
)
# Outside English, what sentencex misses of the stops that end no sentence: those of an initial, a
# title, and an ordinal, which a lower-case word follows or, in German, an article precedes.
_ABBREVIATED = regex.compile(
    r"""(?<= (?<![\w°])
             (?: \p{Lu} | MM | Mmes? | Mlles? | Mgr | Mr | Ste? | Pr | Dra? | Sra?s? | Dott ) \. )
      | (?<= \d\. ) (?= \ \p{Ll} )
      | (?<= \b (?i: d(?:e[mnrs]|ie|as) | [ai]m | vom | zu[mr] | beim | [ai]ns
                   | (?:[dms]?ein|ihr|unser|jed)(?:e[mnrs]?)? )
             \ (?: \d{1,3}\.\ (?:und|oder|bis)\ )? \d{1,3}\. )""",
    regex.VERBOSE,
)
# Thai and Lao have no full stop, and end a sentence with a space.
_THAI_GAP = regex.compile(r"(?<=[\p{Thai}\p{Lao}]) (?=[\p{Thai}\p{Lao}])")
_LETTER_OR_DIGIT = regex.compile(r"\w")


class Sentence(NamedTuple):
    text: str
    start: int  # character offsets in the document
    end: int
    words: tuple[str, ...]
    spans: list[tuple[int, int]]
    english: bool


def _candidates(text: str, language: str) -> Iterator[int]:
    """Where sentencex ends each sentence but the last."""
    start = 0
    while start < len(text):
        stop = start + _WINDOW
        trusted, reached = stop - _MARGIN if stop < len(text) else len(text), start
        for piece in sentencex.segment(language, text[start:stop])[:-1]:
            if (position := text.index(piece, reached) + len(piece)) > trusted:
                break
            yield position - (len(piece) - len(piece.rstrip()))
            reached = position
        start = reached if reached > start and stop < len(text) else trusted


def _boundaries(block: Block, language: str) -> list[int]:
    """Offsets in the block at which a sentence ends."""
    if block.code:
        return [len(block.text)]
    text = block.text
    shown = " " * block.lead + _QUOTE.sub(blank, text)[block.lead :]
    shown = _PLAIN_WORD.sub(lambda word: "x" * len(word[0]), shown)
    ends: list[int] = []
    letter = _LETTER_OR_DIGIT.search(text, block.lead)  # the first of the sentence under way
    for end in _candidates(shown, language):
        closers = _CLOSERS.match(text, end)
        end = closers.end() if closers else end
        quoted = text[end - 1] in _CLOSING_MARKS
        # As in: "Why?" asked Tom.
        if (quoted and _CARRIES_ON.match(text, end)) or text.endswith(_LEADS_ON, 0, end):
            continue
        if language != "en" and _ABBREVIATED.match(text, end):
            continue
        if letter and letter.start() < end:
            ends.append(end)
            letter = _LETTER_OR_DIGIT.search(text, end)
    if ends and not letter:  # marks alone are no sentence
        ends.pop()
    if not text.isascii():
        ends = sorted({*ends, *(gap.start() for gap in _THAI_GAP.finditer(text, block.lead))})
    return [*ends, len(text)]


def sentence_spans(text: str, language: str = "en") -> Iterator[tuple[int, int, str]]:
    """Where each sentence starts and ends, and its characters with spaces in place of markup."""
    shown = visible(text)
    for block in blocks(shown):
        for left, right in pairwise([0, *_boundaries(block, language)]):
            if (piece := block.text[left:right]).strip():
                base = block.start + left
                whole = shown[base : block.start + right]
                start, end = len(whole) - len(whole.lstrip()), len(whole.rstrip())
                yield base + start, base + end, piece[start:end]


def split_sentences(text: str) -> Iterator[Sentence]:
    """Words are cut as in English. A sentence's text keeps its markup; its words do not."""
    english = is_english(visible(text))
    for start, end, piece in sentence_spans(text):
        if spans := word_spans(piece):
            words = tuple([piece[a:b] for a, b in spans])
            spans = [(start + a, start + b) for a, b in spans]
            yield Sentence(text[start:end], start, end, words, spans, english)


def split_tokenized(text: str) -> Iterator[Sentence]:
    """A sentence a line, with its words split on white space."""
    shown = visible(text)
    english = is_english(shown)
    for line in regex.finditer(r"\S[^\n\r]*", shown):
        matches = list(regex.compile(r"\S+").finditer(shown, *line.span()))
        start, end = line.start(), matches[-1].end()
        words = tuple(match[0] for match in matches)
        yield Sentence(text[start:end], start, end, words, [m.span() for m in matches], english)
