"""What sentences are made of: phrases, word classes and top-level shapes."""

from collections import Counter

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import (
    Detail,
    Evidence,
    Finding,
    clusters,
    curve_of,
    curve_rows,
    interval,
)
from treemelt.measures.layout import CENSUS
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Estimate, Z, mean_interval
from treemelt.stats.resampling import Curve
from treemelt.stats.zipf import zipf_exponent, zipf_misfit
from treemelt.trees.shapes import shapes

_CLEAR = 3.1  # standard errors: 5% shared among all the constructions tested
_ZIPF_DRAWS = 60


def _level(texts: pd.DataFrame, name: str) -> Finding:
    known = texts.dropna(subset=f"census_{name}")
    return interval(mean_interval(known[f"census_{name}"].to_numpy(), clusters(known)[0]))


def _against_temperature(curve: Curve) -> Finding:
    centred = curve.temperature - curve.temperature.mean()
    least_squares = centred / (centred @ centred)
    slope, draws = curve.value @ least_squares, curve.draws @ least_squares
    clear = abs(slope) > _CLEAR * draws.std() > 0
    return {
        "slope": interval(Estimate(slope, *np.quantile(draws, [0.025, 0.975]))),
        "trend": ("grows" if slope > 0 else "shrinks") if clear else "level",
        "curve": curve_rows(curve, (0, np.inf)),
    }


def constructions(texts: pd.DataFrame, references: dict[str, Evidence]) -> Finding:
    """Each construction's rate per 100 words: here, in human text, and against T if it varies."""
    if texts["census_S"].isna().all():
        raise Inconclusive("No text has a whole English sentence. Add longer texts.")
    rows = []
    for name in CENSUS:
        human = {source: _level(reference.texts, name) for source, reference in references.items()}
        row = {"name": name, "level": _level(texts, name), "human": human}
        curve = curve_of(texts, texts[f"census_{name}"])
        rows.append(row | _against_temperature(curve) if len(curve.value) > 1 else row)
    return {"unit": "per 100 words", "texts": int(texts["census_S"].count()), "rows": rows}


def rank_frequency(counts: np.ndarray) -> Finding:
    """Points of the rank-frequency plot, thinned on a log scale, and the fit to all of them."""
    ranked = np.sort(counts)[::-1]
    ranks = np.unique(np.geomspace(1, len(ranked), 80).round().astype(int))
    exponent = zipf_exponent(ranked)
    return {
        "rank": ranks,
        "share": ranked[ranks - 1] / ranked.sum(),
        "fitted": ranks**-exponent / (np.arange(1.0, len(ranked) + 1) ** -exponent).sum(),
        "value": exponent,
        "misfit": zipf_misfit(ranked),
        "shapes": len(ranked),
        "repeated": int((ranked > 1).sum()),
        "sentences": int(ranked.sum()),
    }


def zipf_with_interval(codes: np.ndarray, cluster: np.ndarray) -> Finding:
    """The fit to shape codes, with an interval from random halves of the clusters.

    A bootstrap would repeat sentences, and so turn rare shapes into common ones.
    """
    unit, rng = np.unique(cluster, return_inverse=True)[1], np.random.default_rng(0)
    found, count = rank_frequency(np.bincount(codes)), unit.max() + 1
    halves = [
        zipf_exponent(np.bincount(codes[rng.permutation(count)[unit] < count // 2]))
        for _ in range(_ZIPF_DRAWS)
    ]
    margin = Z * np.std(halves, ddof=1)
    return found | {"low": found["value"] - margin, "high": found["value"] + margin}


def shape_frequencies(detail: Detail) -> Finding:
    """Zipf's law for the third-level shapes of the distinct sentences."""
    forest = detail.forest[detail.counted]
    forest = forest[np.sort(np.unique(forest.sentences["text"], return_index=True)[1])]
    names = shapes(forest)
    if len(set(names)) < 10:
        raise Inconclusive("There are under 10 distinct shapes. Add texts.")
    cluster = clusters(detail.texts)[0][forest.sentences["document"]]
    commonest = Counter(names).most_common(5)
    return zipf_with_interval(pd.factorize(np.array(names, object))[0], cluster) | {
        "commonest": commonest
    }
