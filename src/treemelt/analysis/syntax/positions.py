"""Syntax by the position of a sentence in its text, and whether texts share a pattern."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.analysis.languages import why_no_sentences
from treemelt.analysis.measured_run import References, Slice
from treemelt.analysis.unavailable import Unavailable
from treemelt.stats.curve import Over
from treemelt.stats.estimator import estimate_mean
from treemelt.stats.features import Inconclusive
from treemelt.stats.patterns import shared_pattern

MEASURES = ("mean_graph_distance", "gsfm")
TOO_SHORT = "No text has two whole sentences. Use longer texts (--max-tokens)."
POSITIONS, PATTERN_POSITIONS = 8, 4
FEWEST_SENTENCES = 4  # at a position that is drawn
FEWEST_PATTERN_TEXTS, MOST_PATTERN_TEXTS = 4, 200


@dataclass(frozen=True)
class PositionMean:
    position: int  # from 1
    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Pattern:
    """The mean correlation between two texts' first sentences, and its permutation test."""

    value: float
    low: float
    high: float
    p: float
    texts: int


@dataclass(frozen=True)
class Profile:
    x: float
    profile: list[PositionMean]
    over: Over
    across_prompts: Pattern | Unavailable
    within_prompt: Pattern | Unavailable


@dataclass(frozen=True)
class Positions:
    points: list[Profile]
    human: dict[str, Profile]


def by_position(part: Slice, references: References) -> dict[str, Positions]:
    """For those of the measures that the slice's trees have."""
    found = {}
    for measure in MEASURES:
        values = _first_sentences(part, measure)
        if np.isnan(values[:, 1]).all():
            continue
        bounds = part.measures[measure].scale.bounds
        found[measure] = Positions(
            [_profile(part, x, rows, values, bounds) for x, rows in part.shown_points().items()],
            {
                name: _profile(
                    human,
                    np.nan,
                    np.arange(len(human.texts)),
                    _first_sentences(human, measure),
                    bounds,
                )
                for name, human in references.items()
            },
        )
    if not found:
        raise Inconclusive(why_no_sentences(part, TOO_SHORT))
    return found


def _first_sentences(part: Slice, measure: str) -> np.ndarray:
    """(texts, POSITIONS) values of each text's first counted sentences, and NaN after its last."""
    counted = part.sentences[part.sentences["counted"]]
    early = counted.assign(rank=counted.groupby("row").cumcount()).query(f"rank < {POSITIONS}")
    table = early.pivot(index="row", columns="rank", values=measure)
    return np.asarray(table.reindex(index=part.texts.index, columns=range(POSITIONS)), float)


def _profile(
    part: Slice, x: float, rows: np.ndarray, values: np.ndarray, bounds: tuple[float, float]
) -> Profile:
    design = part.design
    rows = rows[~design.copy[rows]]
    means = [
        PositionMean(position, *estimate_mean(column, design.clusters[rows], bounds), n)
        for position, column in enumerate(values[rows].T, start=1)
        if (n := int(np.isfinite(column).sum())) >= FEWEST_SENTENCES
    ]
    starts = pd.DataFrame(values[rows, :PATTERN_POSITIONS], rows).dropna().drop_duplicates()
    starts = starts[starts.std(axis=1) > 1e-9]
    # Texts of one prompt share its subject, which alone could give them a pattern.
    prompt = pd.Series(design.prompt[starts.index], starts.index)
    commonest = next(iter(prompt[prompt >= 0].mode()), None)
    across = _pattern(starts[~prompt.duplicated() | (prompt < 0)])
    return Profile(x, means, design.over, across, _pattern(starts[prompt == commonest]))


def _pattern(starts: pd.DataFrame) -> Pattern | Unavailable:
    values = starts.to_numpy()[:MOST_PATTERN_TEXTS]
    if len(values) < FEWEST_PATTERN_TEXTS:
        return Unavailable(f"Too few distinct texts have {PATTERN_POSITIONS} whole sentences.")
    correlation, p = shared_pattern(values)
    return Pattern(*correlation, p, len(values))
