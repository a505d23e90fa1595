"""Where further samples would narrow the transitions most."""

from dataclasses import replace

import numpy as np

from treemelt.analysis.transitions import transitions
from treemelt.core.grid import parse_grid
from treemelt.core.sweep import Sweep
from treemelt.measures.catalogue import BUILT_IN
from treemelt.pipeline.measuring import Measuring
from treemelt.pipeline.stages import Instruments
from treemelt.store.directory import RunDirectory

STEP = 0.05
# Grid steps on each side. A slope needs a wider stretch of the curve than a crossing does.
REACH = {"melting": 3, "looping": 1, "syntax": 1}
_MEASURES = (
    "entropy",
    "loop_rate",
    "non_word_rate",
    "parser_confidence",
    "sentence_length",
    "text_length",
)


def refinement(run: RunDirectory, sweep: Sweep) -> Sweep | None:
    """A fine grid around each transition, with twice the samples.

    It depends on the sweep's own texts alone, so the same command asks for the same again.
    """
    evidence = Measuring(run, Instruments()).evidence([BUILT_IN[name] for name in _MEASURES])
    found = transitions(
        evidence.where(evidence.texts["id"].isin([r.id for r in sweep.requests()])), None
    )
    wanted = [
        (round(at / STEP) + step) * STEP
        for name, reach in REACH.items()
        if (at := found[name]["temperature"]) is not None
        for step in range(-reach, reach + 1)
    ]
    inside = [
        at
        for at in np.round(wanted, 6)
        if max(sweep.temperatures[0], STEP) <= at <= sweep.temperatures[-1]
    ]
    return (
        replace(sweep, temperatures=parse_grid(inside), samples=2 * sweep.samples)
        if inside
        else None
    )
