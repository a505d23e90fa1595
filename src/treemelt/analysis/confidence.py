"""The model's and the tagger's confidence, by word class and by position."""

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Detail, Finding, clusters, interval, spaced
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import mean_interval
from treemelt.trees.shapes import coarse_classes


def word_table(detail: Detail) -> pd.DataFrame:
    """A row per word, with the summed surprisal of its tokens where they are traced."""
    forest = detail.forest
    leaves, lengths = forest.size == 1, np.diff(forest.word_offsets)
    table = pd.DataFrame(
        {
            "text": np.repeat(forest.sentences["document"], lengths),
            "end": forest.words["end"],
            "word_class": coarse_classes(forest.label[leaves]),
            "tagger": forest.nodes["confidence"][leaves].astype(float),
        }
    )[(forest.words["start"] >= 0) & np.repeat(forest.sentences["english"], lengths)]
    surprisal, ends = np.full(len(table), np.nan), table["end"].to_numpy()
    for text, rows in table.groupby("text").indices.items():
        if trace := detail.traces[text]:
            # A token belongs to the first word that ends after it starts.
            inside = trace.offsets >= 0
            word = np.searchsorted(ends[rows], trace.offsets[inside], "right")
            sums, counts = (
                np.bincount(word, w, len(rows) + 1)[:-1] for w in (-trace.logprob[inside], None)
            )
            surprisal[rows] = np.where(counts > 0, sums, np.nan)
    return table.assign(surprisal=surprisal, position=table.groupby("text").cumcount())


def confidence(detail: Detail, words: pd.DataFrame) -> Finding:
    temperature = detail.texts["temperature"].to_numpy()
    cluster, over = clusters(detail.texts)
    words = words.assign(
        temperature=temperature[words["text"]],
        cluster=cluster[words["text"]],
        position=2 ** np.log2(words["position"] + 1).astype(int),  # 1, 2-3, 4-7, ...
    )
    if len(grid := spaced(np.unique(temperature[np.isfinite(temperature)]))):
        words = words[words["temperature"].isin(grid)]
    if words.empty:
        raise Inconclusive("This needs English texts. Add some.")
    found: Finding = {"over": over}
    for key in ("word_class", "position"):
        found[key] = [
            {"measure": name, key: value, "temperature": at, "n": len(rows)}
            | interval(mean_interval(rows[name].to_numpy(), rows["cluster"].to_numpy()))
            for name in ("surprisal", "tagger")
            for (value, at), rows in words.dropna(subset=name).groupby(
                [key, "temperature"], dropna=False
            )
        ]
    return found
