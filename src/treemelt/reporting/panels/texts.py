"""Texts and trees under temperature sliders."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from treemelt.analysis.evidence import spaced
from treemelt.reporting.panel import Panel, View, nearest, number, slider
from treemelt.reporting.shading import Shaded
from treemelt.reporting.subject import Subject
from treemelt.reporting.templating import fill
from treemelt.trees.difference import Difference
from treemelt.trees.forest import Forest
from treemelt.trees.tree import Tree

_READABLE = 170  # characters of brackets: about ten words
OVERLAY_NODES = 16_000  # drawn in one report, over all pairs, which bounds its size


def _tree(text: dict[str, Any]) -> Tree:
    return Forest.from_brackets(text["brackets"])[0]


def text_card(text: dict[str, Any], tree: Tree | None) -> Markup:
    shaded = Shaded(text["text"], text.get("offsets", ()), text.get("surprisal", ()))
    return fill("text.html", text=text, shaded=shaded.html(), tree=tree and Markup(tree.svg()))


def overlay(difference: Difference, names: tuple[str, str], sentences: tuple[str, str]) -> Markup:
    return fill(
        "overlay.html",
        difference=difference,
        drawing=Markup(difference.svg()),
        names=names,
        sentences=sentences,
    )


def gallery(subject: Subject, share: float) -> Panel:
    """`share` is this subject's part of the page's size."""
    title, views = "Read it at each temperature", {}
    if not subject.gallery or not subject.gallery[0]["texts"]:
        return Panel(title, "Every request failed, so there is no text. Run the command again.")
    for cell in subject.gallery:
        texts = cell["texts"][: 3 if share > 0.3 else 1]
        cards = (text_card(text, _tree(text) if "brackets" in text else None) for text in texts)
        views[cell["temperature"]] = View(
            html=Markup('<div class="cards">{}</div>').format(Markup().join(cards))
        )
    rows = pd.DataFrame(
        [{"temperature": c["temperature"]} | text for c in subject.gallery for text in c["texts"]]
    )
    data = rows.reindex(columns=["temperature", "prompt", "text", "brackets", "confidence"])
    confidence = data.groupby("temperature")["confidence"].mean().dropna()
    fields: dict[str, Any] = {
        "data": data,
        "wide": True,
        "method": f"{len(data)} of {subject.findings['texts']:,} texts, chosen at random. "
        "Each tree is one sentence of its text.",
    }
    if "surprisal" in rows:
        fields["method"] += (
            " Darker, more heavily underlined tokens surprised the model more at T = 1."
        )
    if len(confidence) < 2:
        return Panel(
            title,
            f"{len(data)} of the texts, with a tree from each.",
            list(views.values())[:1],
            **fields,
        )
    finding = (
        f"In the trees shown, the parser's confidence goes from {number(confidence.iloc[0])} at "
        f"T = {confidence.index[0]:g} to {number(confidence.iloc[-1])} at T = "
        f"{confidence.index[-1]:g}."
    )
    return slider(title, finding, views, subject.answer["temperature"], **fields)


def overlays(subject: Subject, share: float) -> Panel:
    title = "Two trees, one over the other"
    chosen = {
        cell["temperature"]: min(found, key=lambda text: abs(len(text["brackets"]) - _READABLE))
        for cell in subject.gallery
        if (found := [text for text in cell["texts"] if "brackets" in text])
    }
    if len(chosen) < 2:
        return Panel(title, "This needs sentences at two temperatures or more. Add temperatures.")
    trees = {at: _tree(text) for at, text in chosen.items()}
    affordable = (
        OVERLAY_NODES * share / np.mean([tree.node_count() for tree in trees.values()])
    ) ** 0.5
    stops = spaced(np.array(list(chosen)), max(int(affordable), 2)).tolist()
    views, rows = [], []
    for (i, a), (j, b) in combinations_with_replacement(enumerate(stops), 2):
        difference = Difference.between(trees[a], trees[b])
        sentences = chosen[a]["sentence"], chosen[b]["sentence"]
        views.append(
            View(html=overlay(difference, (f"T = {a:g}", f"T = {b:g}"), sentences), key=f"{i}-{j}")
        )
        rows.append((a, b, difference.distance, difference.normalised, *sentences))
    data = pd.DataFrame(
        rows,
        columns=["first", "second", "distance", "normalised", "first_sentence", "second_sentence"],
    )
    far = data.loc[data["distance"].idxmax()]
    return Panel(
        title,
        f"Of these sentences, those at T = {far['first']:g} and {far['second']:g} are furthest "
        f"apart: {far['distance']} edits.",
        views,
        "The fewest deletions, insertions and changes of label that turn one tree into the "
        "other, words left out. One sentence per temperature.",
        data,
        "pair",
        stops,
        (nearest(stops, 0.5), nearest(stops, 1.0)),
        wide=True,
    )
