"""Real sentences that show an index, and the subtrees that are most typical of a side."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treemelt.measures.indices.measures import RATIOS
from treemelt.measures.indices.structures import PATTERNS, StructureCounts
from treemelt.trees.forest import Forest
from treemelt.trees.graph import parents
from treemelt.trees.tree import Tree

EXAMPLES, SUBTREES = 2, 5
_SENTENCE_WORDS = (6, 45)  # the fewest and most of an example that is quick to read
_SUBTREE_WORDS = (3, 12)
_SEARCHED_SENTENCES = 3000  # at most, for examples


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Example:
    source: str
    sentence: str
    spans: list[Span]  # the characters to highlight, in order and never overlapping

    @property
    def marked(self) -> str:
        return " … ".join(self.sentence[start:end] for start, end in self.spans)

    @property
    def pieces(self) -> list[str]:
        """The sentence cut at its spans, so that every second piece is one to highlight."""
        cuts = [0, *(cut for span in self.spans for cut in span), len(self.sentence)]
        return [self.sentence[start:end] for start, end in pairwise(cuts)]


@dataclass(frozen=True)
class Subtree:
    rule: str  # its top node and that node's children, as in "NP → DT JJ NN"
    log_odds: float  # for its own side: the mean over its nodes, by a network that never saw it
    example: Example


def _example(source: str, tree: Tree, matches: Iterable[tuple[int, int]]) -> Example:
    """Each match is its first word and one past its last. Nested matches share a highlight."""
    text, end, places = tree.text, 0, []
    for word in tree.words:
        found = text.find(word, end)
        start, end = (found, found + len(word)) if found >= 0 else (end, end)
        places.append(Span(start, end))
    spans: list[Span] = []
    for first, stop in sorted(matches):
        start, end = places[first].start, places[stop - 1].end
        if spans and start < spans[-1].end:
            spans[-1] = Span(spans[-1].start, max(end, spans[-1].end))
        elif start < end:
            spans.append(Span(start, end))
    return Example(source, text, spans)


def _readable(forest: Forest) -> np.ndarray:
    """The first copy of each sentence of a moderate length."""
    words, chosen = np.diff(forest.word_offsets), np.zeros(len(forest), bool)
    chosen[np.unique(forest.sentences["text"], return_index=True)[1]] = True
    return np.asarray(chosen & (_SENTENCE_WORDS[0] <= words) & (words <= _SENTENCE_WORDS[1]))


def index_examples(source: str, forest: Forest) -> dict[str, list[Example]]:
    """For each index, the full sentences in which it is highest, with every occurrence marked."""
    forest = forest[np.flatnonzero(_readable(forest))[:_SEARCHED_SENTENCES]]
    if not len(forest):
        return {}
    counts, index, examples = StructureCounts(forest), forest.node_index, {}
    # A fragment has no main clause, and often tops a rate only because it is a bare list.
    has_main_clause = np.isin(np.arange(len(forest)), index.tree[counts.nodes("t_unit")])
    for name, ratio in RATIOS.items():
        eligible = np.where(forest.is_penn, has_main_clause, not ratio.needs_phrases)
        values = np.where(eligible, counts[ratio.of] / np.maximum(counts[ratio.per], 1), 0)
        best = [int(tree) for tree in np.argsort(-values, kind="stable")[:EXAMPLES] if values[tree]]
        markable = ratio.of in PATTERNS and ratio.of != "word"
        nodes = counts.nodes(ratio.of) if markable else np.zeros(0, int)
        examples[name] = [
            _example(
                source,
                forest[tree],
                zip(*index.spans(nodes[index.tree[nodes] == tree]), strict=True),
            )
            for tree in best
        ]
    return examples


def typical_subtrees(source: str, forest: Forest, log_odds: np.ndarray) -> list[Subtree]:
    """The phrases whose nodes have the highest mean log odds, one to a rule and to a sentence."""
    size, nodes, parent = forest.size, np.arange(len(forest.size)), parents(forest.size)
    tree = np.repeat(np.arange(len(forest)), forest.node_count())
    total, before = (np.append(0, np.cumsum(column)) for column in (log_odds, forest.has_word))
    mean, words = (total[nodes + size] - total[:-1]) / size, before[nodes + size] - before[:-1]
    fits = (_SUBTREE_WORDS[0] <= words) & (words <= _SUBTREE_WORDS[1])
    candidates = np.flatnonzero(fits & _readable(forest)[tree] & (mean > 0))
    found: dict[str, Subtree] = {}
    for node in candidates[np.argsort(-mean[candidates], kind="stable")]:
        below = np.arange(node, node + size[node])
        rule = f"{forest.label[node]} → {' '.join(forest.label[below[parent[below] == node]])}"
        own = forest[int(tree[node])]
        if rule not in found and all(own.text != one.example.sentence for one in found.values()):
            places = np.flatnonzero(np.isin(own.word_nodes, below - forest.offsets[own.index]))
            # A crossing arc leaves a gap among the words of a dependency subtree.
            stretches = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
            example = _example(source, own, [(one[0], one[-1] + 1) for one in stretches])
            found[rule] = Subtree(rule, float(mean[node]), example)
        if len(found) == SUBTREES:
            break
    return list(found.values())
