"""Syntax by the position of a sentence in its text, and whether texts share a pattern."""

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Evidence, Finding, clusters, interval, observations, spaced
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import mean_interval
from treemelt.stats.patterns import shared_pattern

MEASURES = ("mean_graph_distance", "gsfm")
POSITIONS, PATTERN_POSITIONS = 8, 4
FEWEST_SENTENCES = 4  # at a position that is drawn
PATTERN_TEXTS = (4, 200)  # the fewest and the most


def _profiles(evidence: Evidence, measure: str) -> pd.DataFrame:
    """(texts, positions) values of each text's first counted sentences."""
    counted = evidence.sentences[evidence.sentences["counted"]]
    early = counted.assign(rank=counted.groupby("row").cumcount()).query(f"rank < {POSITIONS}")
    return early.pivot(index="row", columns="rank", values=measure)


def _pattern(profiles: pd.DataFrame) -> Finding:
    values = profiles.to_numpy()[: PATTERN_TEXTS[1]]
    if len(values) < PATTERN_TEXTS[0]:
        return {"reason": f"Too few distinct texts have {PATTERN_POSITIONS} whole sentences."}
    correlation, p = shared_pattern(values)
    return interval(correlation) | {"p": p, "texts": len(values)}


def _profile(texts: pd.DataFrame, profiles: pd.DataFrame) -> Finding:
    profiles = profiles.loc[profiles.index.intersection(texts.index)]
    texts = texts.loc[profiles.index]
    cluster, over = clusters(texts)
    rows = []
    for position, column in enumerate(profiles.to_numpy().T, start=1):
        if (known := np.isfinite(column)).sum() >= FEWEST_SENTENCES:
            estimate = mean_interval(column[known], cluster[known])
            rows.append({"position": position, "n": int(known.sum())} | interval(estimate))

    start = profiles.reindex(columns=range(PATTERN_POSITIONS)).dropna().drop_duplicates()
    start = start[start.std(axis=1) > 1e-9]
    # Texts of one prompt share its subject, which alone could give them a pattern.
    prompt = texts["prompt"].fillna(texts["id"]).loc[start.index]
    commonest = prompt.mode().iloc[0] if len(prompt) else None
    return {
        "profile": rows,
        "over": over,
        "across_prompts": _pattern(start[~prompt.duplicated()]),
        "within_prompt": _pattern(start[prompt == commonest]),
    }


def by_position(evidence: Evidence, references: dict[str, Evidence]) -> Finding:
    texts, found = evidence.texts[observations(evidence.texts)], {}
    for measure in MEASURES:
        profiles = _profiles(evidence, measure)
        if profiles.shape[1] < 2:
            raise Inconclusive("No text has two whole sentences. Use longer texts (--max-tokens).")
        found[measure] = {
            "temperatures": [
                {"temperature": at} | _profile(texts[texts["temperature"] == at], profiles)
                for at in spaced(evidence.temperatures)
            ]
            or [{"temperature": None} | _profile(texts, profiles)],
            "human": {
                name: _profile(human.texts, _profiles(human, measure))
                for name, human in references.items()
            },
        }
    return found
