"""The sentences of two texts in pairs, with their trees and the difference between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from markupsafe import Markup

from treemelt.analysis.gallery import Card
from treemelt.languages.identification import is_english
from treemelt.languages.segmentation import words
from treemelt.parsing.choosing import Parsers
from treemelt.reporting.panels.texts import overlay, text_card
from treemelt.trees.difference import Difference
from treemelt.trees.tree import Tree

MAX_PAIRS, MAX_OVERLAY_WORDS = 8, 60


@dataclass(frozen=True)
class Parsed:
    name: str
    trees: list[Tree]
    reason: str = ""  # why it has none


@dataclass(frozen=True)
class Pair:
    cards: list[Markup | None]  # for each text, its sentence and tree if it has that many
    overlay: Markup | None
    note: str  # why there is no overlay of two sentences


@dataclass(frozen=True)
class Sentences:
    texts: Sequence[Parsed]
    pairs: list[Pair]
    left_out: int  # pairs beyond MAX_PAIRS


def parse(parsers: Parsers, name: str, text: str, lead: str = "") -> Parsed:
    """The sentences that have a word of `text`, which carries on from `lead`."""
    if not words(text):
        return Parsed(name, [], "it has no words")
    forest = parsers.parse([text], [lead])
    if not (forest.is_dependency.any() or is_english(text)):
        return Parsed(name, [], "it does not read as English, and no --parser reads its language")
    # A full stop alone does not make the prompt's last sentence the model's.
    trees = [tree for tree in forest if words(text[max(tree.span[0], 0) : tree.span[1]])]
    return Parsed(name, trees, "" if trees else "it has no sentence")


def _pair(trees: Sequence[Tree | None], names: Sequence[str]) -> Pair:
    sound = [
        tree if tree and (tree.is_dependency or is_english(tree.text)) else None for tree in trees
    ]
    cards = [
        text_card(Card(tree.text), drawn) if tree else None
        for tree, drawn in zip(trees, sound, strict=True)
    ]
    drawable = [tree for tree in sound if tree]
    if len(drawable) < sum(tree is not None for tree in trees):
        return Pair(cards, None, "A sentence that does not read as English gets no tree.")
    if len(drawable) < 2:
        return Pair(cards, None, "")
    if drawable[0].parser != drawable[1].parser:
        return Pair(cards, None, "The trees of two different parsers are not overlaid.")
    if max(len(tree.words) for tree in drawable) > MAX_OVERLAY_WORDS:
        return Pair(cards, None, f"Sentences of over {MAX_OVERLAY_WORDS} words are not overlaid.")
    difference = Difference.between(drawable[0], drawable[1])
    return Pair(cards, overlay(difference, (names[0], names[1])), "")


def paired(texts: Sequence[Parsed]) -> Sentences:
    """The first sentence of each text together, then the second of each, and so on."""
    rows = list(zip_longest(*(text.trees for text in texts)))
    pairs = [_pair(row, [text.name for text in texts]) for row in rows[:MAX_PAIRS]]
    return Sentences(texts, pairs, len(rows) - len(pairs))
