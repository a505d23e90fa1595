"""All that a run shows about one source."""

from collections.abc import Callable

import numpy as np

from treemelt.analysis import physics
from treemelt.analysis.confidence import confidence, word_table
from treemelt.analysis.constructions import constructions, shape_frequencies
from treemelt.analysis.evidence import Detail, Evidence, Finding, attempt
from treemelt.analysis.goals import TEXT_GOALS, Goal, no_effect, recommend
from treemelt.analysis.phases import phases
from treemelt.analysis.positions import by_position
from treemelt.analysis.resemblance import distinguishability
from treemelt.analysis.scaling import scaling
from treemelt.analysis.surface import edit_surface
from treemelt.analysis.transitions import sampled_here, transitions

# Raise this when any analysis changes: stored findings are keyed by it.
VERSION = 8


def overview(evidence: Evidence) -> Finding:
    texts, sentences = evidence.texts, evidence.sentences
    return {
        "origin": texts["origin"].iloc[0],
        "texts": len(texts),
        "prompts": texts["prompt"].nunique(),
        "temperatures": evidence.temperatures,
        "failures": texts.loc[texts["status"] != "ok", "status"].value_counts().to_dict(),
        "cut": texts["cut_rate"].mean(),
        "sentences": len(sentences),
        "left_out": {
            "straddling": int((sentences["straddles"] & ~sentences["counted"]).sum()),
            "fragments": int(
                (sentences["fragment"] & ~sentences["straddles"] & ~sentences["counted"]).sum()
            ),
            "not_english": int((~sentences["english"]).sum()),
        },
    }


def source_findings(
    evidence: Evidence, detail: Detail, references: dict[str, Evidence], probed: Finding, pure: bool
) -> Finding:
    """`probed` is what needed the model; `pure` says that only temperature shaped the text."""
    words, own = word_table(detail), sampled_here(evidence)
    freezing = probed.get("freezing") if pure else None
    found = transitions(evidence, freezing)
    goals = [*TEXT_GOALS, *["accuracy"] * ("answer" in evidence.texts)]
    analyses: dict[str, Callable[[], Finding]] = {
        "scaling": lambda: scaling(detail, words, freezing, own),
        "surface": lambda: edit_surface(detail),
        "positions": lambda: by_position(evidence, references),
        "constructions": lambda: constructions(detail.texts, references),
        "zipf": lambda: shape_frequencies(detail),
        "confidence": lambda: confidence(detail, words),
        "heat_capacity": lambda: physics.heat_capacity(detail, own and pure),
        "word_class_correlations": lambda: physics.word_class_correlations(detail, words),
        "distinguishability": lambda: distinguishability(evidence, references),
    }
    absent = {"reason": probed.get("reason", "This needs the model itself. Sample a local model.")}
    with np.errstate(invalid="ignore", divide="ignore"):  # NaN is how a missing value is kept
        return {
            "no_effect": no_effect(evidence),
            "transitions": found,
            "phases": phases(evidence, found, references),
            "recommendations": {
                name: recommend(evidence, Goal(name), references) for name in goals
            },
            **{name: attempt(analysis) for name, analysis in analyses.items()},
            **{name: probed.get(name, absent) for name in ("next_token", "embeddings")},
        }
