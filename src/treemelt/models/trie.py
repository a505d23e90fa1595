"""Token sequences with each common prefix held once."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq

import numpy as np


def common_length(one: Sequence[int], other: Sequence[int]) -> int:
    """The number of leading tokens that two sequences share."""
    return len(list(takewhile(bool, map(eq, one, other))))


class Trie:
    """Nodes are in preorder, so a node's descendants are the nodes from it up to its `end`."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        tokens: list[int] = []
        depths: list[int] = []
        # The nodes along each sequence.
        self.paths: list[np.ndarray] = [np.empty(0, np.int64)] * len(sequences)
        previous: Sequence[int] = []
        path = np.empty(0, np.int64)
        for index in sorted(range(len(sequences)), key=lambda index: tuple(sequences[index])):
            sequence = sequences[index]
            shared = common_length(previous, sequence)
            fresh = np.arange(len(tokens), len(tokens) + len(sequence) - shared)
            self.paths[index] = path = np.concatenate([path[:shared], fresh])
            tokens += sequence[shared:]
            depths += range(shared, len(sequence))
            previous = sequence
        self.token, self.depth = np.array(tokens, np.int64), np.array(depths, np.int64)
        self.end = np.zeros(len(tokens), np.int64)
        for path in filter(len, self.paths):
            self.end[path] = np.maximum(self.end[path], path[-1] + 1)

    def __len__(self) -> int:
        return len(self.token)

    def ancestry(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that rising `nodes` may see, and a (nodes, seen) mask of which each does."""
        seen = np.flatnonzero(self.end[: nodes[-1] + 1] > nodes[0])
        return seen, (seen <= nodes[:, None]) & (nodes[:, None] < self.end[seen])
