"""The report: the answer first, then the evidence."""

from importlib.metadata import version
from typing import NamedTuple

from treemelt.reporting.panel import Panel
from treemelt.reporting.panels import answers, physics, syntax, texts
from treemelt.reporting.panels.curves import measure_panel
from treemelt.reporting.subject import Subject
from treemelt.reporting.templating import fill, plotly_script

_HEADLINE = (
    "entropy",
    "perplexity",
    "repetition",
    "parser_confidence",
    "distinct_2",
    "non_word_rate",
)
_SYNTAX = (
    "sentence_length", "mean_graph_distance", "mean_graph_distance_adjusted",
    "tree_depth", "gsfm", "gsfm_adjusted",
)  # fmt: skip


class Section(NamedTuple):
    title: str
    shared: list[Panel]  # every source in each
    own: dict[str, list[Panel]]  # by source
    folded: bool = False


def render(subjects: list[Subject], left_out: list[str]) -> str:
    share, swept = 1 / len(subjects), [subject for subject in subjects if subject.swept]
    known = dict.fromkeys(name for s in subjects for name in (*s.measures, *s.run["declined"]))

    def curves(names: tuple[str, ...] | list[str]) -> list[Panel]:
        return [measure_panel(name, subjects) for name in names]

    rest = [name for name in known if name not in _HEADLINE + _SYNTAX]
    sections = [
        Section("The texts", [], {s.name: [texts.gallery(s, share)] for s in subjects}),
        Section("What heat does" if swept else "Beside human text", curves(_HEADLINE), {}),
        Section(
            "Why these temperatures",
            [],
            {
                s.name: [
                    answers.transitions(s),
                    *answers.recommendations(s),
                    answers.distinguishability(s),
                ]
                for s in swept
            },
        ),
        Section(
            "Syntax",
            curves(_SYNTAX),
            {
                s.name: [texts.overlays(s, share), syntax.surface(s), *syntax.structure(s)]
                for s in subjects
            },
        ),
        Section("Physics", [], {s.name: physics.physics(s) for s in swept}),
        Section("Sentiment and every other measure", curves(rest), {}, folded=True),
    ]
    return str(
        fill(
            "report.html",
            subjects=subjects,
            left_out=left_out,
            sections=[section for section in sections if section.shared or section.own],
            goal_words=answers.goal_words,
            plotly=plotly_script(),
            version=version("treemelt"),
        )
    )
