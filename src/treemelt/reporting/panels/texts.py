"""Texts and trees under temperature sliders."""

from collections import Counter
from dataclasses import replace
from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
from markupsafe import Markup

from treemelt.analysis.gallery import Card, DrawnSentence, Shelf
from treemelt.analysis.languages import why_no_sentences
from treemelt.analysis.syntax.surface import TOO_FEW
from treemelt.reporting import shading
from treemelt.reporting.opening import visible_blanks
from treemelt.reporting.panel import Exhibit, Panel, View, nearest, slider
from treemelt.reporting.source_view import SourceView
from treemelt.reporting.templating import render_template
from treemelt.reporting.wording import count, listed, percent, sentence
from treemelt.trees import drawing
from treemelt.trees.difference import Difference
from treemelt.trees.tree import Tree

_READABLE = 170  # characters of brackets: about ten words
WHOLE_TREE, PART_TREE = 32, 26  # words: the most drawn under a text, and of a longer sentence
_GALLERY_COLUMNS = ["prompt", "text", "state", "strays", "correct", "brackets", "confidence"]
LABELS = (
    "In the trees, S is a clause, NP a noun phrase, VP a verb phrase and PP a prepositional "
    "phrase; the last label is the word's part of speech."
)
RELATIONS = "In a dependency tree, each word hangs from its head, and its label is their relation."


def _key(cards: list[Card]) -> str:
    """What the labels mean, for each kind of tree that is drawn."""
    kinds = {bool(card.sentence.dependencies) for card in cards if card.sentence}
    return " ".join(RELATIONS if is_dependency else LABELS for is_dependency in sorted(kinds))


def text_card(card: Card, tree: Tree | None) -> Markup:
    text = visible_blanks(card.text) if card.state == "looping" else card.text
    shaded = shading.Shaded(text, (), ())
    if card.offsets is not None and card.surprisal is not None:
        shaded = shading.Shaded(text, card.offsets.tolist(), card.surprisal.tolist())
    words = len(tree.words) if tree else 0
    drawn = words if words <= WHOLE_TREE else PART_TREE
    return render_template(
        "text.html",
        card=card,
        shaded=shaded.html(),
        tree=tree and Markup(drawing.sideways(tree, drawn)),
        more=words - drawn,
    )


def overlay(difference: Difference, names: tuple[str, str]) -> Markup:
    return render_template(
        "overlay.html",
        difference=difference,
        drawing=Markup(difference.svg(names)),
        names=names,
    )


def _shelf(shelf: Shelf) -> View:
    cards = [text_card(c, c.sentence.tree() if c.sentence else None) for c in shelf.cards]
    rows = pd.DataFrame(
        (vars(card.sentence) if card.sentence else {}) | vars(card) for card in shelf.cards
    ).reindex(columns=_GALLERY_COLUMNS)
    exhibit = Exhibit(rows, Markup('<div class="cards">{}</div>').format(Markup().join(cards)))
    where = "" if np.isnan(shelf.x) else f"at T = {shelf.x:g}, "
    states = Counter(card.state for card in shelf.cards)
    quoted: dict[str, float] = {f"{state} texts": number for state, number in states.items()}
    are = listed(f"{n} {'is' if n == 1 else 'are'} {state}" for state, n in states.items())
    finding = f"{where}of the texts shown, {are}"
    if len(states) == 1:
        finding = f"{where}every text shown is {shelf.cards[0].state}"
    if strays := sum(card.strays for card in shelf.cards):
        quoted["texts that stray"] = strays
        finding += f", but {strays} {'strays' if strays == 1 else 'stray'} into another language"
    surprisal = np.concatenate([[], *(c.surprisal for c in shelf.cards if c.surprisal is not None)])
    if len(surprisal):
        quoted["share of unlikely tokens"] = share = float(np.mean(surprisal >= shading.STEPS[1]))
        finding += f", and {percent(share)} of the tokens had a chance under one in a hundred"
    return View(sentence(finding), exhibit, quoted=quoted)


def gallery(view: SourceView) -> Panel:
    title = "Read it at each temperature" if view.swept else "Texts and their trees"
    if not (shelves := [shelf for shelf in view.findings.details.gallery if shelf.cards]):
        return Panel(
            title, reason="Every request failed, so there is no text. Run the command again."
        )
    cards = [card for shelf in shelves for card in shelf.cards]
    shaded = any(card.surprisal is not None for card in cards)
    return slider(
        title,
        {shelf.x: _shelf(shelf) for shelf in shelves},
        view.recommended,
        method=f"{len(cards)} of {count(view.findings.overview.texts, 'text')}, each with the tree "
        "of one of its sentences. They are not picked for what they say, except that obscene ones "
        f"come last. {_key(cards)}".rstrip(),
        name="texts",
        width="full",
        key=render_template("shading.html") if shaded else Markup(),
    )


def _readable_first(shelf: Shelf) -> list[tuple[DrawnSentence, Tree]]:
    distinct = {card.sentence.text: card.sentence for card in shelf.cards if card.sentence}
    ranked = sorted(distinct.values(), key=lambda one: abs(len(one.brackets) - _READABLE))
    return [(one, one.tree()) for one in ranked[:2]]


def _overlay_view(a: float, b: float, drawable: list[tuple[DrawnSentence, Tree]]) -> View:
    """`drawable` has a sentence from each temperature, as far as they have any."""
    names = (f"T = {a:g}", f"T = {b:g}") if a != b else (f"one at T = {a:g}", "another")
    label, row = " and ".join(names), {"first": a, "second": b}
    if len(drawable) < 2 or drawable[0][1].is_dependency != drawable[1][1].is_dependency:
        finding = f"The texts shown have no two sentences to compare for {label}."
        return View(finding, Exhibit(pd.DataFrame([row]), Markup()), label)
    (first, tree), (second, other) = drawable
    difference = Difference.between(tree, other)
    distances = {"distance": difference.distance, "normalised": difference.normalised}
    sentences = {"first_sentence": first.text, "second_sentence": second.text}
    table = pd.DataFrame([row | distances | sentences])
    which = f"Two sentences from T = {a:g}"
    if a != b:
        which = f"A sentence from T = {a:g} and one from T = {b:g}"
    finding = f"{which} are {count(difference.distance, 'edit')} apart."
    return View(finding, Exhibit(table, overlay(difference, names)), label)


def overlays(view: SourceView) -> Panel:
    """A view for every cell of the surface, which has the same temperatures as the gallery."""
    title = "Two trees, one over the other"
    own = {shelf.x: _readable_first(shelf) for shelf in view.findings.details.gallery}
    if sum(map(bool, own.values())) < 2:
        return Panel(title, reason=why_no_sentences(view.part, TOO_FEW))
    stops, views = list(own), []
    for (i, a), (j, b) in combinations_with_replacement(enumerate(stops), 2):
        drawable = own[a]
        if i != j:
            # One sentence is often written at both temperatures, and would show no difference.
            pairs = sorted(product(own[a], own[b]), key=lambda p: p[0][0].text == p[1][0].text)
            pairs = [pair for pair in pairs if pair[0][1].is_dependency == pair[1][1].is_dependency]
            drawable = list(pairs[0]) if pairs else []
        views.append(replace(_overlay_view(a, b, drawable), key=f"{i}-{j}"))
    cold = nearest(stops[:-1], 0.5)
    method = "An edit adds, removes or relabels a node; the words themselves do not count."
    if any(tree.is_dependency for drawable in own.values() for _, tree in drawable):
        method += " In a dependency tree, each word is listed before those that depend on it."
    return Panel(
        title,
        views,
        method,
        name="overlay",
        control="pair",
        stops=stops,
        start=(cold, max(nearest(stops, 1.0), cold + 1)),
        width="half",
    )
