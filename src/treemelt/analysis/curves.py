"""Every measure against temperature, with its interval and its count of missing values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Evidence, clusters, observations
from treemelt.measures.measure import Measure
from treemelt.stats.intervals import Estimate, mean_interval, share_interval

COLUMNS = [
    "source",
    "measure",
    "temperature",
    "value",
    "low",
    "high",
    "n",
    "missing",
    "sd",
    "over",
    "reason",
]


def curves(evidence: Evidence) -> pd.DataFrame:
    rows = []
    for source, part in evidence.by_source().items():
        part = part.where(observations(part.texts))
        sentences = part.sentences.groupby("row").indices
        for temperature, texts in part.texts.groupby("temperature", dropna=False):
            positions = [sentences.get(row, np.empty(0, int)) for row in texts.index]
            own = part.sentences.iloc[np.concatenate(positions)]
            counts = np.array([len(found) for found in positions])
            for row in _point(evidence, texts, own, counts):
                rows.append({"source": source, "temperature": temperature} | row)
    table = pd.DataFrame(rows, columns=COLUMNS)
    order = table.groupby(["source", "measure"], sort=False).ngroup()
    return table.iloc[np.argsort(order.to_numpy(), kind="stable")].reset_index(drop=True)


def _point(
    evidence: Evidence, texts: pd.DataFrame, sentences: pd.DataFrame, counts: np.ndarray
) -> Iterator[dict[str, Any]]:
    """A row per measure at one temperature. `counts` is the number of sentences in each text."""
    cluster, over = clusters(texts)
    # One prompt's greedy text is the whole population, so it has no sampling error.
    exact = len(texts) == 1 and texts["temperature"].iloc[0] == 0
    for measure in evidence.measures.values():
        if measure.per == "sentence":
            values = sentences[measure.name].where(sentences["counted"]).to_numpy(float)
            units, absent = np.repeat(cluster, counts), int((counts == 0).sum())
        else:
            values, units, absent = texts[measure.name].to_numpy(float), cluster, 0
        known = np.isfinite(values)
        value, low, high = _estimate(measure, values[known], units[known], over)
        if exact:
            low = high = value
        reason = None
        if not known.any():
            reason = _NO_VALUE[measure.per]
        elif np.isnan(low):
            reason = "One text gives no interval. Add texts."
        yield {
            "measure": measure.name,
            "value": value,
            "low": low,
            "high": high,
            "n": int(known.sum()),
            "missing": int((~known).sum()) + absent,
            "sd": values[known].std(ddof=1) if known.sum() > 1 else np.nan,
            "over": "exact" if exact else over,
            "reason": reason,
        }


_NO_VALUE = {
    "sentence": "No whole English sentence has a value here. Use longer texts (--max-tokens).",
    "text": "No text has a value here: they failed, are too short, or lack what this needs.",
    "set": "This compares replicates of one prompt, and there are too few. Add texts (--samples).",
}


def _estimate(measure: Measure, values: np.ndarray, units: np.ndarray, over: str) -> Estimate:
    if measure.share:
        return share_interval(values, units)
    if measure.geometric:
        estimate = np.exp(mean_interval(np.log(values), units))
    else:
        estimate = np.array(mean_interval(values, units))
    if measure.per == "set" and over == "texts":
        # Each text also moves the values of those it is compared with, which doubles the error.
        estimate = 2 * estimate - estimate[0]
    return Estimate(*estimate.clip(*measure.bounds))
