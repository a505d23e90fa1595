"""Exact ordered tree edit distance: each deletion, insertion or change of label costs 1."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from treemelt.core.cores import usable_cores
from treemelt.core.errors import InputError
from treemelt.trees import subforests
from treemelt.trees.forest import Forest
from treemelt.trees.graph import levels
from treemelt.trees.tree import Tree

# A pair costs the product of its trees' subproblems. A sentence has about 3 per node.
MAX_NODES, MAX_SUBPROBLEMS = 3000, 16_000
MAX_PAIRS = 10**9
_BLOCK = 6000  # subproblems of the trees that share a table


def _postorder(forest: Forest, mirrored: bool) -> np.ndarray:
    """Node numbers in postorder; of the mirror image, that is preorder reversed tree by tree."""
    nodes, counts = np.arange(len(forest.size)), forest.node_count()
    if mirrored:
        return np.asarray(np.repeat(forest.offsets[:-1] + forest.offsets[1:] - 1, counts) - nodes)
    return np.argsort(nodes + forest.size - levels(forest.size))


def _subproblems(forest: Forest, mirrored: bool) -> np.ndarray:
    """(trees,) summed sizes of the keyroots: the top, and each node that is not a first child."""
    size = forest.size[_postorder(forest, mirrored)].astype(np.int64)
    highest = np.zeros(len(size), np.int64)
    np.maximum.at(highest, np.arange(len(size)) - size + 1, size)
    return np.add.reduceat(highest, forest.offsets[:-1])


def comparable(forest: Forest, words: bool = False) -> np.ndarray:
    """(trees,) whether each is within the limits on size."""
    forest = forest.with_words(words)
    return (forest.node_count() <= MAX_NODES) & (_subproblems(forest, True) <= MAX_SUBPROBLEMS)


class _Encoded:
    """The trees of several forests in postorder, turned whichever way is less work."""

    def __init__(self, forest: Forest) -> None:
        # Where a language branches to the right, as English does, the mirror image is cheaper.
        work = {mirrored: _subproblems(forest, mirrored) for mirrored in (True, False)}
        mirrored = min(work, key=lambda m: (work[m].max() > MAX_SUBPROBLEMS, work[m].sum()))
        self.work, nodes = work[mirrored], forest.node_count()
        if nodes.max() > MAX_NODES or self.work.max() > MAX_SUBPROBLEMS:
            worst = np.argmax(np.maximum(nodes / MAX_NODES, self.work / MAX_SUBPROBLEMS))
            raise InputError(
                f"A tree has {nodes[worst]:,} nodes and {self.work[worst]:,} subproblems; edit "
                f"distance is limited to {MAX_NODES:,} and {MAX_SUBPROBLEMS:,}. Leave it out, or "
                "use tm.similarities, which takes any size."
            )
        self.order, self.offsets = _postorder(forest, mirrored), forest.offsets
        self.label = forest.label_codes()[self.order]
        self.size = forest.size[self.order]

    def distinct(self, trees: range) -> tuple[np.ndarray, np.ndarray]:
        """One of each different tree, like ones together, and where each tree is among those."""
        pairs = np.column_stack([self.size, self.label]).astype(">i4")
        keys = np.array(
            [pairs[self.offsets[t] : self.offsets[t + 1]].tobytes() for t in trees], object
        )
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return first + trees.start, inverse

    def subforests(self, trees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.concatenate([np.arange(self.offsets[t], self.offsets[t + 1]) for t in trees])
        offsets = np.concatenate([[0], np.diff(self.offsets)[trees].cumsum()])
        return subforests.subforests(self.label[nodes], self.size[nodes], offsets)

    def blocks(self, trees: np.ndarray) -> list[tuple[slice, np.ndarray, np.ndarray]]:
        # A large tree gets a block of its own, which bounds the table.
        before = self.work[trees].cumsum() - self.work[trees]
        starts = np.diff(before // _BLOCK, prepend=-1).astype(bool) | (self.work[trees] > _BLOCK)
        cuts = pairwise([*np.flatnonzero(starts), len(trees)])
        return [(slice(a, b), *self.subforests(trees[a:b])) for a, b in cuts]


def normalise(distance: np.ndarray, nodes: np.ndarray, other_nodes: np.ndarray) -> np.ndarray:
    """2d / (m + n + d), after Li and Zhang 2011: from 0 to 1, and still a metric."""
    return np.asarray(2 * distance / (nodes + other_nodes + distance))


def edit_distances(
    forest: Forest, other: Forest | None = None, words: bool = False, normalised: bool = False
) -> np.ndarray:
    """The distance from each tree of `forest` to each tree of `other`, or of itself."""
    n, m = len(forest), len(forest if other is None else other)
    if n * m > MAX_PAIRS:
        raise InputError(
            f"That is {n * m:,} pairs; the limit is {MAX_PAIRS:,}. Compare fewer trees."
        )
    result = np.zeros((n, m), float if normalised else np.int32)
    if not n * m:
        return result
    both = (forest if other is None else Forest.concat([forest, other])).with_words(words)
    encoded = _Encoded(both)
    row_trees, row_of = encoded.distinct(range(n))
    column_trees, column_of = encoded.distinct(range(len(both) - m, len(both)))
    rows = encoded.blocks(row_trees)
    columns = rows if other is None else encoded.blocks(column_trees)
    distances = np.zeros((len(row_trees), len(column_trees)), np.uint16)
    widest = max(fields.shape[1] for _, fields, _ in columns)

    def compare(index: int) -> None:
        here, row_fields, row_wholes = rows[index]
        space = np.empty(row_fields.shape[1] * widest, np.uint16)
        for there, fields, wholes in columns[index if other is None else 0 :]:
            table = space[: row_fields.shape[1] * fields.shape[1]].reshape(-1, fields.shape[1])
            subforests.fill(row_fields, fields, table)
            distances[here, there] = table[np.ix_(row_wholes, wholes)]
            if other is None:
                distances[there, here] = distances[here, there].T

    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(compare, range(len(rows))))
    nodes = both.node_count()
    for tree, row in enumerate(row_of):  # a row at a time, so that only the result is large
        found = distances[row, column_of]
        result[tree] = normalise(found, nodes[tree], nodes[-m:]) if normalised else found
    return result


def edit_mapping(a: Tree, b: Tree) -> tuple[int, list[tuple[int, int]]]:
    """The distance, and the pairs of preorder nodes that a cheapest edit keeps."""
    encoded = _Encoded(Forest.concat([a.alone(), b.alone()]))
    rows, columns = (encoded.subforests(np.array([tree]))[0] for tree in (0, 1))
    table = np.empty((rows.shape[1], columns.shape[1]), np.uint16)
    subforests.fill(rows, columns, table)
    order, n = encoded.order.tolist(), len(a.size)
    pairs = [(order[i], order[n + j] - n) for i, j in subforests.matches(rows, columns, table)]
    return int(table[-1, -1]), sorted(pairs)
