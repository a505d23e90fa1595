"""Where a value is not the plain mean of all the texts, for the terminal and the page."""

import numpy as np

from treemelt.analysis.measured_run import TEMPERATURE, Slice
from treemelt.measures.measure import Costly
from treemelt.reporting.wording import count, listed

_MEASURED: dict[Costly, str] = {
    "trees": "Grammar and likeness to human text",
    "embeddings": "Sentiment and semantic diversity",
}


def portion_note(part: Slice) -> str:
    """Empty where every text was read."""
    said = [
        f"{what} are measured on {count(int(chosen.sum()), 'text')}, drawn at random."
        for reads, what in _MEASURED.items()
        if not (chosen := part.in_portion(reads)).all()
    ]
    if said:
        said.append(f"`treemelt report --all-texts` reads all {len(part.texts):,}.")
    return " ".join(said)


def mix_note(part: Slice) -> str:
    """Empty where every point of the axis was asked the same prompts."""
    design = part.design
    if design.mix is None:
        return ""
    others = design.grid[~np.isclose(design.mix, design.mix[:, [design.fullest]]).all(0)]
    symbol = "T" if part.axis == TEMPERATURE else part.axis
    named = f"{symbol} = {listed(f'{x:g}' for x in others)}"
    where = named if len(others) <= 3 else f"{len(others)} points"
    return (
        f"The mix of prompts at {where} differs from that at {symbol} = "
        f"{design.grid[design.fullest]:g}. Values there are estimates for the latter's prompts, "
        "and may be far from the plain means of their texts."
    )
