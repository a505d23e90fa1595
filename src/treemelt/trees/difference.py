"""How one tree turns into another, and the two laid over each other."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from treemelt.trees import drawing
from treemelt.trees.edit import edit_mapping, normalise
from treemelt.trees.graph import parents
from treemelt.trees.tree import Tree


@dataclass(frozen=True, repr=False)
class Difference:
    a: Tree
    b: Tree
    distance: int
    mapping: list[tuple[int, int]]  # the preorder nodes of a and of b that correspond

    @classmethod
    def between(cls, a: Tree, b: Tree, words: bool = False) -> "Difference":
        a, b = a.with_words(words), b.with_words(words)
        return cls(a, b, *edit_mapping(a, b))

    @property
    def normalised(self) -> float:
        return float(normalise(*np.array([self.distance, len(self.a.size), len(self.b.size)])))

    def marks(self) -> tuple[list[str], list[str]]:
        """For each node of a and of b: "", "relabelled", and "deleted" or "inserted"."""
        a, b = self.a.labels, self.b.labels
        in_a, in_b = ["deleted"] * len(a), ["inserted"] * len(b)
        for i, j in self.mapping:
            in_a[i] = in_b[j] = "" if a[i] == b[j] else "relabelled"
        return in_a, in_b

    def _in_union(self) -> list[int]:
        """The number of each node of b. Those of a keep theirs, and those only in b follow."""
        number, fresh = {j: i for i, j in self.mapping}, count(len(self.a.size))
        return [number[j] if j in number else next(fresh) for j in range(len(self.b.size))]

    def union(self) -> tuple[list[tuple[str, str]], list[tuple[int, int, str]]]:
        """The union graph: nodes as (label, mark), and edges as (parent, child, mark)."""
        (in_a, in_b), labels_b = self.marks(), self.b.labels
        nodes = list(zip(self.a.labels, in_a, strict=True))
        number = self._in_union()
        for j, mark in enumerate(in_b):
            if mark == "inserted":
                nodes.append((labels_b[j], mark))
            elif mark:
                nodes[number[j]] = f"{nodes[number[j]][0]}→{labels_b[j]}", mark
        edges_a = {(p, c) for c, p in enumerate(parents(self.a.size).tolist()) if c}
        edges_b = {(number[p], number[c]) for c, p in enumerate(parents(self.b.size).tolist()) if c}
        marked = dict.fromkeys(edges_a, "deleted") | dict.fromkeys(edges_b, "inserted")
        marked |= dict.fromkeys(edges_a & edges_b, "")
        return nodes, [(parent, child, mark) for (parent, child), mark in sorted(marked.items())]

    def pretty(self) -> str:
        """Both outlines side by side, with a sign on each node that differs."""
        in_a, in_b = self.marks()
        left, right = (
            drawing.outline(self.a, in_a).split("\n"),
            drawing.outline(self.b, in_b).split("\n"),
        )
        width, lines = max(map(drawing.columns_taken, left)) + 4, []
        i = j = 0
        for next_i, next_j in [*self.mapping, (len(left), len(right))]:
            lines += left[i:next_i] + [" " * width + line for line in right[j:next_j]]
            if next_i < len(left):
                gap = " " * (width - drawing.columns_taken(left[next_i]))
                lines.append(left[next_i] + gap + right[next_j])
            i, j = next_i + 1, next_j + 1
        return "\n".join(lines)

    def svg(self, names: tuple[str, str] = ("first", "second")) -> str:
        """The overlay: what is only in a is red and dashed, what is only in b blue and dotted."""
        (nodes, edges), in_union = self.union(), self._in_union()
        second = {in_union[j]: word for j, word in drawing.words_by_node(self.b).items()}
        columns = [
            drawing.Column(drawing.words_by_node(self.a), names[0], "deleted"),
            drawing.Column(second, names[1], "inserted"),
        ]
        order = self._merged_order(in_union)
        return drawing.overlay(
            nodes, edges, order, columns, f"{self.a.text} / {self.b.text}", room=400
        )

    def _merged_order(self, in_union: list[int]) -> list[int]:
        """The union's nodes in an order that agrees with the preorder of both trees."""
        order: list[int] = []
        i = j = 0
        for next_i, next_j in [*self.mapping, (len(self.a.size), len(self.b.size))]:
            order += [*range(i, next_i), *in_union[j:next_j], next_i]
            i, j = next_i + 1, next_j + 1
        return order[:-1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "distance": self.distance,
            "normalised": self.normalised,
            "a": self.a.brackets(),
            "b": self.b.brackets(),
            "mapping": self.mapping,
        }

    def __repr__(self) -> str:
        return f"<Difference of {self.distance} edits>"

    def _repr_svg_(self) -> str:
        return self.svg()
