"""The evidence behind the recommendations and the transitions."""

import pandas as pd

from treemelt.analysis.evidence import Finding
from treemelt.reporting import figures
from treemelt.reporting.figures import Series
from treemelt.reporting.panel import Panel, View, estimate, number, supported
from treemelt.reporting.subject import Subject
from treemelt.reporting.templating import fill

GOALS = {
    "human": "text like a person's",
    "diverse": "the most variety that stays well formed",
    "stable": "replies that agree with each other",
    "turn": "voting over many samples",
    "accuracy": "right answers",
}


def goal_words(goal: str) -> str:
    return GOALS.get(goal, f"the best {goal}")


def _recommendation(answer: Finding, texts: int) -> Panel:
    title = f"For {goal_words(answer['goal'])}"
    if answer["temperature"] is None:
        return Panel(title, answer["reason"])
    table = pd.DataFrame(answer["curve"])
    curve = figures.lines(
        [figures.series("", table)], "temperature", answer["axis"], mark=answer["temperature"]
    )
    views = [View("against temperature", [curve])]
    if "diversity" in table and table["diversity"].notna().any():
        frontier = figures.lines(
            [Series("", table["diversity"], table["value"])], "distinct word pairs", answer["axis"]
        )
        frontier["data"][-1] |= {
            "text": [f"{at:g}" for at in table["temperature"]],
            "hovertemplate": "T = %{text}<extra></extra>",
        }
        views.insert(0, View("quality against diversity", [frontier]))
    finding = f"Use T = {estimate(answer, 'temperature')}."
    return Panel(
        title, finding, views, f"{answer['reason']} {texts:,} texts; 95% intervals.", table
    )


def recommendations(subject: Subject) -> list[Panel]:
    answers = subject.findings["recommendations"] | {subject.answer["goal"]: subject.answer}
    return [_recommendation(answer, subject.findings["texts"]) for answer in answers.values()]


def transitions(subject: Subject) -> Panel:
    found, scaling = subject.findings["transitions"], subject.findings["scaling"]
    located = {name: at for name, at in found.items() if at["temperature"] is not None}
    finding = ", ".join(f"{name} at {at['temperature']:.2f}" for name, at in located.items())
    data = pd.DataFrame(found).T.reindex(
        columns=["temperature", "low", "high", "text_length", "unit", "method", "reason"]
    )
    method = (
        "Published critical temperatures differ because they measure different things. "
        "95% intervals."
    )
    if "onset" in found["freezing"]:
        low, *_, high = found["freezing"]["spread"]
        method += (
            f" Over {len(found['freezing']['prompts'])} prompts, freezing runs from {number(low)} "
            f"to {number(high)}; "
            "the median onset, where 99% of samples are the greedy text, is "
            f"{number(found['freezing']['onset'])}."
        )
    return Panel(
        "Four transitions, side by side",
        f"Found {finding}. {scaling.get('verdict', '')}"
        if finding
        else "No transition lies within this grid.",
        [
            View(
                html=fill("transitions.html", transitions=found, lengths=scaling.get("lengths", []))
            )
        ],
        method,
        data.reset_index(names="transition"),
        wide=True,
    )


def distinguishability(subject: Subject) -> Panel:
    def draw(title: str, found: Finding) -> Panel:
        table = pd.DataFrame(found["curve"])
        best = table.loc[table["value"].idxmin()]
        return Panel(
            title,
            f"It is hardest to tell from human text at T = {best['temperature']:g}, with an AUROC "
            f"of {estimate(best)}.",
            [
                View(
                    figures=[
                        figures.lines(
                            [figures.series("", table)], "temperature", "AUROC (0.5: cannot tell)"
                        )
                    ]
                )
            ],
            "Held-out score of a classifier on syntax, repetition and word variety, fitted at "
            "each temperature. "
            "A difference of subject or genre raises it too. "
            f"{table['n'].sum():,} distinct texts; 95% intervals.",
            table,
        )

    return supported(
        "Can it be told from human text?", subject.findings["distinguishability"], draw
    )
