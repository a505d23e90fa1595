"""Every measure's curve as rows of one table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from treemelt.analysis.languages import strays_wholly, why_all_stray, why_unmeasured
from treemelt.analysis.measured_run import Slice
from treemelt.core.sampler import SAMPLER_SETTINGS
from treemelt.measures.measure import Measure

_ESTIMATES = ["value", "low", "high", "n", "missing", "sd", "over", "reason"]
COLUMNS = ["source", "measure", "temperature", *_ESTIMATES, "sampler", *SAMPLER_SETTINGS, "unread"]
NUMBERS = ["temperature", "value", "low", "high", "sd", *SAMPLER_SETTINGS]

NO_VALUE = {
    "sentence": "No whole sentence has a value here. Use longer texts (--max-tokens).",
    "text": "No text has a value here: they failed, are too short, or lack what this needs.",
    "set": "This compares replicates of one prompt, and there are too few. Add texts (--samples).",
}
_NO_INTERVAL = "One observation gives no interval. Add texts or prompts."


def why_no_value(part: Slice, measure: Measure) -> str:
    return why_unmeasured(part, measure.name) or NO_VALUE[measure.per]


def curve_table(slices: Iterable[Slice]) -> pd.DataFrame:
    """A row per slice, measure and point."""
    columns: dict[str, list[object]] = {name: [] for name in COLUMNS}
    for part in slices:
        condition = part.texts.iloc[0].reindex(COLUMNS).to_dict()
        kept = (part.written & ~strays_wholly(part)).to_numpy()
        all_stray = np.bincount(part.design.point[kept], minlength=len(part.design.grid)) == 0
        for measure in part.measures.values():
            curve = part.curve(measure.name)
            own = {name: getattr(curve, name) for name in ("value", "low", "high", "n", "missing")}
            own |= {part.axis: curve.x, "sd": _spread(part, measure)}
            unread = ~part.in_portion(measure.reads)
            own["unread"] = np.bincount(part.design.point[unread], minlength=len(curve))
            lack = why_no_value(part, measure) if np.isnan(curve.value).any() else None
            own["reason"] = [
                lack if np.isnan(value) else _NO_INTERVAL if np.isnan(low) else None
                for value, low in zip(curve.value, curve.low, strict=True)
            ]
            if lack == NO_VALUE[measure.per]:
                for point in np.flatnonzero(all_stray & np.isnan(curve.value)):
                    here = part.written & (part.design.point == point)
                    own["reason"][point] = why_all_stray(part, measure.name, here) or lack
            constant = condition | {"measure": measure.name, "over": curve.over}
            for name, column in columns.items():
                column.extend(own[name] if name in own else [constant[name]] * len(curve))
    return pd.DataFrame(columns).astype(dict.fromkeys(NUMBERS, float))


def _spread(part: Slice, measure: Measure) -> np.ndarray:
    """The standard deviation of the observations at each point."""
    text = np.arange(len(part.texts))
    if measure.per == "sentence" and not measure.by_words:
        values = part.sentences[measure.name].where(part.sentences["counted"]).to_numpy(float)
        text = part.texts.index.get_indexer(part.sentences["row"])
    else:
        values = part.per_text(measure.name).to_numpy(float)
    kept = np.isfinite(values) & ~part.design.copy[text]
    spread = pd.Series(values[kept]).groupby(part.design.point[text[kept]]).std()
    return np.asarray(spread.reindex(range(len(part.design.grid))))
