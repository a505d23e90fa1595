"""One panel for all the standard indices, led by what gives each source away."""

from dataclasses import replace

import pandas as pd

from treemelt.analysis.languages import why_no_sentences
from treemelt.analysis.syntax.conventions import parsers_of
from treemelt.analysis.syntax.giveaways import Classifiers, Feature, Giveaways
from treemelt.analysis.syntax.typical import Example
from treemelt.analysis.unavailable import Unavailable
from treemelt.measures.indices import INDICES
from treemelt.reporting import figures
from treemelt.reporting.glossary import terms
from treemelt.reporting.panel import Exhibit, Panel, View
from treemelt.reporting.panels.curves import measure_panel
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.templating import render_template
from treemelt.reporting.wording import count, listed, ranged, rounded
from treemelt.trees.forest import PENN

TITLE = "Standard indices, and what gives a source away"
_RANKED, _ILLUSTRATED, _NAMED = 12, 6, 3


def _name(index: str) -> str:
    return terms(index).what


def _two_places(value: float) -> str:
    return f"{value:.2f}"


def _exhibit(groups: dict[str, list[Example]]) -> Exhibit:
    rows = [
        {"shows": what, "source": one.source, "sentence": one.sentence, "marked": one.marked}
        for what, own in groups.items()
        for one in own
    ]
    return Exhibit(pd.DataFrame(rows), render_template("examples.html", groups=groups))


def _ranking(found: Giveaways) -> View:
    rows = [
        {"name": _name(one.name).removesuffix(" rate"), "grey": not one.clear}
        | one.effect._asdict()
        for one in found.features[:_RANKED]
    ]
    chart = figures.dots(rows, f"Cohen's d against {found.against}", from_zero=True)
    finding, quoted = f"No index clearly sets {found.source} apart from {found.against}.", {}
    if clear := [one for one in found.features if one.clear][:_NAMED]:
        gaps = [f"{_name(f.name)} ({rounded(f.own)} against {rounded(f.other)})" for f in clear]
        finding = f"What sets {found.source} apart from {found.against}: {listed(gaps)}."
        for one in clear:
            quoted[f"{one.name} of {found.source}"] = one.own
            quoted[f"{one.name} of {found.against}"] = one.other
    return View(finding, chart, f"{found.source}: the largest differences", quoted)


def _heading(feature: Feature, found: Giveaways) -> str:
    """Examples are always high in the index, even where they come from the side that has less."""
    sides = found.source, found.against
    higher, lower = sides if feature.own > feature.other else sides[::-1]
    return (
        f"Sentences from {feature.examples[0].source} that are high in {_name(feature.name)}. "
        f"The mean is higher for {higher} than for {lower}"
        f"{'' if feature.clear else ', but not clearly'}."
    )


def _examples(found: Giveaways) -> View:
    groups = {
        _heading(one, found): one.examples
        for one in [one for one in found.features if one.examples][:_ILLUSTRATED]
    }
    finding = f"Sentences that are rich in what {found.source} and {found.against} differ in most."
    return View(finding, _exhibit(groups), f"{found.source}: examples")


def _subtrees(found: Giveaways, classifiers: Classifiers) -> View:
    finding = (
        f"On held-out prompts, a graph convolution tells {found.source} from {found.against} with "
        f"AUROC {ranged(classifiers.network, _two_places)}, and a linear classifier on the "
        f"indices with {ranged(classifiers.linear, _two_places)}."
    )
    groups = {
        f"Typical of {one.example.source}: {one.rule}": [one.example]
        for one in (*classifiers.own_subtrees, *classifiers.other_subtrees)
    }
    quoted = {"network": classifiers.network, "linear": classifiers.linear}
    return View(finding, _exhibit(groups), f"{found.source}: typical subtrees", quoted)


def _method(found: Giveaways | Unavailable) -> str:
    if isinstance(found, Unavailable):
        return f"The indices are not ranked. {found.reason}"
    method = (
        f"The first ranking compares {count(found.own_texts, 'text')} with {found.other_texts:,}, "
        f"and leaves out {found.left_out:,} that failed, degenerated, were hotter than T = 1, were "
        "copies or had no whole sentence. A hollow dot is no clear difference, by the test "
        "of `treemelt compare` on the texts that remain. A difference of subject or genre shows "
        "here too. "
    )
    if isinstance(found.classifiers, Unavailable):
        return method + found.classifiers.reason
    return method + (
        f"The classifiers saw {count(found.classifiers.texts, 'text')}; a coin toss has AUROC 0.5. "
        "The network sees labels and no words."
    )


def indices(views: list[SourceView]) -> Panel:
    machines_first = sorted(views, key=lambda view: view.findings.overview.origin == "human")
    results = [view.findings.details.giveaways for view in machines_first]
    compared, shown = [found for found in results if isinstance(found, Giveaways)], []
    for found in compared:
        shown.append(_ranking(found))
        if any(one.examples for one in found.features):
            shown.append(_examples(found))
        if isinstance(found.classifiers, Classifiers):
            shown.append(_subtrees(found, found.classifiers))
    for name in INDICES:
        for view in measure_panel(name, views).views:
            shown.append(replace(view, label=_name(name)))
    if not shown:
        return Panel(TITLE, reason=why_no_sentences(views[0].part))
    which = (
        "Lu's indices of complexity, Yngve and Frazier depth, MTLD and Biber's features, whose "
        "rates are per 1,000 words"
    )
    if not any(PENN in parsers_of(view.part) for view in views):
        which = "Only the indices that need no constituency tree of English"
    method = f"{which}; 95% intervals. {_method((compared or results)[0])}"
    return Panel(TITLE, shown, method, width="full", name="indices")
