"""Texts and trees under temperature sliders."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from treemelt.analysis.evidence import spaced
from treemelt.reporting import shading
from treemelt.reporting.panel import Panel, View, nearest, slider
from treemelt.reporting.subject import Subject
from treemelt.reporting.templating import fill
from treemelt.reporting.wording import count, listed, percent, sentence
from treemelt.trees import drawing
from treemelt.trees.difference import Difference
from treemelt.trees.forest import Forest
from treemelt.trees.tree import Tree

_READABLE = 170  # characters of brackets: about ten words
OVERLAY_NODES = 16_000  # drawn in one report, over all pairs, which bounds its size
WHOLE_TREE, PART_TREE = 32, 26  # words: the most drawn under a text, and of a longer sentence
LABELS = (
    "In the trees, S is a clause, NP a noun phrase, VP a verb phrase and PP a prepositional "
    "phrase; the last label is the word's part of speech."
)


def _tree(text: dict[str, Any]) -> Tree:
    return Forest.from_brackets(text["brackets"])[0]


def text_card(text: dict[str, Any], tree: Tree | None) -> Markup:
    shaded = shading.Shaded(text["text"], text.get("offsets", ()), text.get("surprisal", ()))
    words = len(tree.words) if tree else 0
    drawn = words if words <= WHOLE_TREE else PART_TREE
    return fill(
        "text.html",
        text=text,
        shaded=shaded.html(),
        tree=tree and Markup(drawing.sideways(tree, drawn)),
        more=words - drawn,
    )


def overlay(difference: Difference, names: tuple[str, str]) -> Markup:
    return fill(
        "overlay.html",
        difference=difference,
        drawing=Markup(difference.svg(names)),
        names=names,
    )


def _gallery_finding(rows: pd.DataFrame) -> str:
    if rows["surprisal"].notna().any():
        rows = rows.explode("surprisal").dropna(subset="surprisal")
        what = "the share of these tokens that had under a 1% chance"
        values, claim = rows["surprisal"] > shading.STEPS[1], (1, "Heat lets in unlikely words")
    else:
        what = "the parser's confidence in these trees"
        values, claim = rows["confidence"], (-1, "Heat loosens the grammar")
    means = values.groupby(rows["temperature"], dropna=False).mean().dropna()
    if means.empty:
        return "These texts have no English sentence to draw."
    ends = means.iloc[sorted({0, len(means) - 1})].items()
    each = (percent(value) + (f" at T = {at:g}" if pd.notna(at) else "") for at, value in ends)
    plain_to_see = claim[0] * (means.iloc[-1] - means.iloc[0]) > 0.2
    return sentence(f"{claim[1]}: " * bool(plain_to_see) + f"{what} is {listed(each)}")


def gallery(subject: Subject) -> Panel:
    title, views, shown = (
        "Read it at each temperature" if subject.swept else "Texts and their trees",
        {},
        [],
    )
    if not subject.gallery or not subject.gallery[0]["texts"]:
        return Panel(title, "Every request failed, so there is no text. Run the command again.")
    for cell in subject.gallery:
        texts = cell["texts"]
        cards = (text_card(text, _tree(text) if "brackets" in text else None) for text in texts)
        html = Markup('<div class="cards">{}</div>').format(Markup().join(cards))
        views[cell["temperature"]] = View(html=html)
        shown += [{"temperature": cell["temperature"]} | text for text in texts]
    columns = ["temperature", "prompt", "text", "brackets", "confidence", "surprisal"]
    rows = pd.DataFrame(shown).reindex(columns=columns)
    return slider(
        title,
        _gallery_finding(rows),
        views,
        subject.recommended,
        method=f"{len(rows)} of {count(subject.findings['texts'], 'text')}, not picked for what "
        f"they say, each with the tree of one of its sentences. {LABELS}",
        data=rows.drop(columns="surprisal"),
        width="full",
        key=fill("shading.html") if rows["surprisal"].notna().any() else Markup(),
    )


def overlays(subject: Subject, share: float) -> Panel:
    """`share` is this subject's part of the page's size."""
    title = "Two trees, one over the other"
    chosen = {
        cell["temperature"]: min(found, key=lambda text: abs(len(text["brackets"]) - _READABLE))
        for cell in subject.gallery
        if (found := [text for text in cell["texts"] if "brackets" in text])
    }
    if len(chosen) < 2:
        return Panel(
            title, "This needs whole sentences at two temperatures or more. Add temperatures."
        )
    trees = {at: _tree(text) for at, text in chosen.items()}
    affordable = (
        OVERLAY_NODES * share / np.mean([tree.node_count() for tree in trees.values()])
    ) ** 0.5
    stops = spaced(np.array(list(chosen)), max(int(affordable), 2)).tolist()
    views, rows = [], []
    for (i, a), (j, b) in combinations_with_replacement(enumerate(stops), 2):
        difference = Difference.between(trees[a], trees[b])
        sentences = chosen[a]["sentence"], chosen[b]["sentence"]
        views.append(View(html=overlay(difference, (f"T = {a:g}", f"T = {b:g}")), key=f"{i}-{j}"))
        rows.append((a, b, difference.distance, difference.normalised, *sentences))
    data = pd.DataFrame(
        rows,
        columns=["first", "second", "distance", "normalised", "first_sentence", "second_sentence"],
    )
    far, start = data.loc[data["distance"].idxmax()], nearest(stops[:-1], 0.5)
    return Panel(
        title,
        f"Of these {len(stops)} sentences, those at T = {far['first']:g} and T = {far['second']:g} "
        f"are furthest apart, by {count(far['distance'], 'edit')}.",
        views,
        "One sentence for each temperature. An edit adds, removes or relabels a node; the words "
        "themselves do not count.",
        data,
        "pair",
        stops,
        (start, max(nearest(stops, 1.0), start + 1)),
        width="half",
    )
