"""Trees drawn as terminal outlines and as SVG."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import east_asian_width

import numpy as np

from treemelt.core.text import printable
from treemelt.trees.graph import levels, parents

if TYPE_CHECKING:
    from treemelt.trees.tree import Tree

Edge = tuple[int, int, str]  # parent, child and mark

CHARACTER, GAP, ROW = 7.3, 12, 34  # pixels, for 12 px monospace type
LINE = 17  # pixels between words, drawn sideways
# From roomy to tight: pixels from a label to its children, and how far above or below it a child
# must be to tuck in under the label.
_SPACINGS = ((22, math.inf), (16, math.inf), (10, math.inf), (10, 30), (10, 12))
_LONGEST_WORD = 16  # characters
MAX_INDENT = 100  # levels; an outline would otherwise grow as the square of the depth

# A difference is marked by a sign and a line style as well as by colour.
SIGNS = {"": "", "deleted": "− ", "inserted": "+ ", "relabelled": "~ "}
_COLOURS = {"deleted": "#c0262d", "inserted": "#0b62c4", "relabelled": "#a35a00"}
_DASHES = {"deleted": "5 3", "inserted": "1.5 3"}


class Column(NamedTuple):
    """One sentence's words, by node. Those whose node has the column's mark take its colour."""

    words: dict[int, str]
    heading: str = ""
    mark: str = ""


def _captions(tree: Tree, marks: Sequence[str] | None) -> list[str]:
    marks = marks or [""] * len(tree.size)
    return [SIGNS[mark] + printable(label) for mark, label in zip(marks, tree.labels, strict=True)]


def outline(tree: Tree, marks: Sequence[str] | None = None) -> str:
    """A node a line. `marks` gives each node a key of `SIGNS`."""
    size, parent, words = tree.size, parents(tree.size), words_by_node(tree)
    lines: list[str] = []
    rails: list[str] = []
    for node, (caption, level) in enumerate(zip(_captions(tree, marks), levels(size), strict=True)):
        last = node + size[node] == parent[node] + size[parent[node]]
        del rails[max(level - 1, 0) :]
        branch = "".join(rails[-MAX_INDENT:]) + ("└─ " if last else "├─ ") if level else ""
        lines.append(f"{branch}{caption}  {printable(words.get(node, ''))}".rstrip())
        rails.append("   " if last else "│  ")
    return "\n".join(lines)


def _edges(tree: Tree) -> list[Edge]:
    above = parents(tree.size).tolist()
    return [(parent, child, "") for child, parent in enumerate(above) if child]


def _children(count: int, edges: Sequence[Edge]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in range(count)]
    for parent, child, _ in edges:
        children[parent].append(child)
    return children


def words_by_node(tree: Tree) -> dict[int, str]:
    """In the order of the sentence."""
    return dict(zip(tree.word_nodes, tree.words, strict=True))


def columns_taken(text: str) -> int:
    """In monospace type, where a Chinese character is as wide as two letters."""
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)


def _document(width: float, height: float, style: str, title: str, body: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0f}" '
        f'height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}" fill="currentColor" {style}>'
        f"<title>{escape(printable(title[:300]))}</title>{body}</svg>"
    )


def _path(steps: str, mark: str = "") -> str:
    return (
        f'<path d="{steps}" fill="none" stroke="{_COLOURS.get(mark, "#a8a8a8")}" '
        f'stroke-dasharray="{_DASHES.get(mark, "none")}"/>'
    )


def _text(x: float, y: float, text: str, mark: str = "", bold: bool = False) -> str:
    style = f' fill="{_COLOURS[mark]}"' if mark else ""
    if bold:
        style += ' font-weight="700"'
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(text)}</text>'


def svg(tree: Tree) -> str:
    """A self-contained drawing, with the root at the top and the words along the bottom."""
    captions, edges = _captions(tree, None), _edges(tree)
    words = {node: printable(word) for node, word in words_by_node(tree).items()}
    widths = [
        max(len(caption), columns_taken(words.get(node, ""))) * CHARACTER + GAP
        for node, caption in enumerate(captions)
    ]
    level = levels(tree.size).tolist()
    x = _above_words(widths, list(words)) if tree.is_dependency else _centres(widths, edges, level)
    y = [depth * ROW + 16 for depth in level]
    baseline = max(y) + ROW
    lines = [f"M{x[a]} {y[a] + 5}L{x[b]} {y[b] - 13}" for a, b, _ in edges]
    lines += [f"M{x[node]} {y[node] + 5}V{baseline - 13}" for node in words]
    body = _path("".join(lines)) + "".join(map(_text, x, y, captions))
    body += "".join(_text(x[node], baseline, word, bold=True) for node, word in words.items())
    width = max(centre + wide / 2 for centre, wide in zip(x, widths, strict=True))
    style = (
        'font-family="ui-monospace,Menlo,Consolas,monospace" font-size="12" text-anchor="middle"'
    )
    return _document(width, baseline + 10, style, tree.text, body)


def _above_words(widths: list[float], word_nodes: list[int]) -> list[int]:
    """Each node of a dependency tree stands over its own word."""
    x, cursor = [0] * len(widths), 0.0
    for node in word_nodes:
        x[node], cursor = round(cursor + widths[node] / 2), cursor + widths[node]
    return x


def _centres(widths: list[float], edges: Sequence[Edge], level: list[int]) -> list[int]:
    """Leaves stand in order, and a parent midway over its children."""
    children, x, cursor = _children(len(widths), edges), [0.0] * len(widths), 0.0
    rows: dict[int, list[int]] = {}
    for node, width in enumerate(widths):
        rows.setdefault(level[node], []).append(node)
        if not children[node]:
            x[node], cursor = cursor + width / 2, cursor + width
    for depth in sorted(rows, reverse=True):
        cursor = 0.0
        for node in rows[depth]:
            if below := children[node]:
                x[node] = (x[below[0]] + x[below[-1]]) / 2
            x[node] = max(x[node], cursor + widths[node] / 2)  # push apart what would overlap
            cursor = x[node] + widths[node] / 2
    return [round(centre) for centre in x]


def sideways(tree: Tree, most_words: int) -> str:
    """The root at the left and a word on each line, so that a long sentence fits a narrow page."""
    words = dict(list(words_by_node(tree).items())[:most_words])
    count = max(words, default=0) + 1  # any prefix of the preorder is a tree
    size = tree.size
    # Only the words shown and the nodes above them are drawn.
    kept = [node for node in range(count) if any(node <= at < node + size[node] for at in words)]
    number = {node: new for new, node in enumerate(kept)}
    labels = tree.labels
    nodes = [(labels[node], "") for node in kept]
    edges = [(number[a], number[b], mark) for a, b, mark in _edges(tree) if b in number]
    column = Column({number[node]: word for node, word in words.items()})
    return overlay(nodes, edges, range(len(kept)), [column], tree.text, room=280)


def _width(text: str, size: int) -> float:
    """Roughly, in a sans-serif face."""
    ems = (
        1.0 if ord(c) > 0x2100 or c in "MW@%" else 0.76 if c.isupper() or c in "mw" else 0.55
        for c in text
    )
    return size * sum(ems)


def _place(
    widths: list[float],
    edges: Sequence[Edge],
    order: Sequence[int],
    lines: list[int],
    link: float,
    tuck: float,
) -> tuple[list[float], list[float]]:
    """Each node's left edge and middle: right of its parents, and midway along its children."""
    children, x, y = _children(len(widths), edges), [1.0] * len(widths), [0.0] * len(widths)
    for line, node in enumerate(lines):
        y[node] = LINE * (line + 0.5)
    for node in reversed(order):
        if not y[node]:
            below = [y[child] for child in children[node]]
            y[node] = (min(below) + max(below)) / 2
    taken: dict[int, float] = {}  # by band of 4 pixels, how far right the labels reach
    for node in order:
        band = int(y[node] // 4)
        x[node] = max(x[node], *(taken.get(band + step, 0) for step in range(-2, 3)))
        taken[band] = x[node] + widths[node] + 3
        for child in children[node]:
            clear = abs(y[child] - y[node]) >= tuck
            x[child] = max(x[child], x[node] + (4 if clear else widths[node]) + link)
    return x, y


def overlay(
    nodes: Sequence[tuple[str, str]],
    edges: Sequence[Edge],
    order: Sequence[int],
    columns: Sequence[Column],
    title: str,
    room: int,
) -> str:
    """A graph from left to right. Nodes are (label, mark); `order` has parents before children.

    It is drawn more tightly where it would take more than `room` pixels before the words.
    """
    captions = [SIGNS[mark].strip() + printable(label) for label, mark in nodes]
    widths = [_width(caption, 10) for caption in captions]
    lines = [node for node in order if any(node in column.words for column in columns)]
    if (
        len(columns) == 1
    ):  # A lone sentence keeps its order, which a dependency tree's nodes do not.
        lines = list(columns[0].words)
    for link, tuck in _SPACINGS:
        x, y = _place(widths, edges, order, lines, link, tuck)
        if max(np.add(x, widths)) <= room:
            break
    top = LINE + 6 if any(column.heading for column in columns) else 0
    y, right = [top + middle for middle in y], [a + b for a, b in zip(x, widths, strict=True)]

    paths: dict[str, list[str]] = {mark: [] for mark in SIGNS}
    for parent, child, mark in edges:
        rise = y[child] - y[parent]
        a, b = right[parent] + 1, y[parent]
        if abs(rise) >= tuck:
            a, b = x[parent] + 4, b + math.copysign(6, rise)
        end = f"{x[child] - 2:.0f} {y[child]:.0f}"
        paths[mark].append(f"M{a:.0f} {b:.0f}Q{a:.0f} {y[child]:.0f} {end}")
    left = max(right) + 12
    leaders = "".join(f"M{right[node] + 2:.0f} {y[node]:.0f}H{left - 4:.0f}" for node in lines)
    body = f'<path d="{leaders}" stroke="#a8a8a8" opacity=".3"/>'
    body += "".join(_path("".join(steps), mark) for mark, steps in paths.items() if steps)
    body += '<g font-size="10" fill-opacity=".9">{}</g>'.format(
        "".join(map(_text, x, [middle + 3.5 for middle in y], captions, [m for _, m in nodes]))
    )
    for words, heading, mark in columns:
        shown = {node: _clipped(printable(word)) for node, word in words.items()}
        if heading:
            body += _text(left, 13, heading, mark, bold=True)
        body += "".join(
            _text(left, y[node] + 4, word, mark if nodes[node][1] == mark else "")
            for node, word in shown.items()
        )
        left += max(_width(text, 13) for text in [heading, *shown.values()]) + 10
    style = 'font-family="Helvetica,Arial,sans-serif" font-size="13"'
    return _document(left, top + LINE * len(lines) + 2, style, title, body)


def _clipped(word: str) -> str:
    return word if len(word) <= _LONGEST_WORD else word[: _LONGEST_WORD - 1] + "…"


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
