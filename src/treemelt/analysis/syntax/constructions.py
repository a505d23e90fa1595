"""What sentences are made of: the rates of phrases and word classes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from treemelt.analysis.languages import why_no_sentences
from treemelt.analysis.measured_run import References, Slice
from treemelt.measures.constructions import RATE_COLUMNS
from treemelt.stats.comparisons import lower_bounds
from treemelt.stats.curve import Curve
from treemelt.stats.estimator import Scale, estimate_mean
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Estimate

_RATE = Scale(bounds=(0, np.inf))


@dataclass(frozen=True)
class Construction:
    """Rates are per 100 words of whole sentences."""

    name: str
    level: Estimate  # over all the texts
    human: dict[str, Estimate]
    curve: Curve
    slope: Estimate | None  # of the least-squares line; None with a single point
    trend: Literal["grows", "shrinks", "level"]


@dataclass(frozen=True)
class Constructions:
    texts: int
    rows: list[Construction]


def constructions(part: Slice, references: References) -> Constructions:
    texts = int(part.texts[RATE_COLUMNS["noun"]][~part.design.copy].count())
    if not texts:
        raise Inconclusive(why_no_sentences(part))
    # Dependency trees have no phrases, and a reference from another parser has nothing.
    names = [name for name, column in RATE_COLUMNS.items() if part.texts[column].notna().any()]
    alike = {
        source: human
        for source, human in references.items()
        if human.texts[RATE_COLUMNS["noun"]].notna().any()
    }
    return Constructions(texts, [_construction(name, part, alike) for name in names])


def _construction(name: str, part: Slice, references: References) -> Construction:
    def level(of: Slice) -> Estimate:
        rates = of.texts[RATE_COLUMNS[name]].to_numpy(float)
        return estimate_mean(rates, of.design.clusters, _RATE.bounds)

    human = {source: level(reference) for source, reference in references.items()}
    curve = part.estimate(part.texts[RATE_COLUMNS[name]], _RATE, reads="trees").known()
    if len(curve) < 2 or not curve.replicated:
        return Construction(name, level(part), human, curve, None, "level")
    centred = curve.x - curve.x.mean()
    least_squares = centred / (centred @ centred)
    bounds = np.quantile(curve.draws @ least_squares, [0.025, 0.975])
    slope = Estimate(float(curve.value @ least_squares), *bounds)
    # The 5% of false claims is shared among all the constructions tested.
    directions = np.column_stack([least_squares, -least_squares])
    grows, shrinks = lower_bounds(curve, directions, 1 - 0.05 / len(RATE_COLUMNS)) > 0
    trend: Literal["grows", "shrinks", "level"] = (
        "grows" if grows else "shrinks" if shrinks else "level"
    )
    return Construction(name, level(part), human, curve, slope, trend)
