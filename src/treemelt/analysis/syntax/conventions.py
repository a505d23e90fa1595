"""Whose trees a slice has. Two parsers' trees follow different conventions, and do not compare."""

from dataclasses import replace

import numpy as np

from treemelt.analysis.measured_run import References, Slice
from treemelt.measures.constructions import RATE_COLUMNS
from treemelt.trees.forest import PENN

MIN_SHARE = 0.05  # of the sentences with a tree; a parser that made fewer is taken for a stray


def parsers_of(part: Slice) -> list[str]:
    """Sorted by name. The shipped references have no such column, and only the shipped parser."""
    parsers = part.sentences.reindex(columns=["parser"], fill_value=PENN)["parser"]
    shares = parsers[parsers != ""].value_counts(normalize=True)
    return sorted(shares.index[shares >= MIN_SHARE])


def why_trees_differ(a: Slice, b: Slice) -> str | None:
    """Why measures of these two's trees may not be set against each other, if that is so."""
    first, second = parsers_of(a), parsers_of(b)
    if not first or not second or first == second:
        return None
    return (
        f"One side's trees are from {' and '.join(first)} and the other's from "
        f"{' and '.join(second)}, whose conventions differ."
    )


def like_parsed(part: Slice, references: References) -> References:
    """The references, with no measure of trees in those that another parser read."""
    return {
        name: _without_trees(human) if why_trees_differ(part, human) else human
        for name, human in references.items()
    }


def _without_trees(human: Slice) -> Slice:
    of_trees = [name for name, measure in human.measures.items() if measure.reads_trees]
    columns = human.texts.columns.intersection([*of_trees, *RATE_COLUMNS.values()])
    texts = human.texts.assign(**dict.fromkeys(columns, np.nan))
    return replace(human, texts=texts, sentences=human.sentences.assign(counted=False))
