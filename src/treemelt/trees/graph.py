"""Trees as undirected graphs. `size` has subtree sizes in preorder, and `offsets` parts them."""

from collections.abc import Callable

import numpy as np

from treemelt.core.errors import InputError

MAX_MATRIX_NODES = 10_000


def levels(size: np.ndarray) -> np.ndarray:
    """Edges from each node up to the top of its tree. Shape: (nodes,)."""
    nodes = np.arange(len(size))
    closed = np.bincount(nodes + size, minlength=len(size) + 1).cumsum()
    # Every earlier node is an ancestor, unless its subtree has ended.
    return np.asarray(nodes - closed[:-1])


def parents(size: np.ndarray) -> np.ndarray:
    """Each node's parent, or -1. Shape: (nodes,)."""
    n, level = len(size), levels(size)
    # The parent is the last earlier node one level up: search among nodes sorted by level.
    keys = level * n + np.arange(n)
    ordered = np.sort(keys)
    return np.where(level > 0, ordered[np.searchsorted(ordered, keys - n) - 1] % max(n, 1), -1)


def group_mean(values: np.ndarray, kept: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Mean of the kept values between consecutive offsets; NaN where none is kept."""
    groups = len(offsets) - 1
    group = np.repeat(np.arange(groups), np.diff(offsets))[kept]
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values[kept], groups) / np.bincount(group, minlength=groups)


def depth(size: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(levels(size), offsets[:-1])


def mean_distance(size: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Mean path length between two nodes, in edges. Shape: (trees,)."""
    n = np.diff(offsets)
    # Cutting the edge above a subtree parts its nodes from all the others.
    crossings = np.add.reduceat(size * (np.repeat(n, n) - size), offsets[:-1])
    with np.errstate(invalid="ignore"):
        return np.asarray(2 * crossings / (n * (n - 1)))


def diameter(size: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Edges on the longest path, which has a deepest node at one end. Shape: (trees,)."""
    n, level, nodes = np.diff(offsets), levels(size), np.arange(len(size))
    deepest = np.maximum.reduceat(level * len(size) + nodes, offsets[:-1]) % max(len(size), 1)
    deepest = np.repeat(deepest, n)
    # Count the ancestors that each node shares with the deepest one.
    ancestors = np.flatnonzero((nodes <= deepest) & (deepest < nodes + size))
    opened = np.bincount(ancestors, minlength=len(size) + 1)
    closed = np.bincount(ancestors + size[ancestors], minlength=len(size) + 1)
    meeting_level = (opened - closed).cumsum()[:-1] - 1
    return np.maximum.reduceat(level + level[deepest] - 2 * meeting_level, offsets[:-1])


def check_matrix_size(nodes: int) -> None:
    if nodes > MAX_MATRIX_NODES:
        raise InputError(
            f"This tree has {nodes:,} nodes; a matrix of nodes is limited to {MAX_MATRIX_NODES:,}. "
            "Use mean_distance, diameter or tm.similarities, which take any size."
        )


def distance_matrix(size: np.ndarray) -> np.ndarray:
    """Path lengths between the nodes of one tree. Shape: (nodes, nodes)."""
    check_matrix_size(len(size))
    distance = np.empty((len(size), len(size)), np.int32)
    distance[0] = levels(size)
    for node, parent in enumerate(parents(size)[1:], start=1):
        distance[node] = distance[parent] + 1
        distance[node, node : node + size[node]] -= 2
    return distance


def vertex_similarity(size: np.ndarray, kind: str) -> np.ndarray:
    """Likeness of the neighbourhoods of each two nodes of one tree. Shape: (nodes, nodes)."""
    n = len(size)
    # Of the neighbours that two nodes share, and of their degrees.
    ratios: dict[str, Callable[..., np.ndarray]] = {
        "cosine": lambda c, a, b: c / np.sqrt(a * b),
        "cosine_distance": lambda c, a, b: 1 - c / np.sqrt(a * b),
        "jaccard": lambda c, a, b: c / (a + b - c),
        "dice": lambda c, a, b: 2 * c / (a + b),
        "correlation": lambda c, a, b: (n * c - a * b) / np.sqrt(a * (n - a) * b * (n - b)),
    }
    if kind not in ratios:
        raise InputError(f"Unknown vertex similarity {kind!r}. Choose from {', '.join(ratios)}.")
    distance = distance_matrix(size)
    degree, result = (distance == 1).sum(1, dtype=float), np.empty((n, n))
    with np.errstate(invalid="ignore"):  # a lone node has no neighbours, and is like nothing
        for node, own in enumerate(degree):
            # In a tree, two nodes share one neighbour at most.
            shared = np.where(distance[node] == 0, own, distance[node] == 2)
            ratio = ratios[kind](shared, own, degree)
            result[node] = np.where(np.isnan(ratio), kind == "cosine_distance", ratio)
    return result
