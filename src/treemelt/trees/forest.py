"""Many trees as preorder arrays. A subtree is a slice, so nothing recurses.

In a constituency tree the leaves are part-of-speech tags, and each has a word. In a dependency tree
every node is a word. A forest may hold both kinds.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from treemelt.trees import dependencies, graph
from treemelt.trees.brackets import read_brackets
from treemelt.trees.tree import Tree

if TYPE_CHECKING:
    import pandas as pd

    from treemelt.trees.search.nodes import NodeIndex

Columns = dict[str, np.ndarray]
# The `parser` of trees with the Penn Treebank's labels, as the shipped parser and brackets give.
PENN = "treemelt"

# Each column's type, and its value where nothing is known (as in trees from a bracket file).
NODE_COLUMNS = {
    "label": (object, ""),
    "size": (np.int32, 1),
    "confidence": (np.float32, np.nan),
    "word": (np.int32, -1),  # in a dependency tree, its word's place in the sentence, from 0
}
WORD_COLUMNS = {
    "text": (object, ""),
    "start": (np.int64, -1),  # character offsets into the document
    "end": (np.int64, -1),
    "word_class": (object, ""),
    "head": (np.int32, -1),  # counted from 1 within the sentence; 0 is the root
    "relation": (object, ""),
}
SENTENCE_COLUMNS = {
    "text": (object, ""),
    "document": (np.int64, 0),  # which of the texts given holds the sentence
    "start": (np.int64, -1),
    "end": (np.int64, -1),
    "english": (np.bool_, True),
    # Whose conventions the tree follows. It is empty where no parser reads the text's language.
    "parser": (object, PENN),
}


def _columns(schema: Mapping[str, tuple[Any, Any]], given: Mapping[str, Any], rows: int) -> Columns:
    return {
        name: np.asarray(given[name], kind) if name in given else np.full(rows, blank, kind)
        for name, (kind, blank) in schema.items()
    }


def _has_word(nodes: Columns) -> np.ndarray:
    return np.asarray((nodes["size"] == 1) | (nodes["word"] >= 0))


def _rows(offsets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows of the chosen groups, one group after another."""
    counts = np.diff(offsets)[groups]
    shift = offsets[groups] - (counts.cumsum() - counts)
    return np.asarray(np.repeat(shift, counts) + np.arange(counts.sum()))


@dataclass(frozen=True, eq=False, repr=False)
class Forest(Sequence[Tree]):
    """A sequence of trees. `words` has a row for each word, in the order of the text."""

    nodes: Columns
    words: Columns
    sentences: Columns
    offsets: np.ndarray  # (trees + 1,) where each tree's nodes start

    @classmethod
    def build(
        cls,
        nodes: Mapping[str, Any],
        words: Mapping[str, Any],
        sentences: Mapping[str, Any],
        node_counts: Sequence[int] | np.ndarray,
    ) -> Forest:
        """A forest from whichever columns are known."""
        offsets = np.concatenate([[0], np.cumsum(node_counts, dtype=np.int64)])
        node_columns = _columns(NODE_COLUMNS, nodes, offsets[-1])
        return cls(
            node_columns,
            _columns(WORD_COLUMNS, words, int(_has_word(node_columns).sum())),
            _columns(SENTENCE_COLUMNS, sentences, len(node_counts)),
            offsets,
        )

    @classmethod
    def from_brackets(cls, texts: str | Iterable[str]) -> Forest:
        """Trees in Penn notation, any number to a string. Traces and function tags are left out."""
        labels: list[str] = []
        sizes: list[int] = []
        words: list[str] = []
        sentences, documents, counts = [], [], []
        for document, text in enumerate([texts] if isinstance(texts, str) else texts):
            for tree_labels, tree_sizes, tree_words in read_brackets(text):
                labels += tree_labels
                sizes += tree_sizes
                words += tree_words
                sentences.append(" ".join(filter(None, tree_words)))
                documents.append(document)
                counts.append(len(tree_sizes))
        return cls.build(
            {"label": labels, "size": sizes},
            {"text": words},
            {"text": sentences, "document": documents},
            counts,
        )

    @classmethod
    def from_dependencies(
        cls, words: Iterable[Sequence[dependencies.Word]], sentences: Mapping[str, Any]
    ) -> Forest:
        """A dependency tree for the words of each sentence. `sentences` are their columns."""
        rows: list[dependencies.Word] = []
        nodes: dict[str, list[Any]] = {"label": [], "size": [], "word": []}
        counts = []
        for own in map(dependencies.with_one_root, words):
            order, sizes = dependencies.preorder([word.head for word in own])
            nodes["label"] += [own[place].relation for place in order]
            nodes["size"] += sizes
            nodes["word"] += order
            rows += own
            counts.append(len(own))
        columns = dict(zip(dependencies.Word._fields, zip(*rows, strict=True), strict=False))
        return cls.build(nodes, columns, sentences, counts)

    @classmethod
    def concat(cls, forests: Iterable[Forest]) -> Forest:
        parts = [cls.build({}, {}, {}, []), *forests]

        def joined(tables: list[Columns]) -> Columns:
            return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

        return cls.build(
            joined([part.nodes for part in parts]),
            joined([part.words for part in parts]),
            joined([part.sentences for part in parts]),
            np.concatenate([part.node_count() for part in parts]),
        )

    @classmethod
    def merge(cls, forests: Iterable[Forest]) -> Forest:
        """As `concat`, with the trees in the order of their documents."""
        forest = cls.concat(forests)
        document = forest.sentences["document"]
        in_order = (np.diff(document) >= 0).all()
        return forest if in_order else forest[np.argsort(document, kind="stable")]

    def renumbered(self, documents: np.ndarray) -> Forest:
        """The same trees, with `documents[n]` as the `document` of those that had n."""
        numbers = {"document": documents[self.sentences["document"]]}
        return replace(self, sentences=self.sentences | numbers)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Tree]:
        return (Tree(self, index) for index in range(len(self)))

    @overload
    def __getitem__(self, key: int) -> Tree: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | np.ndarray) -> Forest: ...
    def __getitem__(self, key: int | slice | Sequence[int] | np.ndarray) -> Tree | Forest:
        """One tree, or a forest of the trees that a slice, a list or a mask selects."""
        if isinstance(key, int | np.integer):
            return Tree(self, range(len(self))[key])
        trees = np.arange(len(self))[key]
        nodes, words = _rows(self.offsets, trees), _rows(self.word_offsets, trees)
        return Forest.build(
            {name: column[nodes] for name, column in self.nodes.items()},
            {name: column[words] for name, column in self.words.items()},
            {name: column[trees] for name, column in self.sentences.items()},
            self.node_count()[trees],
        )

    def __repr__(self) -> str:
        return f"<Forest of {len(self)} trees>"

    def _repr_html_(self) -> str:
        shown = "".join(f"<div>{tree.svg()}</div>" for tree in self[:5])
        return shown + (f"<p>and {len(self) - 5} more trees</p>" if len(self) > 5 else "")

    @property
    def label(self) -> np.ndarray:
        return self.nodes["label"]

    @property
    def size(self) -> np.ndarray:
        """Nodes in the subtree of each node, itself included."""
        return self.nodes["size"]

    @property
    def is_dependency(self) -> np.ndarray:
        """(trees,) True for a dependency tree, and False for a constituency tree."""
        return np.asarray(self.nodes["word"][self.offsets[:-1]] >= 0)

    @property
    def is_penn(self) -> np.ndarray:
        """(trees,) True for a constituency tree of English."""
        return np.asarray(self.sentences["parser"] == PENN)

    @property
    def readable(self) -> np.ndarray:
        """(trees,) False where the parser does not read the language, so the tree means nothing."""
        return np.asarray(self.sentences["parser"] != "")

    @property
    def has_word(self) -> np.ndarray:
        """(nodes,) which are tags, or the nodes of a dependency tree."""
        return _has_word(self.nodes)

    @cached_property
    def word_nodes(self) -> np.ndarray:
        """(words,) the node of each word."""
        nodes = np.flatnonzero(self.has_word)
        tree = np.repeat(np.arange(len(self)), np.diff(self.word_offsets))
        return np.asarray(nodes[np.lexsort([self.nodes["word"][nodes], tree])])

    @property
    def tags(self) -> np.ndarray:
        """(words,) Penn tags in a constituency tree, and universal ones in a dependency tree."""
        nodes = self.word_nodes
        return np.where(self.nodes["word"][nodes] >= 0, self.words["word_class"], self.label[nodes])

    def label_codes(self) -> np.ndarray:
        """(nodes,) integers that are equal where the labels are."""
        codes: dict[str, int] = {}
        return np.array([codes.setdefault(label, len(codes)) for label in self.label], np.int64)

    @cached_property
    def word_offsets(self) -> np.ndarray:
        """(trees + 1,) where each tree's words start."""
        return np.asarray(np.concatenate([[0], np.cumsum(self.has_word)])[self.offsets])

    @cached_property
    def node_index(self) -> NodeIndex:
        """The arrays that patterns are evaluated on, kept from one search to the next."""
        from treemelt.trees.search.nodes import NodeIndex

        return NodeIndex(self)

    def search(self, pattern: str) -> pd.DataFrame:
        """A row for each node that matches a Tregex pattern, such as "NP < SBAR".

        `tree` is the tree's index, `start` its node's first word and `end` one past the last.
        `label` and `text` are the node's, and each named node has a column of its words.
        """
        from treemelt.trees.search.matching import match_table

        return match_table(self.node_index, pattern)

    def as_phrases(self) -> Forest:
        """The same forest, with each dependency tree as the constituency tree that it implies.

        Each word heads a phrase, which is labelled with its relation and holds its tag and its
        dependents' phrases. Heads and relations stay as they are.
        """
        if not (chosen := self.is_dependency).any():
            return self
        own = self[chosen]
        spans = dependencies.phrase_spans(np.argsort(own.word_nodes), own.size)
        nodes = dependencies.phrase_nodes(own.words["relation"], own.tags, *spans)
        phrases = Forest.build(nodes, own.words, own.sentences, 2 * own.node_count())
        order = np.argsort(np.argsort(chosen, kind="stable"))
        return Forest.concat([self[~chosen], phrases])[order]

    def with_words(self, words: bool = True) -> Forest:
        """The same trees with each word as a node: the first below its tag or its relation."""
        if not words:
            return self
        in_preorder = np.argsort(self.word_nodes)
        present = in_preorder[self.words["text"][in_preorder] != ""]
        tags = self.word_nodes[present]
        nodes = np.arange(len(self.size))
        size = self.size + np.searchsorted(tags, nodes + self.size) - np.searchsorted(tags, nodes)
        return Forest.build(
            {
                "label": np.insert(self.label, tags + 1, self.words["text"][present]),
                "size": np.insert(size, tags + 1, 1),
            },
            {},
            self.sentences,
            size[self.offsets[:-1]],
        )

    def node_count(self, words: bool = False) -> np.ndarray:
        return np.diff(self.with_words(words).offsets)

    def edge_count(self, words: bool = False) -> np.ndarray:
        return np.asarray(self.node_count(words) - 1)

    def depth(self, words: bool = False) -> np.ndarray:
        """Edges from the top node to the deepest leaf."""
        forest = self.with_words(words)
        return graph.depth(forest.size, forest.offsets)

    def mean_distance(self, words: bool = False) -> np.ndarray:
        """Mean path length between two different nodes; NaN for a tree of one node."""
        forest = self.with_words(words)
        return graph.mean_distance(forest.size, forest.offsets)

    def diameter(self, words: bool = False) -> np.ndarray:
        forest = self.with_words(words)
        return graph.diameter(forest.size, forest.offsets)

    def radius(self, words: bool = False) -> np.ndarray:
        # The centre of a tree is the middle of its longest path.
        return np.asarray((self.diameter(words) + 1) // 2)

    def dependency_distance(self) -> np.ndarray:
        """Mean words between a word and its head, punctuation left out; NaN without an arc."""
        counts = np.diff(self.word_offsets)
        position = np.arange(counts.sum()) - np.repeat(self.word_offsets[:-1], counts) + 1
        arcs = (self.words["head"] > 0) & (self.words["relation"] != "punct")
        return graph.group_mean(abs(self.words["head"] - position), arcs, self.word_offsets)

    def confidence(self) -> np.ndarray:
        """Mean probability that a constituent is right; NaN but for the shipped parser's trees."""
        return graph.group_mean(self.nodes["confidence"], self.size > 1, self.offsets)

    def tag_confidence(self) -> np.ndarray:
        """Mean probability that a part-of-speech tag is right."""
        return graph.group_mean(self.nodes["confidence"], self.size == 1, self.offsets)
