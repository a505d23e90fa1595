"""The report: the answer first, then the evidence."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

from treemelt.analysis.advice import Recommendation
from treemelt.measures.indices import INDICES
from treemelt.measures.state_rates import STATE_RATES
from treemelt.reporting import advice_words, opening
from treemelt.reporting.language_words import language_note
from treemelt.reporting.panel import Panel
from treemelt.reporting.panels import (
    answers,
    curves,
    grammar,
    physics,
    samplers,
    texts,
    transitions,
)
from treemelt.reporting.panels.confidence import confidence
from treemelt.reporting.panels.indices import indices
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.templating import plotly_script, render_template

_WORDING = ("repetition", "distinct_2", "parser_confidence", "non_word_rate")
_DEGENERATION = ("loop_rate", "melt_rate")
_LIKELIHOOD = ("entropy", "perplexity")
_SYNTAX = (
    "sentence_length", "mean_graph_distance", "gsfm",
    "tree_depth", "mean_graph_distance_adjusted", "gsfm_adjusted",
)  # fmt: skip


_NATS = "Surprise is counted in nats: 2.3 is a chance of one in ten, and 4.6 of one in a hundred."


class Section(NamedTuple):
    name: str  # in the menu
    title: str
    introduction: str
    shared: list[Panel]  # every source in each
    own: list[list[Panel]]  # for each source
    folded: bool = False

    @property
    def panels(self) -> list[Panel]:
        return [*self.shared, *(panel for panels in self.own for panel in panels)]


def about(panels: list[Panel], views: list[SourceView]) -> list[Panel]:
    """The panels, told whose texts they show and which phase each stop of a slider is in."""
    subject = "; ".join(view.description for view in views)
    return [
        replace(panel, subject=subject, phases=[views[0].phase_at(at) for at in panel.stops])
        for panel in panels
    ]


def _texts(view: SourceView) -> list[Panel]:
    if view.swept and view.part.has_sampling_traces:
        return [texts.gallery(view), samplers.bifurcations(view.part)]
    return [texts.gallery(view)]


def _why(view: SourceView) -> list[Panel]:
    return [answers.states(view), *answers.recommendations(view)] if view.swept else []


def _told_from_human(view: SourceView) -> list[Panel]:
    return [] if view.findings.overview.origin == "human" else [answers.distinguishability(view)]


def _physics(view: SourceView) -> list[Panel]:
    if view.swept:
        return [transitions.transitions(view), transitions.by_length(view), *physics.physics(view)]
    return physics.physics(view) if len(view.part.grid) else []


def sections(views: list[SourceView]) -> list[Section]:
    swept = any(view.swept for view in views)
    traced = any("entropy" in view.part.measures for view in views)
    known = dict.fromkeys(name for s in views for name in (*s.part.measures, *s.part.declined))
    placed = (*_WORDING, *_LIKELIHOOD, *_SYNTAX, *curves.SENTIMENTS, *STATE_RATES.values())
    # An English run that never strays keeps this among the other measures.
    confusion = ("confusion_rate",) if any(language_note(view.part) for view in views) else ()
    placed += confusion
    rest = [name for name in known if name not in placed and name not in INDICES]

    graded = views[0].findings.advice.get("accuracy")
    if len(views) == 1 and swept and graded and isinstance(graded.answer, Recommendation):
        rest.remove("accuracy")  # its goal's panel has the curve

    def measured(names: Sequence[str]) -> list[Panel]:
        return [curves.measure_panel(name, views) for name in names]

    def each(panels: Callable[[SourceView], list[Panel]]) -> list[list[Panel]]:
        return [about(panels(view), [view]) for view in views]

    every = [
        Section("Samplers", "Which sampler", "", [], each(samplers.sampler_panels)),
        Section("Texts", "The texts", "", [], each(_texts)),
        Section(
            "Why",
            "Why these temperatures",
            "Each goal has its own curve. Shaded bands are 95% intervals, and the upright line is "
            "the temperature to use.",
            [],
            each(_why),
        ),
        Section(
            "Language",
            "Keeping to the language",
            "A text strays if a line is in another language than its prompt calls for, or a word "
            "is in another script. Code, names and quotations do not count.",
            measured(confusion),
            [],
        ),
        Section(
            "Wording",
            "What heat does to the wording" if swept else "The wording, beside human text",
            "Grey is human writing, cut into passages and measured in the same way.",
            [*measured(_WORDING if swept else _DEGENERATION + _WORDING), curves.sentiment(views)],
            each(_told_from_human),
            folded=swept,
        ),
        Section(
            "Grammar",
            "What heat does to the grammar" if swept else "The grammar, beside human text",
            "Every sentence is parsed into a tree. Long sentences have large trees "
            "whatever their grammar, so some measures come again with length allowed for.",
            [*measured(_SYNTAX), indices(views)],
            each(lambda s: [grammar.surface(s), texts.overlays(s), *grammar.structure(s)]),
            folded=swept,
        ),
        Section(
            "Confidence",
            "How sure the model is" if traced else "Confidence, word by word",
            _NATS if traced else "",
            measured(_LIKELIHOOD),
            each(lambda s: [physics.next_token(s), *confidence(s)]),
            folded=True,
        ),
        Section(
            "Physics",
            "The physics",
            "Text treated as matter: heat capacity, correlations, and whether melting is a true "
            "phase transition.",
            [],
            each(_physics),
            folded=True,
        ),
        Section("More", "Every other measure", "", measured(rest), [], folded=True),
    ]
    kept = (section for section in every if section.shared or any(section.own))
    return [section._replace(shared=about(section.shared, views)) for section in kept]


def render(
    views: list[SourceView], shown: list[Section], left_out: list[str], differences: Panel | None
) -> str:
    """`left_out` names the sources with no room. `differences` opens a report on two."""
    return str(
        render_template(
            "report.html",
            views=views,
            left_out=left_out,
            sections=shown,
            differences=differences,
            opening=opening,
            advice_words=advice_words,
            contrasts=lambda view: list(curves.contrasts(_WORDING + _SYNTAX[:3], view)),
            plotly=plotly_script(),
            version=version("treemelt"),
        )
    )
