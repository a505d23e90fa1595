"""The top levels of trees, and how often each such shape occurs: GSFM (Kauchak et al. 2017)."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from treemelt.core.errors import InputError
from treemelt.core.sweep import check_count
from treemelt.trees.forest import Forest
from treemelt.trees.graph import levels

# Coarse classes come from the Penn tags, so that trees from any parser have them.
_CLASSES = {
    "noun": "NN NNS NNP NNPS",
    "verb": "VB VBD VBG VBN VBP VBZ MD",
    "adjective": "JJ JJR JJS",
    "adverb": "RB RBR RBS WRB RP",
    "pronoun": "PRP PRP$ WP WP$ EX",
    "determiner": "DT PDT WDT",
    "preposition": "IN TO",
    "conjunction": "CC",
    "number": "CD",
    "punctuation": ". , : `` '' -LRB- -RRB- -LSB- -RSB- HYPH NFP",
}
COARSE_CLASS = {tag: name for name, tags in _CLASSES.items() for tag in tags.split()}
CLASS_NAMES = (*_CLASSES, "other")


def coarse_classes(tags: Iterable[str]) -> list[str]:
    return [COARSE_CLASS.get(tag, "other") for tag in tags]


def shapes(forest: Forest, depth: int = 3) -> list[str]:
    """Each tree cut below level `depth`, in brackets. The top clause is level 1."""
    level = levels(forest.size)
    kept = np.flatnonzero(level < depth)
    level, labels, leaves = level[kept], forest.label[kept], forest.size[kept] == 1
    labels[leaves] = coarse_classes(labels[leaves])
    closes = level - np.append(level[1:], 0) + 1
    parts = [f"({label}{')' * n}" for label, n in zip(labels, closes.tolist(), strict=True)]
    starts = np.searchsorted(kept, forest.offsets).tolist()
    return [" ".join(parts[a:b]) for a, b in zip(starts, starts[1:], strict=False)]


@dataclass(frozen=True)
class ShapeTable:
    """How often each shape occurs in a corpus."""

    counts: Counter[str] = field(repr=False)
    depth: int = 3

    @classmethod
    def fit(cls, forests: Forest | Iterable[Forest], depth: int = 3) -> "ShapeTable":
        check_count("depth", depth, 1, 1000)
        parts = [forests] if isinstance(forests, Forest) else forests
        counts = Counter(shape for forest in parts for shape in shapes(forest, depth))
        if not counts:
            raise InputError("The corpus has no sentence. Give some text to count shapes in.")
        return cls(counts, depth)

    def count(self, forest: Forest) -> np.ndarray:
        return np.array([self.counts[shape] for shape in shapes(forest, self.depth)], float)

    def published(self, forest: Forest) -> np.ndarray:
        """ln(count), as published; NaN for a shape seen less than twice."""
        count = self.count(forest)
        return np.log(np.where(count > 1, count, np.nan))

    def per_million(self, forest: Forest) -> np.ndarray:
        """ln(occurrences per million sentences), with half a count added so that all have one."""
        return np.asarray(np.log((self.count(forest) + 0.5) / self.counts.total() * 1e6))
