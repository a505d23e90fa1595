"""The top of the report: the strip of states, the phases and their examples."""

import re
from typing import NamedTuple

import numpy as np

from treemelt.analysis.coherence import incoherent
from treemelt.analysis.examples import Example
from treemelt.analysis.languages import confused
from treemelt.analysis.phases import Phase, state_shares
from treemelt.measures.states import State
from treemelt.reporting.design_words import mix_note, portion_note
from treemelt.reporting.language_words import language_note, parser_note
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.wording import compared, count, degrees, excerpt, listed, percent, sentence
from treemelt.stats.estimator import MIN_PROMPTS

# In the order in which the strip stacks them, so that degenerate texts rise from its foot.
MEANINGS: dict[State, str] = {
    "looping": "get stuck repeating themselves",
    "melted": "fall apart into word salad",
    "unjudged": "give too little evidence to judge",
    "fluent": "neither loop nor melt",
}
_EXCERPT, _RUN_UP = 300, 80  # characters shown, and of them before the text goes wrong
_WORTH_A_CLAUSE = 0.1  # a share of a phase's texts


class Ruler(NamedTuple):
    """The temperature axis under one strip or several."""

    low: float
    high: float

    @classmethod
    def over(cls, views: list[SourceView]) -> "Ruler":
        grid = [at for view in views if view.swept for at in view.part.grid] or [0, 1]
        return cls(min(grid), max(grid))

    def at(self, temperature: float) -> float:
        """In percent of the width."""
        return round(min(max((temperature - self.low) / (self.high - self.low), 0), 1) * 100, 2)

    def ticks(self) -> list[float]:
        least = (self.high - self.low) / 6
        steps = 10.0 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least][0]
        multiples = np.arange(np.ceil(self.low / step - 1e-9), self.high / step + 1e-9)
        return list((multiples * step + 0).round(8))


def areas(view: SourceView, ruler: Ruler) -> dict[State, str]:
    """Each state's band of the strip, as the points of an SVG polygon in a box of 100 by 100."""
    shares = state_shares(view.part)
    x = [ruler.at(at) for at in shares["fluent"].x]
    stacked = np.cumsum([np.zeros(len(x)), *(shares[state].value for state in MEANINGS)], axis=0)
    edges = [
        [f"{across:g},{100 - 100 * up:.1f}" for across, up in zip(x, edge, strict=True)]
        for edge in stacked / stacked[-1]
    ]
    return {
        state: " ".join(upper + lower[::-1])
        for state, lower, upper in zip(MEANINGS, edges, edges[1:], strict=False)
        if shares[state].value.any()
    }


def senseless(view: SourceView, phase: Phase) -> str:
    """A clause for a fluent phase in which a good part of the texts is of no use all the same."""
    part = view.part
    here = part.written & part.x.between(phase.start, phase.end)
    faults = {
        "are too surprising to make sense": incoherent(part)[here].mean(),
        "stray into another language": confused(part)[here].mean(),
    }
    said = [f"{percent(share)} {do}" for do, share in faults.items() if share >= _WORTH_A_CLAUSE]
    return f", though {listed(said)}" if said and phase.name == "fluent" else ""


def visible_blanks(text: str) -> str:
    """The text with a mark in place of each character in a long run of white space."""
    marks = str.maketrans("\n\t ", "↵→·")
    return re.sub(r"\s{5,}|\n{3,}", lambda run: run[0].translate(marks), text)


def quoted(example: Example) -> tuple[bool, str]:
    """Whether the excerpt starts after the text does, and the excerpt, which holds any onset."""
    start = 0
    if example.onset is not None and example.onset > _EXCERPT / 2:
        start = example.text.rfind(" ", 0, example.onset - _RUN_UP) + 1 or example.onset - _RUN_UP
    text = example.text[start:]
    if example.state == "looping":
        text = visible_blanks(text)
    return bool(start or example.skipped), excerpt(text, _EXCERPT)


def facts(view: SourceView) -> str:
    found = view.findings.overview
    said = count(found.texts, "text")
    if len(view.findings.headline.contenders) > 1:
        said = f"this sampler has {said}"
    if not view.swept:
        said += f" and {count(found.sentences, 'sentence')}"
    if found.prompts:
        said += f" from {count(found.prompts, 'prompt')}"
    if view.swept:
        said += f", at {len(found.grid)} temperatures"
    elif len(found.grid):
        said += f", at T = {found.grid[0]:g}"
    clauses = [said]
    if 0 < found.prompts < MIN_PROMPTS:
        clauses.append(
            f"with under {MIN_PROMPTS} prompts, the intervals speak of these prompts only"
        )
    if found.origin != "human":
        clauses.append(f"sampler: {view.findings.sampler}")
    if found.cut > 0:
        clauses.append(f"{percent(found.cut)} ran to the token limit")
    if failures := [f"{number:,} {status}" for status, number in found.failures.items()]:
        clauses.append(f"failed, and counted as missing: {listed(failures)}")
    notes = [say(view.part) for say in (language_note, parser_note, portion_note, mix_note)]
    return " ".join(filter(None, [*map(sentence, clauses), *notes]))


def melting_points(views: list[SourceView]) -> str:
    """Where most of each source's texts start to melt, coldest first."""
    points = []
    for view in views:
        starts = [phase.start for phase in view.findings.phases if phase.name == "melted"]
        if starts:
            edge = " or below" if starts[0] == view.part.grid[0] else ""
            points.append((starts[0], f"T = {degrees(starts[0])}{edge} for {view.short_name}"))
    return f"The start of the melted phase is {compared(sorted(points))}." if points else ""


def left_out(view: SourceView) -> str:
    """The sentences that the measures of grammar do not count."""
    reasons = {
        "straddling": "that begin in the prompt",
        "fragments": "cut at the token limit",
        "not_english": "that no parser reads or that stray from their prompt's language",
    }
    found = view.findings.overview
    numbers, total = found.left_out, count(found.sentences, "sentence")
    if parts := [f"{numbers[key]:,} {why}" for key, why in reasons.items() if numbers[key]]:
        return f"Of {total}, the measures of grammar leave out {listed(parts)}."
    return f"The measures of grammar use {total}, and leave none out."
