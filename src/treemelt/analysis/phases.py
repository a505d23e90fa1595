"""The stretches of temperature between the transitions, and texts typical of them."""

from itertools import pairwise

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Evidence, Finding
from treemelt.analysis.soundness import References, half_melted
from treemelt.analysis.transitions import NAMES, halfway_confidence


def phases(evidence: Evidence, found: dict[str, Finding], references: References) -> list[Finding]:
    """Each with a typical text from its middle."""
    grid = evidence.temperatures
    if len(grid) < 2:
        return []
    at = {name: found[name]["temperature"] for name in NAMES}
    at["half_melted"] = half_melted(evidence, references)
    if not any(at.values()):
        return []
    # A transition that was not located may lie beyond either end of the grid.
    loops, sound = (evidence.curve(name).value for name in ("loop_rate", "parser_confidence"))
    frozen = at["freezing"] or grid[0]
    looping = at["looping"] or (grid[-1] if (loops[-1:] > 0.5).any() else frozen)
    broken = at["syntax"] or (grid[0] if (sound[:1] < halfway_confidence()).any() else grid[-1])
    melted = min(broken, at["melting"] or grid[-1], at["half_melted"] or grid[-1])
    edges = [grid[0], frozen, looping, melted, grid[-1]]
    stretches = pairwise(np.maximum.accumulate(edges).clip(grid[0], grid[-1]))
    confidence, rows = evidence.per_text("parser_confidence"), []
    for name, (start, end) in zip(
        ("frozen", "looping", "fluent", "melted"), stretches, strict=True
    ):
        if end > start:
            temperature = grid[abs(grid - (start + end) / 2).argmin()]
            wanted = evidence.texts["loop_rate"] == (name == "looping")
            texts = typical(evidence.texts, temperature, confidence, 1, wanted | (name == "frozen"))
            rows.append(
                {"name": name, "from": start, "to": end, "example": texts[0] if texts else None}
            )
    return rows


def typical(
    texts: pd.DataFrame,
    temperature: float,
    score: pd.Series,
    count: int,
    wanted: pd.Series | None = None,
) -> list[Finding]:
    """Distinct texts at this temperature whose score is nearest the median, wanted ones first."""
    own = texts[(texts["temperature"] == temperature) & (texts["status"] == "ok")]
    order = pd.DataFrame({"unwanted": False if wanted is None else ~wanted, "score": score}).loc[
        own.index
    ]
    order["score"] = (order["score"] - order["score"].median()).abs()
    chosen = own.loc[order.sort_values(["unwanted", "score"]).index].drop_duplicates("text")[:count]
    shown = chosen.assign(text=chosen["text"].str[:2000], prompt=chosen["prompt"].str[-2000:])
    return list(shown[["id", "temperature", "prompt", "text", "continues"]].to_dict("records"))
