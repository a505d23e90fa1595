"""The model's and the tagger's confidence, by word class and by position."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.analysis.measured_run import Subsample
from treemelt.stats.curve import Over
from treemelt.stats.estimator import estimate_mean
from treemelt.stats.features import Inconclusive
from treemelt.trees.shapes import coarse_classes

_BOUNDS = {"surprisal": (0, np.inf), "tagger": (0, 1)}


@dataclass(frozen=True)
class WordMean:
    """The mean over the words of one kind at one point."""

    measure: str  # "surprisal" in nats, or the "tagger"'s confidence
    kind: str  # a word class, or the first of a stretch of positions: 1, 2 to 3, 4 to 7, ...
    x: float
    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Confidence:
    word_class: list[WordMean]
    position: list[WordMean]
    over: Over


def word_table(subsample: Subsample) -> pd.DataFrame:
    """A row per word, with the summed surprisal of its tokens where they are traced."""
    forest = subsample.forest
    lengths = np.diff(forest.word_offsets)
    table = pd.DataFrame(
        {
            "text": np.repeat(forest.sentences["document"], lengths),
            "end": forest.words["end"],
            "word_class": coarse_classes(forest.tags),
            "tagger": forest.nodes["confidence"][forest.word_nodes].astype(float),
        }
    )[(forest.words["start"] >= 0) & np.repeat(forest.readable, lengths)]
    surprisal, ends = np.full(len(table), np.nan), table["end"].to_numpy()
    for text, rows in table.groupby("text").indices.items():
        if trace := subsample.traces[text]:
            # A token belongs to the first word that ends after it starts.
            inside = trace.offsets >= 0
            word = np.searchsorted(ends[rows], trace.offsets[inside], "right")
            sums, counts = (
                np.bincount(word, w, len(rows) + 1)[:-1] for w in (-trace.logprob[inside], None)
            )
            surprisal[rows] = np.where(counts > 0, sums, np.nan)
    return table.assign(surprisal=surprisal, position=table.groupby("text").cumcount())


def confidence(subsample: Subsample, words: pd.DataFrame) -> Confidence:
    design = subsample.part.design
    shown = np.concatenate(list(subsample.part.shown_points().values()))
    words = words[words["text"].isin(shown[~design.copy[shown]])]
    if words.empty:
        raise Inconclusive("This needs texts that a parser reads: English ones, or add --parser.")
    if words[list(_BOUNDS)].isna().all(axis=None):
        raise Inconclusive("These trees have no confidence. Add --scorer MODEL for a model's own.")
    words = words.assign(
        x=design.x[words["text"]],
        cluster=design.clusters[words["text"]],
        position=2 ** np.log2(words["position"] + 1).astype(int),
    )

    def means(key: str) -> list[WordMean]:
        return [
            WordMean(
                name,
                str(kind),
                x,
                *estimate_mean(rows[name].to_numpy(), rows["cluster"].to_numpy(), bounds),
                len(rows),
            )
            for name, bounds in _BOUNDS.items()
            for (kind, x), rows in words.dropna(subset=name).groupby([key, "x"], dropna=False)
        ]

    return Confidence(means("word_class"), means("position"), design.over)
