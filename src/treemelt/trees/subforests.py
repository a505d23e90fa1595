"""Ordered tree edit distance over distinct subforests (after Zhang and Shasha 1989).

Zhang and Shasha's subproblems are the postorder prefixes of each keyroot's subtree. Kept in a trie,
a prefix that occurs in many trees becomes one row or column of one table, and is computed once.
Forest 0 is empty, and every other forest refers only to smaller ones.
"""

from typing import Any

import numpy as np

from treemelt.core.compiled import compiled

# The fields of a forest whose rightmost tree has the root v.
WITHOUT_ROOT, WITHOUT_TREE, CHILDREN, LABEL, NODES = range(5)


@compiled
def subforests(
    label: np.ndarray, size: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (5, forests) fields of all subforests, and the forest of each whole tree.

    `label` and `size` are in postorder.
    """
    trie: dict[Any, int] = {(0, 0, 0): 0}
    fields: list[Any] = [(0, 0, 0, -1, 0)]
    wholes = np.empty(len(offsets) - 1, np.int64)
    children = np.zeros(len(size), np.int64)
    keyroot = np.empty(len(size), np.int64)  # by leftmost leaf: the highest node above it
    prefix = np.zeros(len(size) + 1, np.int64)
    for node in range(len(size)):
        keyroot[node - size[node] + 1] = node
    for tree in range(len(wholes)):
        # Later leaves first, so that a node's children are known before it is met as a last tree.
        for first in range(offsets[tree + 1] - 1, offsets[tree] - 1, -1):
            if size[first] > 1:
                continue
            for node in range(first, keyroot[first] + 1):
                count = node - first + 1
                if count == size[node]:
                    children[node] = prefix[count - 1]
                key = (prefix[count - 1], np.int64(label[node]), np.int64(size[node]))
                if key not in trie:
                    trie[key] = len(fields)
                    fields.append(
                        (key[0], prefix[count - size[node]], children[node], key[1], count)
                    )
                prefix[count] = trie[key]
        wholes[tree] = prefix[offsets[tree + 1] - offsets[tree]]

    # By size, so that no cell waits for the one just before it.
    table = np.array(fields)
    order = np.argsort(table[:, NODES], kind="mergesort")
    rank = np.argsort(order)
    ordered = np.empty((5, len(order)), np.uint32)
    for field in range(5):
        values = table[order, field]
        ordered[field] = rank[values] if field < LABEL else values
    return ordered, rank[wholes]


@compiled
def fill(rows: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    """Write the distance between every row forest and column forest into `table`."""
    without_root, without_tree = columns[WITHOUT_ROOT], columns[WITHOUT_TREE]
    children, label = columns[CHILDREN], columns[LABEL]
    width = np.uint64(columns.shape[1])
    table[0, :width] = columns[NODES]
    for row in range(1, rows.shape[1]):
        here, above = table[row], table[rows[WITHOUT_ROOT, row]]
        left, below = table[rows[WITHOUT_TREE, row]], table[rows[CHILDREN, row]]
        root = rows[LABEL, row]
        here[0] = rows[NODES, row]
        for column in range(np.uint64(1), width):  # unsigned indices skip the wraparound test
            matched = left[without_tree[column]] + below[children[column]] + (root != label[column])
            here[column] = min(min(above[column], here[without_root[column]]) + 1, matched)


@compiled
def matches(rows: np.ndarray, columns: np.ndarray, table: np.ndarray) -> list[tuple[int, int]]:
    """Postorder pairs of nodes in a cheapest edit between the largest row and column forests."""
    pairs = [(0, 0)][:0]
    stack: list[Any] = [
        (rows.shape[1] - 1, columns.shape[1] - 1, 0, 0)
    ]  # two forests, and where they start
    while stack:
        a, b, start_a, start_b = stack.pop()
        if a == 0 or b == 0:
            continue
        rest_a, rest_b = np.int64(rows[WITHOUT_TREE, a]), np.int64(columns[WITHOUT_TREE, b])
        inner_a, inner_b = np.int64(rows[CHILDREN, a]), np.int64(columns[CHILDREN, b])
        relabel = rows[LABEL, a] != columns[LABEL, b]
        if table[a, b] == table[rest_a, rest_b] + table[inner_a, inner_b] + relabel:
            pairs.append((start_a + rows[NODES, a] - 1, start_b + columns[NODES, b] - 1))
            stack.append((rest_a, rest_b, start_a, start_b))
            stack.append(
                (inner_a, inner_b, start_a + rows[NODES, rest_a], start_b + columns[NODES, rest_b])
            )
        elif table[a, b] == table[rows[WITHOUT_ROOT, a], b] + 1:
            stack.append((np.int64(rows[WITHOUT_ROOT, a]), b, start_a, start_b))
        else:
            stack.append((a, np.int64(columns[WITHOUT_ROOT, b]), start_a, start_b))
    return pairs
