"""A tree in the formats of other tools."""

from __future__ import annotations

import math
from itertools import groupby
from typing import TYPE_CHECKING, Any

from treemelt.core.errors import InputError
from treemelt.core.text import printable
from treemelt.trees.graph import parents

if TYPE_CHECKING:
    from treemelt.trees.tree import Tree


def conllu(tree: Tree) -> str:
    """One sentence of CoNLL-U, with the blank line that ends it."""
    if min(tree.heads) < 0:
        raise InputError(
            "Trees read from brackets have no dependencies, which CoNLL-U needs. "
            "Parse the words instead, or choose another format."
        )
    starts, ends = tree.word_column("start").tolist(), tree.word_column("end").tolist()
    lines = [f"# text = {' '.join(tree.text.split())}"]
    if not tree.parser:
        lines.append("# language = not English")
    tags = ["_"] * len(starts) if tree.is_dependency else tree.tags
    rows = list(zip(tree.words, tree.word_classes, tags, tree.heads, tree.relations, strict=True))
    # Words that share their characters are one token, as "de" and "el" are in "del".
    for (start, end), group in groupby(range(len(rows)), lambda at: (starts[at], ends[at])):
        places = list(group)
        following = places[-1] + 1
        misc = "SpaceAfter=No" if starts[following : following + 1] == [end] else "_"
        if len(places) > 1 and start < end:
            token = tree.text[start - tree.span[0] : end - tree.span[0]]
            lines.append("\t".join([f"{places[0] + 1}-{following}", token, *"_" * 7, misc]))
            misc = "_"
        for place in places:
            word, kind, tag, head, relation = rows[place]
            lines.append(f"{place + 1}\t{word}\t_\t{kind}\t{tag}\t_\t{head}\t{relation}\t_\t{misc}")
    return printable("\n".join(lines)) + "\n\n"


def _probability(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)


def as_dict(tree: Tree) -> dict[str, Any]:
    columns = {name: tree.word_column(name).tolist() for name in tree.forest.words}
    columns["tag"] = tree.tags
    columns["confidence"] = map(
        _probability, tree.node_column("confidence")[tree.word_nodes].tolist()
    )
    return {
        "text": tree.text,
        "document": tree.document,
        "start": tree.span[0],
        "end": tree.span[1],
        "english": tree.english,
        "parser": tree.parser,
        "confidence": _probability(tree.confidence),
        "brackets": tree.brackets(),
        "words": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
        "constituents": [
            {"label": label, "start": start, "end": end, "confidence": _probability(probability)}
            for label, start, end, probability in tree.constituents()
        ],
    }


def as_nltk(tree: Tree) -> Any:
    import nltk

    words = iter(tree.words)
    nodes = [
        nltk.Tree(label, [next(words)] if size == 1 else [])
        for label, size in zip(tree.labels, tree.size, strict=True)
    ]
    for node, parent in zip(nodes[1:], parents(tree.size)[1:], strict=True):
        nodes[parent].append(node)
    return nodes[0]


def as_networkx(tree: Tree) -> Any:
    import networkx

    graph = networkx.Graph()
    graph.add_nodes_from((node, {"label": label}) for node, label in enumerate(tree.labels))
    graph.add_edges_from(enumerate(parents(tree.size).tolist()[1:], start=1))
    return graph
