"""One tree: a view into a forest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from treemelt.trees import drawing, formats, graph
from treemelt.trees.brackets import write_brackets

if TYPE_CHECKING:
    from treemelt.trees.forest import Forest


@dataclass(frozen=True, slots=True, repr=False)
class Tree:
    """Nodes are numbered in preorder. Measures leave the words out unless `words=True`."""

    forest: Forest
    index: int

    def node_column(self, name: str) -> np.ndarray:
        offsets = self.forest.offsets
        return self.forest.nodes[name][offsets[self.index] : offsets[self.index + 1]]

    def word_column(self, name: str) -> np.ndarray:
        offsets = self.forest.word_offsets
        return self.forest.words[name][offsets[self.index] : offsets[self.index + 1]]

    def alone(self) -> Forest:
        """A forest of this tree only."""
        counts = [len(self.size)]
        return self.forest.build(
            {name: self.node_column(name) for name in self.forest.nodes},
            {name: self.word_column(name) for name in self.forest.words},
            {name: column[[self.index]] for name, column in self.forest.sentences.items()},
            counts,
        )

    def with_words(self, words: bool = True) -> Tree:
        """The same tree with each word as a node: the first below its tag or its relation."""
        return self.alone().with_words()[0] if words else self

    def as_phrases(self) -> Tree:
        """A dependency tree as the constituency tree that it implies; any other as it is."""
        return self.alone().as_phrases()[0] if self.is_dependency else self

    @property
    def text(self) -> str:
        return str(self.forest.sentences["text"][self.index])

    @property
    def document(self) -> int:
        """Which of the texts given holds this sentence."""
        return int(self.forest.sentences["document"][self.index])

    @property
    def span(self) -> tuple[int, int]:
        """Character offsets of the sentence in its text."""
        start, end = (int(self.forest.sentences[name][self.index]) for name in ("start", "end"))
        return start, end

    @property
    def english(self) -> bool:
        """False where the text is in another language."""
        return bool(self.forest.sentences["english"][self.index])

    @property
    def parser(self) -> str:
        """Whose conventions it follows; empty if no parser reads the text, and it means nothing."""
        return str(self.forest.sentences["parser"][self.index])

    @property
    def is_dependency(self) -> bool:
        """Whether its nodes are words, labelled with their relations, rather than phrases."""
        return bool(self.node_column("word")[0] >= 0)

    @property
    def word_nodes(self) -> list[int]:
        """The node of each word."""
        if self.is_dependency:
            return list(np.argsort(self.node_column("word")).tolist())
        return list(np.flatnonzero(self.size == 1).tolist())

    @property
    def size(self) -> np.ndarray:
        return self.node_column("size")

    @property
    def labels(self) -> list[str]:
        return list(self.node_column("label"))

    @property
    def words(self) -> list[str]:
        return list(self.word_column("text"))

    @property
    def tags(self) -> list[str]:
        """Penn part-of-speech tags, or universal ones in a dependency tree."""
        if self.is_dependency:
            return self.word_classes
        return list(self.node_column("label")[self.size == 1])

    @property
    def word_classes(self) -> list[str]:
        """Universal part-of-speech tags."""
        return list(self.word_column("word_class"))

    @property
    def heads(self) -> list[int]:
        """Each word's head, counted from 1; 0 for the root."""
        return list(self.word_column("head").tolist())

    @property
    def relations(self) -> list[str]:
        """Each word's relation to its head. The shipped parser's are Universal Dependencies'."""
        return list(self.word_column("relation"))

    @property
    def confidence(self) -> float:
        """The expected share of this tree's constituents that are right."""
        return float(self.alone().confidence()[0])

    def constituents(self) -> list[tuple[str, int, int, float]]:
        """Label, first word, one past the last word, and probability of each phrase."""
        tree = self.as_phrases()
        size, probability = tree.size, tree.node_column("confidence").tolist()
        before = [0, *np.cumsum(size == 1).tolist()]
        return [
            (label, before[node], before[node + size[node]], probability[node])
            for node, label in enumerate(tree.labels)
            if size[node] > 1
        ]

    def node_count(self, words: bool = False) -> int:
        return len(self.with_words(words).size)

    def edge_count(self, words: bool = False) -> int:
        return self.node_count(words) - 1

    def depth(self, words: bool = False) -> int:
        return int(self.alone().depth(words)[0])

    def mean_distance(self, words: bool = False) -> float:
        return float(self.alone().mean_distance(words)[0])

    def radius(self, words: bool = False) -> int:
        return int(self.alone().radius(words)[0])

    def diameter(self, words: bool = False) -> int:
        return int(self.alone().diameter(words)[0])

    def dependency_distance(self) -> float:
        return float(self.alone().dependency_distance()[0])

    def distance_matrix(self, words: bool = False) -> np.ndarray:
        return graph.distance_matrix(self.with_words(words).size)

    def vertex_similarity(self, kind: str = "cosine", words: bool = False) -> np.ndarray:
        """(nodes, nodes): "cosine", "cosine_distance", "jaccard", "dice" or "correlation"."""
        return graph.vertex_similarity(self.with_words(words).size, kind)

    def isomorphic(self, other: Tree, *, shape_only: bool = False, words: bool = False) -> bool:
        """Whether the trees have the same ordered shape and, unless `shape_only`, labels."""
        a, b = self.with_words(words), other.with_words(words)
        return np.array_equal(a.size, b.size) and (shape_only or a.labels == b.labels)

    def brackets(self, root: bool = True) -> str:
        """Penn notation on one line, under (ROOT ...) unless `root` is false."""
        tree = self.as_phrases()
        inner = write_brackets(tree.labels, tree.size.tolist(), tree.words)
        return f"(ROOT {inner})" if root else inner

    def pretty(self) -> str:
        """An indented tree for a terminal."""
        return drawing.outline(self)

    def svg(self) -> str:
        return drawing.svg(self)

    def conllu(self) -> str:
        return formats.conllu(self)

    def to_dict(self) -> dict[str, Any]:
        """Every view of the sentence, ready for JSON."""
        return formats.as_dict(self)

    def to_nltk(self) -> Any:
        """An `nltk.Tree`. Needs NLTK."""
        return formats.as_nltk(self.as_phrases())

    def to_networkx(self, words: bool = False) -> Any:
        """An undirected `networkx.Graph` whose nodes have a `label`. Needs NetworkX."""
        return formats.as_networkx(self.with_words(words))

    def __repr__(self) -> str:
        return self.brackets()

    def _repr_svg_(self) -> str:
        return self.svg()
