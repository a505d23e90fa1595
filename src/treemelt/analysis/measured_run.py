"""A run's measured tables, and the slices of them that analyses read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from treemelt.core.sample import Trace
from treemelt.core.sampler import SAMPLER_SETTINGS, Sampler
from treemelt.core.sweep import Condition
from treemelt.grading.grader import Grader
from treemelt.measures.measure import PORTION_WEIGHTS, Costly, Measure
from treemelt.measures.sets import SET_SIZE
from treemelt.stats.curve import Curve
from treemelt.stats.estimator import MEAN, Design, Scale, estimate_curve
from treemelt.stats.features import Inconclusive
from treemelt.trees.forest import Forest

TEMPERATURE = "temperature"
SHOWN_POINTS = 21  # at most, in panels that show something for each point of the axis
UNKNOWN_SAMPLER = "unknown (ingested text)"


@dataclass(frozen=True)
class ParserUse:
    """The parsers of a whole run, and what they could not do."""

    named: Mapping[str, str] = field(default_factory=dict)  # by the user, for each language's code
    idle: tuple[str, ...] = ()  # the codes of those that read no text
    # By measure and then by parser, why that parser's trees cannot give the measure.
    unfit: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class MeasuredRun:
    texts: pd.DataFrame  # a row per sample, with its condition, state, grade and text measures
    sentences: pd.DataFrame  # a row per sentence; `row` is an index label of `texts`
    measures: Mapping[str, Measure]
    declined: Mapping[str, str] = field(default_factory=dict)  # measures left out, and why
    grader: Grader | None = None  # what made the columns `correct` and `extracted`
    parsers: ParserUse = field(default_factory=ParserUse, kw_only=True)

    def where(self, chosen: pd.Series) -> Self:
        texts = self.texts[chosen]
        sentences = self.sentences[self.sentences["row"].isin(texts.index)]
        return replace(self, texts=texts, sentences=sentences)

    def slices(self, axis: str = TEMPERATURE) -> dict[str, "Slice"]:
        """A slice for each source and each value of the settings other than `axis`.

        Those with the most points come first. A slice goes by its source's name, and by its other
        settings too where the source has several.
        """
        held = _held_settings(self.texts, axis)
        groups = self.texts.groupby([self.texts["source"], held], sort=False)
        several = held.groupby(self.texts["source"]).nunique() > 1
        sentences = self.sentences.groupby(self.sentences["row"].map(groups.ngroup())).indices
        found = {}
        for number, ((source, settings), texts) in enumerate(groups):
            name = f"{source} ({settings})" if several[source] else str(source)
            own = self.sentences.iloc[sentences.get(number, [])]
            found[name] = self.as_slice(texts, own, axis)
        return dict(sorted(found.items(), key=lambda item: -len(item[1].grid)))

    def as_slice(self, texts: pd.DataFrame, sentences: pd.DataFrame, axis: str) -> "Slice":
        return Slice(
            texts, sentences, self.measures, self.declined, self.grader, axis, parsers=self.parsers
        )


def _held_settings(texts: pd.DataFrame, axis: str) -> pd.Series:
    """For each text, the words for the part of its condition that does not vary along `axis`."""
    if axis == TEMPERATURE:
        return texts["sampler"].fillna(UNKNOWN_SAMPLER)
    rows = texts.assign(**{axis: None}).to_dict("records")
    labels = [f"T = {row[TEMPERATURE]:g}, {Sampler.from_row(row)}" for row in rows]
    return pd.Series(labels, texts.index)


@dataclass(frozen=True)
class Slice(MeasuredRun):
    """One source's texts, whose conditions differ along one axis and in nothing else."""

    axis: str = TEMPERATURE  # or one of `SAMPLER_SETTINGS`
    weights: pd.Series | None = None  # of the texts; by default they weigh the same

    @property
    def source(self) -> str:
        return str(self.texts["source"].iloc[0])

    @property
    def sampler(self) -> str:
        label = self.texts["sampler"].iloc[0]
        return UNKNOWN_SAMPLER if pd.isna(label) else str(label)

    @cached_property
    def x(self) -> pd.Series:
        """Each text's place on the axis; NaN if it has none."""
        return self.texts[self.axis].astype(float)

    @cached_property
    def grid(self) -> np.ndarray:
        return np.unique(self.x.dropna())

    def condition(self, x: float) -> Condition:
        row = self.texts[self.x == x].iloc[0].reindex([TEMPERATURE, "sampler", *SAMPLER_SETTINGS])
        return Condition(float(row[TEMPERATURE]), Sampler.from_row(row.to_dict()))

    @property
    def written(self) -> pd.Series:
        """Which requests got a text."""
        return self.texts["status"] == "ok"

    @property
    def degenerate(self) -> pd.Series:
        """Which texts loop or melt."""
        return self.texts["state"].isin(["looping", "melted"])

    @property
    def greedy(self) -> pd.Series:
        """Which texts took the likeliest token at every step."""
        # XTC tosses a coin at every step, even at T = 0.
        coin = self.texts.reindex(columns=["xtc_probability"])["xtc_probability"] > 0
        return (self.texts[TEMPERATURE] == 0) & ~coin

    @cached_property
    def has_sampling_traces(self) -> bool:
        """Whether the traces are of the distributions drawn from, and not a scorer's."""
        return bool((self.texts["tokens"] > 0).any())

    @cached_property
    def design(self) -> Design:
        texts = self.texts
        prompt = pd.Series(pd.factorize(texts["prompt"])[0], texts.index)
        order = texts["replicate"].sort_values(kind="stable").index
        cell = [prompt, self.x, texts[TEMPERATURE]]
        replicate = prompt[order].groupby(cell, dropna=False).cumcount()[texts.index]
        # A prompt's greedy replicates are one observation, unless a server made them differ.
        greedy = texts[self.greedy & self.written]
        cells = greedy["text"].groupby([prompt[greedy.index], self.x[greedy.index]])
        alike = greedy.index[cells.transform("nunique") == 1]
        copies = alike[cells.cumcount()[alike] > 0]
        return Design(
            self.x.to_numpy(),
            prompt.to_numpy(),
            replicate.mask(texts.index.isin(alike), 0).to_numpy(),
            texts.index.isin(copies),
            None if self.weights is None else self.weights[texts.index].to_numpy(),
        )

    def in_portion(self, reads: Costly | None) -> np.ndarray:
        """Which texts the parser or the encoder was to read. Only a large source has others."""
        weight = self._design_for(reads).weight
        return np.ones(len(self.texts), bool) if weight is None else weight > 0

    def _design_for(self, reads: Costly | None) -> Design:
        if reads is None or PORTION_WEIGHTS[reads] not in self.texts:
            return self.design
        if reads not in self._designs:
            # A run that was read whole has no such column, and may be set beside one that has.
            weight = self.texts[PORTION_WEIGHTS[reads]].fillna(1).to_numpy()
            if self.design.weight is not None:
                weight = weight * self.design.weight
            # Of a prompt's identical greedy texts, the first that was read is the observation.
            cells = pd.DataFrame({"prompt": self.design.prompt, "x": self.design.x})
            copy = self.design.copy & cells.assign(read=weight > 0).duplicated().to_numpy()
            self._designs[reads] = replace(self.design, weight=weight, copy=copy)
        return self._designs[reads]

    @cached_property
    def _designs(self) -> dict[Costly, Design]:
        return {}

    def estimate(
        self,
        values: pd.Series | np.ndarray,
        scale: Scale = MEAN,
        block: int = 1,
        reads: Costly | None = None,
    ) -> Curve:
        """The curve of any value per text. `reads` says if it comes from trees or embeddings."""
        design = self._design_for(reads)
        return estimate_curve(design, np.asarray(values, float), scale, block=block)

    def curve(self, name: str) -> Curve:
        """The curve of a measure. Whatever is said of the measure is read from this."""
        if name not in self._curves:
            measure = self._measure(name)
            if measure.per == "sentence" and not measure.by_words:
                text = self.texts.index.get_indexer(self.sentences["row"])
                values = self.sentences[name].where(self.sentences["counted"]).to_numpy(float)
                design = self._design_for(measure.reads)
                curve = estimate_curve(design, values, measure.scale, text=text)
            else:
                block = SET_SIZE if measure.per == "set" else 1
                curve = self.estimate(self.per_text(name), measure.scale, block, measure.reads)
            self._curves[name] = curve
        return self._curves[name]

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        return {}

    def _measure(self, name: str) -> Measure:
        if name not in self.measures:
            raise Inconclusive(self.declined.get(name, f"The run has no measure {name!r}."))
        return self.measures[name]

    def per_text(self, name: str) -> pd.Series:
        """A measure for each text; a sentence measure is averaged over its counted words."""
        if name in self.texts:
            return self.texts[name]
        self._measure(name)
        rows = self.sentences[self.sentences["counted"] & self.sentences[name].notna()]
        words = rows["sentence_length"]
        means = (rows[name] * words).groupby(rows["row"]).sum() / words.groupby(rows["row"]).sum()
        return means.reindex(self.texts.index)

    def require_prompts(self) -> None:
        if self.texts["prompt"].isna().all():
            raise Inconclusive(
                "This compares texts of one prompt, and these have none. Add a prompt column."
            )

    def shown_points(self) -> dict[float, np.ndarray]:
        """The positions of the texts at each of the points that panels show.

        Texts with no place on the axis make one point, at NaN, if there are no others.
        """
        if not len(self.grid):
            return {np.nan: np.arange(len(self.texts))}
        return {float(x): np.flatnonzero(self.x == x) for x in spaced(self.grid)}


References = Mapping[str, Slice]  # human text, by the name of its corpus


class Subsample(NamedTuple):
    """Trees and traces of a bounded random part of a slice's texts."""

    part: Slice
    forest: Forest  # its `document` is a position in `part.texts`
    counted: np.ndarray  # per sentence
    traces: list[Trace | None]


def spaced(grid: np.ndarray, count: int = SHOWN_POINTS) -> np.ndarray:
    """At most `count` of the points, evenly through the list."""
    picks = np.linspace(0, len(grid) - 1, min(count, len(grid)))
    return np.asarray(grid[picks.round().astype(int)])
