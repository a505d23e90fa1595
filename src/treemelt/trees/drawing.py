"""Trees drawn as terminal outlines and as SVG."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from treemelt.core.text import printable
from treemelt.trees.graph import levels, parents

if TYPE_CHECKING:
    from treemelt.trees.tree import Tree

Edge = tuple[int, int, str]  # parent, child and mark

CHARACTER, GAP, ROW = 7.3, 12, 34  # pixels, for 12 px monospace type
MAX_INDENT = 100  # levels; an outline would otherwise grow as the square of the depth

# A difference is marked by a sign and a line style as well as by colour.
SIGNS = {"": "", "deleted": "− ", "inserted": "+ ", "relabelled": "~ "}
_COLOURS = {"deleted": "#c0262d", "inserted": "#0b62c4", "relabelled": "#a35a00"}
_DASHES = {"deleted": "5 3", "inserted": "1.5 3"}


def _captions(tree: Tree, marks: Sequence[str] | None) -> list[str]:
    marks = marks or [""] * len(tree.size)
    return [SIGNS[mark] + printable(label) for mark, label in zip(marks, tree.labels, strict=True)]


def outline(tree: Tree, marks: Sequence[str] | None = None) -> str:
    """A node a line. `marks` gives each node a key of `SIGNS`."""
    size, parent, words = tree.size, parents(tree.size), iter(tree.words)
    lines: list[str] = []
    rails: list[str] = []
    for node, (caption, level) in enumerate(zip(_captions(tree, marks), levels(size), strict=True)):
        last = node + size[node] == parent[node] + size[parent[node]]
        del rails[max(level - 1, 0) :]
        branch = "".join(rails[-MAX_INDENT:]) + ("└─ " if last else "├─ ") if level else ""
        word = printable(next(words)) if size[node] == 1 else ""
        lines.append(f"{branch}{caption}  {word}".rstrip())
        rails.append("   " if last else "│  ")
    return "\n".join(lines)


def svg(tree: Tree) -> str:
    """A self-contained drawing, with the words along the bottom."""
    words = np.full(len(tree.size), "", object)
    words[tree.size == 1] = tree.words
    edges = [
        (parent, child, "") for child, parent in enumerate(parents(tree.size).tolist()) if child
    ]
    nodes = [(label, "") for label in tree.labels]
    return overlay(nodes, list(words), edges, range(len(nodes)), tree.text)


def _layout(
    widths: list[float], edges: Sequence[Edge], order: Sequence[int]
) -> tuple[list[int], list[int]]:
    """Each node's centre and row. Leaves stand in order, and a parent midway over its children."""
    children: list[list[int]] = [[] for _ in widths]
    for parent, child, _ in edges:
        children[parent].append(child)
    row, x, cursor = [0] * len(widths), [0.0] * len(widths), 0.0
    rows: dict[int, list[int]] = {}
    for node in order:
        rows.setdefault(row[node], []).append(node)
        for child in children[node]:
            row[child] = max(row[child], row[node] + 1)
        if not children[node]:
            x[node], cursor = cursor + widths[node] / 2, cursor + widths[node]
    for level in sorted(rows, reverse=True):
        for node in rows[level]:
            if below := [x[child] for child in children[node]]:
                x[node] = (min(below) + max(below)) / 2
        cursor = 0.0
        for node in sorted(rows[level], key=x.__getitem__):  # push apart what would overlap
            x[node] = max(x[node], cursor + widths[node] / 2)
            cursor = x[node] + widths[node] / 2
    return [round(centre) for centre in x], row


def overlay(
    nodes: Sequence[tuple[str, str]],
    words: Sequence[str],
    edges: Sequence[Edge],
    order: Sequence[int],
    title: str,
) -> str:
    """Nodes are (label, mark), each with its word or ""; `order` has parents before children."""
    captions = [SIGNS[mark] + printable(label) for label, mark in nodes]
    words = [printable(word) for word in words]
    widths = [max(len(a), len(b)) * CHARACTER + GAP for a, b in zip(captions, words, strict=True)]
    x, row = _layout(widths, edges, order)
    y = [level * ROW + 16 for level in row]
    baseline = max(y) + ROW * any(words)

    paths = dict.fromkeys(SIGNS, "")
    for parent, child, mark in edges:
        paths[mark] += f"M{x[parent]} {y[parent] + 5}L{x[child]} {y[child] - 13}"
    parents_of_some = {parent for parent, _, _ in edges}
    texts = []
    for node, (_, mark) in enumerate(nodes):
        colour = f' fill="{_COLOURS[mark]}"' if mark else ""
        texts.append(f'<text x="{x[node]}" y="{y[node]}"{colour}>{escape(captions[node])}</text>')
        if words[node]:
            # A tag that the other tree uses as a phrase keeps its word close by.
            at = y[node] + 14 if node in parents_of_some else baseline
            paths[""] += f"M{x[node]} {y[node] + 5}V{at - 13}" * (at == baseline)
            texts.append(
                f'<text x="{x[node]}" y="{at}" '
                f'font-weight="700"{colour}>{escape(words[node])}</text>'
            )
    lines = "".join(
        f'<path d="{path}" fill="none" stroke="{_COLOURS.get(mark, "#a8a8a8")}" '
        f'stroke-dasharray="{_DASHES.get(mark, "none")}"/>'
        for mark, path in paths.items()
        if path
    )
    width = round(max(centre + wide / 2 for centre, wide in zip(x, widths, strict=True)))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" '
        f'height="{baseline + 10}" viewBox="0 0 {width} {baseline + 10}" fill="currentColor" '
        'font-family="ui-monospace,Menlo,Consolas,monospace" font-size="12" text-anchor="middle">'
        f"<title>{escape(printable(title[:300]))}</title>{lines}{''.join(texts)}</svg>"
    )


def stacked(drawings: Sequence[str]) -> str:
    """Drawings from this module, one below another in a single document."""
    parts, widest, top = [], 1, 0
    for drawing in drawings:
        width, height = map(int, re.findall(r'(?:width|height)="(\d+)"', drawing[:120]))
        parts.append(f'<g transform="translate(0 {top})">{drawing}</g>')
        widest, top = max(widest, width), top + height + ROW
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{widest}" '
        f'height="{top}">{"".join(parts)}</svg>'
    )
