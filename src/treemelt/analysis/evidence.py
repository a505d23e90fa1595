"""The tables that findings are drawn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treemelt.core.sample import Trace
from treemelt.measures.measure import Measure
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import MIN_PROMPTS, Estimate
from treemelt.stats.resampling import Curve, resample_curve
from treemelt.trees.forest import Forest

Finding = dict[str, Any]
DRAWN_TEMPERATURES = 21  # at most, in panels that show something for each


class Detail(NamedTuple):
    """Trees and traces of a bounded random part of the texts."""

    texts: pd.DataFrame  # rows of `Evidence.texts`
    forest: Forest  # its `document` is a position in `texts`
    counted: np.ndarray  # per sentence
    traces: list[Trace | None]


@dataclass(frozen=True)
class Evidence:
    texts: pd.DataFrame  # a row per sample, with its text measures and its census
    sentences: pd.DataFrame  # `row` is an index label of `texts`
    measures: Mapping[str, Measure]
    declined: Mapping[str, str] = field(default_factory=dict)  # measures left out, and why

    def where(self, chosen: pd.Series) -> "Evidence":
        texts = self.texts[chosen]
        sentences = self.sentences[self.sentences["row"].isin(texts.index)]
        return replace(self, texts=texts, sentences=sentences)

    def by_source(self) -> dict[str, "Evidence"]:
        """Each source on its own, those with the most temperatures first."""
        sentences = dict(
            list(self.sentences.groupby(self.sentences["row"].map(self.texts["source"])))
        )
        parts = {
            str(name): replace(self, texts=texts, sentences=sentences.get(name, self.sentences[:0]))
            for name, texts in self.texts.groupby("source", sort=False)
        }
        return dict(sorted(parts.items(), key=lambda part: -len(part[1].temperatures)))

    @property
    def temperatures(self) -> np.ndarray:
        return np.unique(self.texts["temperature"].dropna())

    def per_text(self, name: str) -> pd.Series:
        """A measure for each text; a sentence measure is averaged over its counted words."""
        if name in self.texts:
            return self.texts[name]
        if name not in self.sentences:
            raise Inconclusive(self.declined.get(name, f"The run has no measure {name!r}."))
        rows = self.sentences[self.sentences["counted"] & self.sentences[name].notna()]
        words = rows["sentence_length"]
        means = (rows[name] * words).groupby(rows["row"]).sum() / words.groupby(rows["row"]).sum()
        return means.reindex(self.texts.index)

    def curve(self, name: str) -> Curve:
        return curve_of(self.texts, self.per_text(name))


def observations(texts: pd.DataFrame) -> pd.Series:
    """Which texts are observations. At T = 0, replicates that are all identical are one."""
    cold = texts[texts["temperature"] == 0]
    cells = cold.groupby(["source", "prompt"], dropna=False)
    alike = (cells["text"].transform("nunique") == 1) & (cells["status"].transform("nunique") == 1)
    copies = cold.index[alike & (cold["status"] == "ok") & (cells.cumcount() > 0)]
    return pd.Series(~texts.index.isin(copies), texts.index)


def require_prompts(texts: pd.DataFrame) -> None:
    if texts["prompt"].isna().all():
        raise Inconclusive(
            "This compares texts of one prompt, and these have none. Add a prompt column."
        )


def shuffled(texts: pd.DataFrame) -> pd.DataFrame:
    """The texts that did not fail, in an arbitrary order that is the same at every temperature."""
    written = texts[texts["status"] == "ok"]
    key = pd.util.hash_pandas_object(written[["prompt", "replicate"]], index=False)
    return written.iloc[np.argsort(key.to_numpy(), kind="stable")]


def prompt_codes(texts: pd.DataFrame) -> np.ndarray:
    """Equal for texts of one prompt. Texts with no prompt count as of one prompt."""
    return np.asarray(pd.factorize(texts["prompt"], use_na_sentinel=False)[0])


def clusters(texts: pd.DataFrame) -> tuple[np.ndarray, str]:
    """What to resample, and its name: prompts, or texts where there are few prompts."""
    codes = prompt_codes(texts)
    many = len(codes) and codes.max() + 1 >= MIN_PROMPTS
    return (codes, "prompts") if many else (np.arange(len(texts)), "texts")


def curve_of(texts: pd.DataFrame, values: Any, greedy_once: bool = True) -> Curve:
    kept = observations(texts).to_numpy() | (not greedy_once)
    return resample_curve(
        texts["temperature"].to_numpy(float)[kept],
        np.asarray(values, float)[kept],
        prompt_codes(texts)[kept],
    )


def spaced(temperatures: np.ndarray, count: int = DRAWN_TEMPERATURES) -> np.ndarray:
    """At most `count` of the temperatures, evenly through the list."""
    picks = np.linspace(0, len(temperatures) - 1, min(count, len(temperatures)))
    return np.asarray(temperatures[picks.round().astype(int)])


def interval(estimate: Estimate, name: str = "value") -> Finding:
    return {name: estimate.value, "low": estimate.low, "high": estimate.high}


def curve_rows(curve: Curve, bounds: tuple[float, float] = (-np.inf, np.inf)) -> list[Finding]:
    columns = curve.temperature, *np.clip([curve.value, *curve.bounds()], *bounds)
    return [
        dict(zip(("temperature", *Estimate._fields), row, strict=True))
        for row in zip(*columns, strict=True)
    ]


def attempt(analysis: Callable[[], Finding], **blank: Any) -> Finding:
    """The finding, or the `blank` fields and the reason that the run cannot tell."""
    try:
        return analysis()
    except Inconclusive as why:
        return blank | {"reason": str(why)}
