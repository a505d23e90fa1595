"""A forest as Tregex sees it: a ROOT above each tree, and each word as a node below its tag.

A dependency tree is seen as the phrases that it implies.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from treemelt.trees.search.heads import head_children
from treemelt.trees.search.pattern import Labels

if TYPE_CHECKING:
    from treemelt.trees.forest import Forest

_WRAPPER_NAMES = frozenset({"ROOT", "_ROOT_"})


def fitting(labels: Labels, vocabulary: np.ndarray) -> np.ndarray:
    """Which of these distinct strings a description fits, its negation aside."""
    if not (labels.literals or labels.expressions):
        return np.ones(len(vocabulary), bool)
    fits = np.asarray(pd.Index(vocabulary, object).isin(labels.literals))
    for expression in labels.expressions:
        fits = fits | np.fromiter(map(bool, map(expression.search, vocabulary)), bool)
    return fits


class NodeIndex:
    """Nodes are numbered in preorder through the whole forest. Arrays are made on first use."""

    def __init__(self, forest: Forest) -> None:
        self.is_dependency, forest = forest.is_dependency, forest.as_phrases()
        self._labels, self._words = forest.label, forest.words
        self._word_offsets = forest.word_offsets
        self.tree_count = len(forest)
        is_tag, own = forest.size == 1, np.arange(len(forest.size))
        # How many nodes each of the forest's own stands for: itself, its word, and the next ROOT.
        width = 1 + is_tag.astype(np.int64)
        width[forest.offsets[1:] - 1] += 1
        place = np.concatenate([[1], 1 + width.cumsum()])
        self.count = int(place[-1]) - 1
        self.own = place[:-1]  # (forest's nodes,) the number that each has here
        self.roots = place[forest.offsets[:-1]] - 1
        self.tags = self.own[is_tag]
        # One past the last node of each subtree, which is always a word.
        self.end = np.arange(1, self.count + 1)
        self.end[self.own] = self.own[own + forest.size - 1] + 2
        self.end[self.roots] = self.end[self.roots + 1]
        self._described: dict[tuple[Labels, bool], np.ndarray] = {}

    @cached_property
    def _coded(self) -> tuple[np.ndarray, np.ndarray]:
        """A code per node, and the label of each code. The last code is that of the ROOTs."""
        codes, vocabulary = pd.factorize(np.concatenate([self._labels, self._words["text"]]))
        code = np.full(self.count, len(vocabulary))
        code[self.own], code[self.tags + 1] = np.split(codes, [len(self.own)])
        return code, np.append(vocabulary, "ROOT")

    @property
    def code(self) -> np.ndarray:
        """Integers that are equal where the labels are."""
        return self._coded[0]

    def label(self, nodes: np.ndarray) -> np.ndarray:
        return np.asarray(self._coded[1][self.code[nodes]])

    def described(self, labels: Labels, token: bool = False) -> np.ndarray:
        """The nodes that a description fits, in order. A `token` is a tag, fitted by its word too.

        A ROOT is notation, so only its name fits it.
        """
        if (labels, token) not in self._described:
            code, vocabulary = self._coded
            fits = fitting(labels, vocabulary)
            if token:
                either = fits[code[self.tags]] | fits[code[self.tags + 1]]
                found = self.tags[either != labels.negated]
            else:
                fits = (fits != labels.negated) & self._is_written
                fits[-1] = not labels.negated and bool(labels.literals & _WRAPPER_NAMES)
                found = np.flatnonzero(fits[code])
            if len(self._described) > 64:  # This bounds the memory that many searches take.
                self._described.clear()
            self._described[labels, token] = found
        return self._described[labels, token]

    @cached_property
    def _is_written(self) -> np.ndarray:
        """False for the empty word of a tag that was given without one."""
        return np.asarray(self._coded[1] != "")

    @cached_property
    def tree(self) -> np.ndarray:
        return np.repeat(np.arange(self.tree_count), self.end[self.roots] - self.roots)

    @cached_property
    def is_word(self) -> np.ndarray:
        words = np.zeros(self.count, bool)
        words[self.tags + 1] = True
        return words

    @cached_property
    def words_before(self) -> np.ndarray:
        """(nodes + 1,) the words of the whole forest that come before each node."""
        return np.concatenate([[0], self.is_word.cumsum()])

    @cached_property
    def level(self) -> np.ndarray:
        """Edges up to the ROOT."""
        closed = np.bincount(self.end, minlength=self.count + 1).cumsum()[:-1]
        return np.asarray(np.arange(self.count) - closed)

    @cached_property
    def _sisterhoods(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The nodes below the ROOTs with sisters together, and each group's start and size."""
        level = self.level.astype(np.min_scalar_type(self.level.max(initial=0)))
        order = np.argsort(level, kind="stable")[self.tree_count :]
        # Only a first child is deeper than the node before it.
        starts = np.flatnonzero(level[order] > level[order - 1])
        return order, starts, np.diff(starts, append=len(order))

    @cached_property
    def parent(self) -> np.ndarray:
        """-1 for a ROOT."""
        order, starts, sizes = self._sisterhoods
        parent = np.full(self.count, -1)
        parent[order] = np.repeat(order[starts] - 1, sizes)
        return parent

    @cached_property
    def sisters(self) -> np.ndarray:
        """(2, nodes) how many sisters each node has on its left, and on its right."""
        order, starts, sizes = self._sisterhoods
        left = np.arange(len(order)) - np.repeat(starts, sizes)
        counts = np.zeros((2, self.count), np.int64)
        counts[0, order], counts[1, order] = left, np.repeat(sizes, sizes) - 1 - left
        return counts

    @cached_property
    def unary_end(self) -> np.ndarray:
        """The first node at or below each one that has several children, or none."""
        stops = np.flatnonzero(np.diff(self.end, append=-1))
        return np.repeat(stops, np.diff(stops, prepend=-1))

    @cached_property
    def head_child(self) -> np.ndarray:
        """A word is its own head."""
        order, starts, sizes = self._sisterhoods
        code, vocabulary = self._coded
        head = np.arange(self.count)
        parents = order[starts] - 1
        head[parents] = order[head_children(code[parents], code[order], sizes, vocabulary)]
        # The phrases of a dependency tree have one tag each, which is known to be the head.
        known = self.tags[self.is_dependency[self.tree[self.tags]]]
        head[self.parent[known]] = known
        return head

    @cached_property
    def head_word(self) -> np.ndarray:
        head = self.head_child
        while not self.is_word[head].all():
            head = head[head]
        return head

    @cached_property
    def has_dependencies(self) -> np.ndarray:
        """(trees,) False for a tree that came from brackets."""
        return np.asarray(self._words["head"][self._word_offsets[:-1]] >= 0)

    def governors(self, arc: Labels) -> np.ndarray:
        """For a tag whose relation fits, the tag of its head; -1 for every other node."""
        codes, relations = pd.factorize(self._words["relation"])
        head = self._words["head"]
        words = np.flatnonzero((head > 0) & fitting(arc, relations)[codes])
        first_word = self._word_offsets[self.tree[self.tags[words]]]
        governor = np.full(self.count, -1)
        governor[self.tags[words]] = self.tags[first_word + head[words] - 1]
        return governor

    def spans(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each node's first word, and one past its last, counted from 0 in its sentence."""
        first = self._word_offsets[self.tree[nodes]]
        return self.words_before[nodes] - first, self.words_before[self.end[nodes]] - first

    @cached_property
    def _word_list(self) -> list[str]:
        return list(self._words["text"].tolist())

    def texts(self, nodes: np.ndarray) -> list[str]:
        """The words of each node, with spaces between."""
        starts, stops = self.words_before[[nodes, self.end[nodes]]].tolist()
        words = self._word_list
        return [" ".join(words[start:stop]) for start, stop in zip(starts, stops, strict=True)]
