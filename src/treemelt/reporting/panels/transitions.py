"""Where the phases change, and how those places move with the length of the text."""

from functools import partial

import pandas as pd

from treemelt.analysis.evidence import Finding
from treemelt.reporting.opening import Scale
from treemelt.reporting.panel import Panel, View, supported
from treemelt.reporting.subject import Subject
from treemelt.reporting.templating import fill
from treemelt.reporting.wording import count, degrees, listed, ranged, rounded, sentence

EVENTS = {
    "freezing": "half the samples differ",
    "looping": "looping dies down",
    "melting": "the text melts",
    "syntax": "grammar is half gone",
}
_PEAKS = {
    "melting": "Melting",
    "heat_capacity": "Heat capacity",
    "step_heat_capacity": "Heat capacity of a step",
    "fisher_information": "Fisher information",
    "susceptibility": "Word-class susceptibility",
    "looping": "Looping",
    "freezing": "Freezing",
}


def transitions(subject: Subject) -> Panel:
    found = subject.findings["transitions"]
    located = [
        f"{EVENTS[name]} at T = {degrees(at['temperature'])}"
        for name, at in found.items()
        if at["temperature"] is not None
    ]
    columns = ["temperature", "low", "high", "n", "missing", "text_length", "unit", "method"]
    data = pd.DataFrame(found).T.reindex(columns=[*columns, "reason"])
    freezing = found["freezing"]
    length = found["melting"]["text_length"]
    about = f" of about {rounded(length)} {freezing['unit']}" if length else ""
    method = (
        f"{count(subject.findings['texts'], 'text')}{about}; 95% intervals. "
        "Published critical temperatures differ because each measures one of these."
    )
    if freezing.get("onset") is not None and None not in freezing["spread"]:
        low, *_, high = freezing["spread"]
        method += (
            f" Over {count(len(freezing['prompts']), 'prompt')}, freezing lies between "
            f"{degrees(low)} and {degrees(high)}. For 99% of samples to be the greedy text, the "
            f"median prompt needs T = {degrees(freezing['onset'])} or less."
        )
    table = fill("transitions.html", transitions=found, events=EVENTS, scale=Scale.over([subject]))
    return Panel(
        "Where the phases change",
        sentence(listed(located) if located else "no transition lies within these temperatures"),
        [View(html=table)],
        method,
        data.reset_index(names="transition"),
        width="full",
    )


def _change(found: Finding) -> str:
    if found["drifts"] is None:
        return "Found at one length only."
    moves = "Moves with length" if found["drifts"] else "Does not clearly move"
    if found["sharpens"]:
        return f"{moves}; sharpens by a factor of {ranged(found['growth'], '{:.2f}'.format)}."
    return f"{moves}{'; does not clearly sharpen' * bool(found['growth'])}."


def _by_length(scale: Scale, texts: int, title: str, found: Finding) -> Panel:
    rows = [
        {"transition": name, "tokens": length["tokens"]}
        | {key: at.get(key) for key in ("temperature", "low", "high", "reason")}
        | {f"height_{key}": x for key, x in at.get("slope", at.get("height", {})).items()}
        for name in _PEAKS
        for length in found["lengths"]
        if (at := length.get(name))
    ]
    located = {row["transition"] for row in rows if row["temperature"] is not None}
    if not located:
        return Panel(title, found["lengths"][-1]["melting"]["reason"])
    changes = {name: _change(found["changes"][name]) for name in _PEAKS if name in located}
    unknown = [words for name, words in _PEAKS.items() if name not in located]
    method = (
        "The same texts, cut to a quarter and to a half. A true phase transition sharpens as texts "
        "lengthen, and settles in place; a crossover stays broad. "
        f"Up to {count(texts, 'text')}; 95% intervals."
    )
    if unknown:
        method += f" Not found at any length: {'; '.join(unknown)}."
    view = View(
        html=fill(
            "lengths.html", lengths=found["lengths"], names=_PEAKS, changes=changes, scale=scale
        )
    )
    melting = found["changes"]["melting"]
    finding = melting["verdict"]
    if melting["sharpens"]:
        growth = ranged(melting["growth"], "{:.2f}".format)
        finding = (
            f"Melting behaves like one: it sharpens by a factor of {growth} as texts lengthen."
        )
    elif melting["growth"]:
        finding = (
            "This run cannot show it: melting does not clearly sharpen as texts lengthen, so it "
            "may be a gradual crossover."
        )
    return Panel(title, finding, [view], method, pd.DataFrame(rows), width="full")


def by_length(subject: Subject) -> Panel:
    draw = partial(_by_length, Scale.over([subject]), subject.findings["texts"])
    return supported("Is it a true phase transition?", subject.findings["scaling"], draw)
