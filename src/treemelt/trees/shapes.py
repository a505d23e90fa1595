"""The top levels of trees, and how often each such shape occurs: GSFM (Kauchak et al. 2017)."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from treemelt.core.errors import InputError
from treemelt.core.progress import notice
from treemelt.core.sweep import check_count
from treemelt.trees.forest import PENN, Forest
from treemelt.trees.graph import levels

# Each coarse class has its Penn tags and then its universal ones, so that any tree has classes.
_CLASSES = {
    "noun": "NN NNS NNP NNPS NOUN PROPN",
    "verb": "VB VBD VBG VBN VBP VBZ MD VERB AUX",
    "adjective": "JJ JJR JJS ADJ",
    "adverb": "RB RBR RBS WRB RP ADV",
    "pronoun": "PRP PRP$ WP WP$ EX PRON",
    "determiner": "DT PDT WDT DET",
    "preposition": "IN TO ADP",
    "conjunction": "CC CCONJ SCONJ",
    "number": "CD NUM",
    "punctuation": ". , : `` '' -LRB- -RRB- -LSB- -RSB- HYPH NFP PUNCT",
}
COARSE_CLASS = {tag: name for name, tags in _CLASSES.items() for tag in tags.split()}
CLASS_NAMES = (*_CLASSES, "other")


def coarse_classes(tags: Iterable[str]) -> list[str]:
    return [COARSE_CLASS.get(tag, "other") for tag in tags]


def shapes(forest: Forest, depth: int = 3) -> list[str]:
    """Each tree cut below level `depth`, in brackets. The top clause is level 1.

    A dependency tree has no node for the clause, so its root word is level 2.
    """
    level, is_word = levels(forest.size), forest.nodes["word"] >= 0
    kept = np.flatnonzero((level + is_word < depth) | (level == 0))
    level, labels, tags = level[kept], forest.label[kept], ((forest.size == 1) & ~is_word)[kept]
    labels[tags] = coarse_classes(labels[tags])
    closes = level - np.append(level[1:], 0) + 1
    parts = [f"({label}{')' * n}" for label, n in zip(labels, closes.tolist(), strict=True)]
    starts = np.searchsorted(kept, forest.offsets).tolist()
    return [" ".join(parts[a:b]) for a, b in zip(starts, starts[1:], strict=False)]


@dataclass(frozen=True)
class ShapeTable:
    """How often each shape occurs in a corpus, among the trees of one parser."""

    counts: Counter[str] = field(repr=False)
    depth: int = 3
    parser: str = PENN

    @classmethod
    def fit(cls, forests: Forest | Iterable[Forest], depth: int = 3) -> "ShapeTable":
        check_count("depth", depth, 1, 1000)
        parts = [forests] if isinstance(forests, Forest) else forests
        counts = defaultdict[str, Counter[str]](Counter)
        for forest in parts:
            for parser, shape in zip(
                forest.sentences["parser"], shapes(forest, depth), strict=True
            ):
                counts[parser][shape] += 1
        if not counts:
            raise InputError("The corpus has no sentence. Give some text to count shapes in.")
        if not (chosen := max(filter(None, counts), key=lambda p: counts[p].total(), default="")):
            raise InputError("No parser reads this corpus. Name one, as in --parser spacy:NAME.")
        if others := sum(own.total() for parser, own in counts.items() if parser != chosen):
            notice(f"Sentences with no tree from {chosen} are not counted: {others:,}.")
        return cls(counts[chosen], depth, chosen)

    def count(self, forest: Forest) -> np.ndarray:
        """NaN for the trees of another parser, whose shapes the table cannot have."""
        counts = [self.counts[shape] for shape in shapes(forest, self.depth)]
        return np.where(forest.sentences["parser"] == self.parser, counts, np.nan)

    def published(self, forest: Forest) -> np.ndarray:
        """ln(count), as published; NaN for a shape seen less than twice."""
        count = self.count(forest)
        return np.log(np.where(count > 1, count, np.nan))

    def per_million(self, forest: Forest) -> np.ndarray:
        """ln(occurrences per million sentences), with half a count added so that all have one."""
        return np.asarray(np.log((self.count(forest) + 0.5) / self.counts.total() * 1e6))
