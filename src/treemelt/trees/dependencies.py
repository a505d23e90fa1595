"""Dependency trees as preorder arrays, and the phrases that they imply.

A node is a word, and its label is the word's relation to its head. A head's dependents keep their
order in the sentence. Arcs may cross, so a subtree's words need not stand together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treemelt.core.errors import InputError

ROOT_RELATION, UNSPECIFIED_RELATION = "root", "dep"


class Word(NamedTuple):
    """A row of `Forest.words`."""

    text: str
    start: int
    end: int
    word_class: str
    head: int  # counted from 1 within the sentence; 0 is the root
    relation: str


def with_one_root(words: Sequence[Word]) -> list[Word]:
    """Some tools leave a word without a head. It becomes a dependent of the first root."""
    roots = [place for place, word in enumerate(words) if word.head == 0]
    joined = list(words)
    for place in roots:
        if place == roots[0]:
            joined[place] = words[place]._replace(relation=ROOT_RELATION)
        else:
            joined[place] = words[place]._replace(head=roots[0] + 1, relation=UNSPECIFIED_RELATION)
    return joined


def preorder(heads: Sequence[int]) -> tuple[list[int], list[int]]:
    """For each node, its word's place in the sentence, from 0, and the size of its subtree."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for place, head in enumerate(heads):
        if not 0 <= head <= len(heads):
            raise InputError(f"The head of word {place + 1} is {head}, which is no word.")
        dependents[head].append(place)
    order, waiting = [], dependents[0][::-1]
    while waiting:
        order.append(place := waiting.pop())
        waiting += dependents[place + 1][::-1]
    if len(order) < len(heads):
        stray = min(set(range(len(heads))) - set(order))
        raise InputError(f"The heads above word {stray + 1} go round in a circle.")
    size = [1] * (len(heads) + 1)  # by the word's number, with the first entry above the root
    for place in reversed(order):
        size[heads[place]] += size[place + 1]
    return order, [size[place + 1] for place in order]


def phrase_spans(node_words: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each word, the first and the last word of its phrase. Words count through the forest.

    The phrase is the longest unbroken stretch around the word that lies in its subtree. Such
    stretches nest, and a dependent that a crossing arc cuts off falls to a phrase higher up.
    """
    node_of = [*np.argsort(node_words).tolist(), -1]  # the last stands beyond either end
    first, last = list(range(len(size))), list(range(len(size)))
    words, sizes = node_words.tolist(), size.tolist()
    # Dependents come first, so that a head can step over each of their phrases whole.
    for node in reversed(range(len(words))):
        word, end = words[node], node + sizes[node]
        while node < node_of[first[word] - 1] < end:
            first[word] = first[first[word] - 1]
        while node < node_of[last[word] + 1] < end:
            last[word] = last[last[word] + 1]
    return np.array(first, np.int64), np.array(last, np.int64)


def phrase_nodes(
    relations: np.ndarray, word_classes: np.ndarray, first: np.ndarray, last: np.ndarray
) -> dict[str, np.ndarray]:
    """The `label` and `size` in preorder of each word's phrase, and of its tag directly below."""
    words = np.arange(len(first))
    size = np.concatenate([2 * (last - first + 1), np.ones(len(words), np.int64)])
    order = np.lexsort([-size, np.concatenate([first, words])])
    return {"label": np.concatenate([relations, word_classes])[order], "size": size[order]}
