"""The top of the report: the answer in words, and the strip of phases."""

from typing import Any, NamedTuple

import numpy as np

from treemelt.analysis.evidence import Finding
from treemelt.reporting.panel import nearest
from treemelt.reporting.subject import Subject
from treemelt.reporting.wording import compared, count, degrees, listed, percent, sentence

MEANINGS = {
    "frozen": "Most samples are the very same text.",
    "looping": "Most texts get stuck on a phrase.",
    "fluent": "Readable, less so near its edges.",
    "melted": "Sense and grammar fall apart.",
}
_ALIKE = 80  # characters at the start, by which two examples look like one


class Scale(NamedTuple):
    """The temperature axis under one strip or several."""

    low: float
    high: float

    @classmethod
    def over(cls, subjects: list[Subject]) -> "Scale":
        grid = [at for s in subjects if s.swept for at in s.findings["temperatures"]] or [0, 1]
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


def explanation(answer: Finding) -> tuple[str, str]:
    """Why this temperature and how sure that is; then the caveats."""
    lead, notes, low, high = (answer[name] for name in ("why", "notes", "low", "high"))
    if answer["flat"]:
        lead += f" As far as this run can tell, anything from {low:g} to {high:g} does as well."
    elif low != high:
        notes = [*notes, f"Another run could recommend anything from {low:g} to {high:g}."]
    return lead, " ".join(notes)


def facts(subject: Subject) -> str:
    found = subject.findings
    grid, said = found["temperatures"], count(found["texts"], "text")
    if not subject.swept:
        said += f" and {count(found['sentences'], 'sentence')}"
    if found["prompts"]:
        said += f" from {count(found['prompts'], 'prompt')}"
    if grid:
        said += f", at {len(grid)} temperatures" if subject.swept else f", at T = {grid[0]:g}"
    clauses = [said]
    if found["origin"] != "human":
        clauses.append(f"sampler: {found['sampler']}")
    if found["cut"]:
        clauses.append(f"{percent(found['cut'])} ran to the token limit")
    if failures := [f"{number:,} {status}" for status, number in found["failures"].items()]:
        clauses.append(f"failed, and counted as missing: {listed(failures)}")
    return " ".join(map(sentence, clauses))


def phases(subject: Subject) -> list[dict[str, Any]]:
    """Each phase with a text that is not another phase's, from the recommended setting if in it."""
    shown: list[dict[str, Any]] = []
    for phase in subject.findings["phases"]:
        options = [phase["example"]] if phase["example"] else []
        at = subject.recommended
        if phase["name"] == "fluent" and at is not None and phase["from"] < at < phase["to"]:
            options = subject.answer["examples"] + options
        if phase["name"] == "looping" and options:
            stops = [cell["temperature"] for cell in subject.gallery]
            options += subject.gallery[nearest(stops, options[0]["temperature"])]["loops"]
        seen = {other["example"]["text"][:_ALIKE] for other in shown if other["example"]}
        fresh = [text for text in options if text["text"][:_ALIKE] not in seen]
        example = next(iter(fresh or options), None)
        shown.append(phase | {"example": example, "meaning": MEANINGS[phase["name"]]})
    return shown


def melting_points(subjects: list[Subject]) -> str:
    """Where each source stops being fluent, coldest first."""
    points = sorted(
        (phase["from"], phase["from"] == subject.findings["temperatures"][0], subject.short_name)
        for subject in subjects
        for phase in subject.findings["phases"]
        if phase["name"] == "melted"
    )
    each = [(at, f"T = {degrees(at)}{' or below' * edge} for {name}") for at, edge, name in points]
    return f"The end of fluent text is {compared(each)}." if each else ""


def left_out(subject: Subject) -> str:
    """The sentences that the measures of grammar do not count."""
    reasons = {
        "straddling": "that begin in the prompt",
        "fragments": "cut at the token limit",
        "not_english": "not in English",
    }
    numbers, total = subject.findings["left_out"], count(subject.findings["sentences"], "sentence")
    if parts := [f"{numbers[key]:,} {why}" for key, why in reasons.items() if numbers[key]]:
        return f"Of {total}, the measures of grammar leave out {listed(parts)}."
    return f"The measures of grammar use {total}, and leave none out."
