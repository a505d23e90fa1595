"""The one estimator: values of texts into a `Curve`.

Texts of one prompt are correlated, so the prompt is the cluster. Each point's interval comes from
leaving out one cluster at a time, and the same clusters pair the points with each other.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from treemelt.stats.curve import DRAWS, Curve, Over, draws_within
from treemelt.stats.intervals import UNKNOWN, Estimate, Jackknife, clopper_pearson

MIN_PROMPTS = 8  # with fewer, intervals are over texts, and speak of these prompts only
_MULTIPLIERS = 512  # clusters beyond this many share their random numbers, which bounds the cost
_RARE = 5  # fewer exceptions than this say little about how exceptions cluster


class Scale(NamedTuple):
    """How values are averaged, and what they can be.

    A `share` counts trials that succeed. A `fraction` is a mean of values from 0 to 1, some of
    which lie on those bounds. A `geometric` mean is taken over logarithms.
    """

    kind: Literal["mean", "share", "fraction", "geometric"] = "mean"
    bounds: tuple[float, float] = (-np.inf, np.inf)


MEAN, SHARE = Scale(), Scale("share", (0, 1))


@dataclass(frozen=True)
class Design:
    """How the texts were asked for. Every array has a row per text, failures included."""

    x: np.ndarray  # the text's place on the axis; NaN if it has none
    prompt: np.ndarray  # a code from 0, or -1 for a text with no prompt
    replicate: np.ndarray  # from 0 among its prompt's texts at its place; 0 for all copies
    copy: np.ndarray  # it repeats an earlier greedy text, and so is no further observation
    # By default, texts weigh the same. One of weight 0 was left out of a random portion, and so is
    # neither an observation nor missing.
    weight: np.ndarray | None = None

    @cached_property
    def grid(self) -> np.ndarray:
        """The distinct places, rising, with NaN last."""
        return np.unique(self.x)

    @cached_property
    def point(self) -> np.ndarray:
        """Each text's index into `grid`."""
        return np.searchsorted(self.grid, self.x)

    @cached_property
    def over(self) -> Over:
        many = len(np.unique(self.prompt[self.prompt >= 0])) >= MIN_PROMPTS
        return "prompts" if many else "texts"

    @cached_property
    def clusters(self) -> np.ndarray:
        """A code per text, equal for texts that are not independent."""
        return self.clusters_of_blocks(1)

    def clusters_of_blocks(self, block: int) -> np.ndarray:
        """With few prompts, a cluster is `block` replicates of one prompt.

        A replicate keeps its code along the axis, because it keeps its random numbers.
        """
        prompts = self.prompt.max(initial=0) + 2
        cells = self.point * prompts + self.prompt + 1
        _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        # Replicates left over from the last whole block join it.
        group = np.minimum(self.replicate // block, (sizes[cell] // block - 1).clip(min=0))
        if self.over == "prompts":
            group[self.prompt >= 0] = 0
        return np.asarray(np.unique(group * prompts + self.prompt + 1, return_inverse=True)[1])

    @cached_property
    def fullest(self) -> int:
        """The point at which the most prompts were asked, whatever portion of them was read."""
        cells = np.unique((self.prompt + 1) * len(self.grid) + self.point)
        return int(np.bincount(cells % len(self.grid)).argmax())

    @cached_property
    def mix(self) -> np.ndarray | None:
        """(prompts, points) each prompt's share of a point's texts; None if all points agree."""
        # Only a prompt that was asked at several points can tell anything about the mix.
        cells = np.unique(np.column_stack([self.prompt, self.point])[self.prompt >= 0], axis=0)
        if not (np.bincount(cells[:, 0]) > 1).any():
            return None
        counts = np.zeros((self.prompt.max() + 2, len(self.grid)), np.float32)
        np.add.at(counts, (self.prompt, self.point), 1 if self.weight is None else self.weight)
        shares = counts / counts.sum(0).clip(min=np.finfo(np.float32).tiny)
        return None if np.allclose(shares, shares[:, :1]) else shares


def estimate_curve(
    design: Design,
    values: np.ndarray,
    scale: Scale = MEAN,
    *,
    text: np.ndarray | None = None,
    block: int = 1,
) -> Curve:
    """The mean of the values at each point of the design. NaN values count as missing.

    There is a value per text, or `text` gives each value's text, as it does for sentences. Where
    a value is a statistic of `block` replicates, those replicates are one observation.
    """
    text = np.arange(len(values)) if text is None else text
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(values) if scale.kind == "geometric" else np.asarray(values, float)
    of_texts = np.ones(len(design.x)) if design.weight is None else design.weight
    weight, counts = of_texts[text], ~design.copy & (of_texts > 0)
    values = np.where(weight > 0, values, np.nan)
    known, point, size = np.isfinite(values), design.point[text], len(design.grid)
    cluster = (design.clusters if block == 1 else design.clusters_of_blocks(block))[text]

    observed = counts[text]
    without_value = counts & (np.bincount(text, minlength=len(design.x)) == 0)
    n = np.bincount(point[observed & known], minlength=size)
    missing = np.bincount(point[observed & ~known], minlength=size)
    missing += np.bincount(design.point[without_value], minlength=size)

    order = np.flatnonzero(known)[np.argsort(point[known], kind="stable")]
    rows = np.split(order, np.cumsum(np.bincount(point[known], minlength=size))[:-1])[:size]
    means = {
        index: Jackknife.of(values[own], cluster[own], weight[own])
        for index, own in enumerate(rows)
        if len(own)
    }
    clusters = np.array([len(means[i].clusters) if i in means else 0 for i in range(size)], int)
    estimates = {index: mean.skewed_interval() for index, mean in means.items()}
    unexplained = np.zeros(size)
    if scale.kind == "share":
        trials = np.maximum(n / block, clusters)
        for index, effective in _effective_trials(means, trials).items():
            estimates[index] = clopper_pearson(means[index].mean, effective)
            unexplained[index] = _unexplained(means[index], trials[index])
    elif scale.kind == "fraction":
        estimates = {i: _allow_for_extremes(own, clusters[i]) for i, own in estimates.items()}

    table = np.array([estimates.get(index, UNKNOWN) for index in range(size)]).reshape(size, 3).T
    value, low, high = table - _mix_shift(design, values, text)
    if scale.kind == "share":  # a shift cannot rule out that what never happened never does
        low, high = np.where(table[1] == 0, 0, low), np.where(table[2] == 1, 1, high)
        low, high = np.minimum(low, value), np.maximum(high, value)
    draws = draws_within(value, low, high, clusters, _paired_scores(means, unexplained))
    curve = Curve(design.grid, value, draws, low, high, n, missing, clusters, design.over)
    if scale.kind == "geometric":
        curve = curve.map(np.exp)
    return curve.map(lambda values: values.clip(*scale.bounds))


def estimate_mean(
    values: np.ndarray, cluster: np.ndarray, bounds: tuple[float, float] = MEAN.bounds
) -> Estimate:
    """One point, as `estimate_curve` would give it. NaN values are left out."""
    known = np.isfinite(values)
    if not known.any():
        return UNKNOWN
    return Jackknife.of(values[known], cluster[known]).skewed_interval().clip(*bounds)


def _allow_for_extremes(estimate: Estimate, clusters: int) -> Estimate:
    """The interval of a fraction, widened for clusters at 0 or 1 too rare to have shown."""
    value, low, high = estimate
    unseen = 1 - 0.05 ** (1 / clusters)  # the largest share that all the clusters could miss
    low, high = np.fmin(low, value * (1 - unseen)), np.fmax(high, value + (1 - value) * unseen)
    return Estimate(value, float(low), float(high))


def _exceptions(mean: Jackknife, trials: float) -> float:
    """The trials that had the rarer outcome."""
    return min(mean.mean, 1 - mean.mean) * trials


def _effective_trials(means: dict[int, Jackknife], trials: np.ndarray) -> dict[int, float]:
    """The independent trials that each point of a share is worth.

    Where exceptions are rare, the point cannot show how strongly they cluster. It then takes the
    strongest correlation within clusters that any point shows, or 1 if none shows any.
    """
    own = {index: mean.effective_trials(trials[index]) for index, mean in means.items()}
    others = {index: trials[index] / len(mean.clusters) - 1 for index, mean in means.items()}
    seen = [
        (trials[index] / own[index] - 1) / others[index]
        for index, mean in means.items()
        if mean.error and others[index] > 0 and _exceptions(mean, trials[index]) >= _RARE
    ]
    correlation = min(max(seen, default=1), 1)
    for index, mean in means.items():
        if _exceptions(mean, trials[index]) < _RARE:
            borrowed = trials[index] / (1 + others[index] * correlation)
            own[index] = min(own[index], borrowed) if mean.error else borrowed
    return own


def _unexplained(mean: Jackknife, trials: float) -> float:
    """The part of a share's variance that its clusters do not show, and so cannot pair."""
    smoothed = (mean.mean * trials + 1) / (trials + 2)
    return float(np.clip(1 - mean.error**2 / (smoothed * (1 - smoothed) / trials), 0, 1))


def _paired_scores(means: dict[int, Jackknife], unexplained: np.ndarray) -> np.ndarray:
    """(DRAWS, points) standard normal scores, correlated as the points' errors are.

    This is the multiplier bootstrap. The seed is fixed, so curves of the same texts are paired too.
    """
    influence = np.zeros((_MULTIPLIERS, len(unexplained)))
    for index, mean in means.items():
        if mean.error:
            influence[:, index] = np.bincount(
                mean.clusters % _MULTIPLIERS, mean.influence, _MULTIPLIERS
            )
    norm = np.linalg.norm(influence, axis=0)
    shared = np.where(norm > 0, 1 - unexplained, 0)
    used = np.flatnonzero(influence.any(1))
    paired = _multipliers()[:, used] @ influence[used] / np.where(norm > 0, norm, 1)
    own = _own_scores(len(unexplained))
    return np.asarray(np.sqrt(shared) * paired + np.sqrt(1 - shared) * own)


@lru_cache(maxsize=4)
def _own_scores(points: int) -> np.ndarray:
    return np.random.default_rng(1).standard_normal((DRAWS, points))


@cache
def _multipliers() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((DRAWS, _MULTIPLIERS))


def _mix_shift(design: Design, values: np.ndarray, text: np.ndarray) -> np.ndarray:
    """How much each point gains from its mix of prompts, against the point that has the most.

    Otherwise a temperature that was asked only the easy questions would look better. Prompt
    effects come from least squares on value = level[point] + effect[prompt].
    """
    if (mix := design.mix) is None:
        return np.zeros(len(design.grid))
    known = np.isfinite(values)
    counts, sums = np.zeros((2, *mix.shape))
    cell = design.prompt[text[known]], design.point[text[known]]
    np.add.at(counts, cell, 1)
    np.add.at(sums, cell, values[known])
    present, means = (counts > 0).astype(float), sums / counts.clip(min=1)
    # The effect of a prompt that was seen at one point cannot be told from noise.
    repeated = present.sum(1) > 1
    repeated[-1] = False  # the row of the texts with no prompt
    effect = np.zeros(len(means))
    for _ in range(50):
        level = (means.sum(0) - effect @ present) / present.sum(0).clip(min=1)
        effect = (means.sum(1) - present @ level) / present.sum(1).clip(min=1) * repeated
    gain = effect @ mix
    return np.asarray(gain - gain[design.fullest])
