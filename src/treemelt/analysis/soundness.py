"""Which texts are as well formed as human ones, and at which temperatures they stop being so."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Evidence, curve_of
from treemelt.stats.features import Inconclusive, falls_through, require_points

References = Mapping[str, Evidence]

# Below this temperature, text that is not like prose is the model's manner (code, say), not heat.
_HOT = 0.8


def reference_values(references: References, name: str) -> pd.Series:
    return pd.concat([reference.per_text(name) for reference in references.values()]).dropna()


def _garbled(evidence: Evidence, references: References) -> pd.Series:
    highest = reference_values(references, "non_word_rate").quantile(0.98)
    return evidence.per_text("non_word_rate") > highest


def unmelted(evidence: Evidence, references: References) -> pd.Series:
    """Texts whose parser confidence and non-word rate are within those of 98% of human texts."""
    lowest = reference_values(references, "parser_confidence").quantile(0.02)
    if np.isnan(lowest):
        raise Inconclusive(
            "The reference has no parsed English sentence. Give other --human texts."
        )
    parsed = evidence.per_text("parser_confidence") >= lowest
    return parsed & ~_garbled(evidence, references)


def melted_throughout(evidence: Evidence, references: References) -> bool:
    """Whether the grid is hot, and most texts that can be judged are melted all along it."""
    if not len(grid := evidence.temperatures) or grid[0] < _HOT:
        return False
    judged = evidence.per_text("parser_confidence").notna() | _garbled(evidence, references)
    shares = unmelted(evidence, references)[judged].groupby(evidence.texts["temperature"]).mean()
    return bool(shares.max() < 0.5)


def require_unmelted(evidence: Evidence, references: References) -> None:
    if melted_throughout(evidence, references):
        raise Inconclusive(
            "Most texts are less well formed than human English at every temperature. "
            f"Add temperatures below {evidence.temperatures[0]:g}."
        )


def half_melted(evidence: Evidence, references: References) -> float | None:
    """Where the share of unmelted texts falls to half of its best, if it clearly does."""
    try:
        if melted_throughout(evidence, references):
            return float(evidence.temperatures[0])
        curve = curve_of(evidence.texts, unmelted(evidence, references))
        require_points(curve, 2)
        return falls_through(curve, curve.value.max() / 2, "the share").value
    except Inconclusive:
        return None


def before_melting(evidence: Evidence, references: References) -> Evidence:
    """A few melted texts among tidy ones can average out as human, so they rule their T out."""
    curve = curve_of(evidence.texts, unmelted(evidence, references))
    require_points(curve, 2)
    colder = curve.draws.cumsum(1)[:, :-1] / np.arange(1, len(curve.value))
    melting = np.quantile(colder - curve.draws[:, 1:], 0.025, axis=0) > 0.02
    melting[0] = False  # two points are needed for a comparison
    return evidence.where(~evidence.texts["temperature"].isin(curve.temperature[1:][melting]))
