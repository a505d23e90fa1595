"""The texts and trees that a report shows at each point of the axis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.analysis.examples import KEPT_CHARACTERS, grade_of, obscene
from treemelt.analysis.measured_run import Subsample
from treemelt.measures.states import State
from treemelt.trees.dependencies import Word
from treemelt.trees.forest import Forest
from treemelt.trees.tree import Tree

TEXTS, CHARACTERS, TREE_WORDS = 3, 520, 60
_LINES = 14
_ENDING = 120  # characters at the end of a long graded reply, where its answer usually is
_LETTERS = 0.7  # of the characters of prose; formulas and markup have fewer
_READABLE_WORDS = 10  # of the sentence that is drawn, ideally


@dataclass(frozen=True)
class DrawnSentence:
    text: str
    brackets: str
    confidence: float
    dependencies: list[Word]  # of a dependency tree, which brackets do not hold whole

    @classmethod
    def of(cls, tree: Tree) -> "DrawnSentence":
        columns = (tree.word_column(name).tolist() for name in Word._fields)
        words = list(map(Word, *columns)) if tree.is_dependency else []
        return cls(tree.text, tree.brackets(), tree.confidence, words)

    def tree(self) -> Tree:
        if self.dependencies:
            return Forest.from_dependencies([self.dependencies], {"text": [self.text]})[0]
        return Forest.from_brackets(self.brackets)[0]


@dataclass(frozen=True)
class Card:
    """The start of a text, with what is known of it."""

    text: str
    prompt: str | None = None
    continues: bool = False
    shortened: bool = False
    ending: str | None = None  # of a graded reply that was shortened
    state: State | None = None
    strays: bool = False  # it has a line or a word in a wrong language
    correct: bool | None = None
    offsets: np.ndarray | None = None  # where each token starts
    surprisal: np.ndarray | None = None  # of each token, in nats at T = 1
    sentence: DrawnSentence | None = None


@dataclass(frozen=True)
class Shelf:
    x: float
    cards: list[Card]


def gallery(subsample: Subsample) -> list[Shelf]:
    """The same prompts at every point, as far as they were sampled there."""
    part = subsample.part
    order = pd.DataFrame({"replicate": part.design.replicate, "prompt": part.design.prompt})
    order["absences"] = -pd.Series(part.design.point).groupby(order["prompt"]).transform("nunique")
    order["text"] = part.texts["text"].to_numpy()
    shelves = []
    for x, rows in part.shown_points().items():
        ranked = order.iloc[rows].sort_values(["replicate", "absences", "prompt"])
        candidates = ranked["text"].drop_duplicates().iloc[: 10 * TEXTS]
        chosen = obscene(candidates).sort_values(kind="stable").index[:TEXTS]
        shelves.append(Shelf(x, [_card(subsample, row) for row in chosen]))
    return shelves


def _card(subsample: Subsample, row: int) -> Card:
    sample, trace = subsample.part.texts.iloc[row], subsample.traces[row]
    text = "\n".join(sample["text"].split("\n", _LINES)[:_LINES])
    if len(text) > CHARACTERS:  # end on a whole word, in a language that has spaces
        text = text[: max(text.rfind(" ", 0, CHARACTERS), CHARACTERS - 30)]
    rest, correct = sample["text"][len(text) :], grade_of(sample)
    offsets = surprisal = None
    if trace:
        inside = (trace.offsets >= 0) & (trace.offsets < len(text))
        offsets, surprisal = trace.offsets[inside], -trace.logprob[inside].astype(float).round(1)
    return Card(
        text=text,
        prompt=sample["prompt"][-KEPT_CHARACTERS:] if isinstance(sample["prompt"], str) else None,
        continues=bool(sample["continues"]),
        shortened=bool(rest),
        ending=rest[-_ENDING:] if rest and correct is not None else None,
        state=sample["state"],
        strays=bool(sample.get("confusion_rate") == 1),
        correct=correct,
        offsets=offsets,
        surprisal=surprisal,
        sentence=_sentence_to_draw(subsample, row, len(text)),
    )


def _sentence_to_draw(subsample: Subsample, row: int, shown: int) -> DrawnSentence | None:
    """Ideally a whole sentence of prose, of about ten words, from the part that is `shown`."""
    forest = subsample.forest
    words = np.diff(forest.word_offsets)
    own = np.flatnonzero(
        (forest.sentences["document"] == row) & forest.readable & (words <= 4 * TREE_WORDS)
    )
    if not len(own):
        return None
    letters = [np.mean([c.isalpha() for c in forest.sentences["text"][index]]) for index in own]
    penalty = (
        abs(np.log(words[own] / _READABLE_WORDS))
        + 2 * (np.array(letters) < _LETTERS)
        + 3 * (forest.sentences["end"][own] > shown)
        + 10 * ~subsample.counted[own]
        + 20 * (words[own] > TREE_WORDS)
    )
    return DrawnSentence.of(forest[int(own[penalty.argmin()])])
