"""Real texts that stand for a phase or for a recommendation."""

import re
from dataclasses import dataclass

import pandas as pd

from treemelt.analysis.measured_run import Slice
from treemelt.measures.states import State

KEPT_CHARACTERS = 2000  # of a text, around its onset, and of the end of its prompt
# A hot model writes such words at random. Texts that have them are measured like any other, but
# are the last to be shown.
_OBSCENE = re.compile(
    r"fuck|porn|masturbat|ejaculat|orgasm|blowjob|dildo|genital|hentai|nigg[ae]|faggot|bitch"
    r"|\b(?:sex(?:y|ual\w*)?|penis\w*|vagina\w*|cocks?|cunts?|puss(?:y|ies)|anal|anus|cum|semen"
    r"|tits|boobs?|nipples?|rap(?:e[ds]?|ing|ists?)|slut\w*|whor(?:es?|ing)|incest\w*|erotic\w*"
    r"|nud(?:es?|ity)|shit\w*|asshole\w*|prostitut\w+|pedophil\w+)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Example:
    id: str
    x: float
    prompt: str | None
    continues: bool  # the text carries on from the prompt, rather than answering it
    text: str
    skipped: int  # characters of the whole text that come before `text`
    state: State
    onset: int | None  # where in `text` it goes wrong
    evidence: str
    correct: bool | None  # None where it was not graded
    strays: bool  # it has a line or a word in a wrong language


def obscene(texts: pd.Series) -> pd.Series:
    """Which texts have such a word near enough to their start to be shown."""
    return texts.map(lambda text: bool(_OBSCENE.search(text, 0, KEPT_CHARACTERS))).astype(bool)


def typical_texts(part: Slice, chosen: pd.Series, count: int) -> list[Example]:
    """Distinct texts among those chosen, nearest their median in repetition and in length.

    Texts of different prompts come first, and obscene ones last.
    """
    texts = part.texts[chosen & part.written].drop_duplicates("text")
    traits = texts.reindex(columns=["repetition"]).assign(length=texts["text"].str.len())
    oddness = (traits.rank(pct=True) - 0.5).abs().sum(axis=1) + obscene(texts["text"])
    texts = texts.loc[oddness.sort_values(kind="stable").index]
    texts = texts.loc[texts.duplicated("prompt").sort_values(kind="stable").index[:count]]
    return [_example(row, float(part.x[label])) for label, row in texts.iterrows()]


def _example(row: pd.Series, x: float) -> Example:
    onset = None if pd.isna(row["onset"]) else int(row["onset"])
    skipped = max((onset or 0) - KEPT_CHARACTERS // 2, 0)
    return Example(
        id=row["id"],
        x=x,
        prompt=row["prompt"][-KEPT_CHARACTERS:] if isinstance(row["prompt"], str) else None,
        continues=bool(row["continues"]),
        text=row["text"][skipped : skipped + KEPT_CHARACTERS],
        skipped=skipped,
        state=row["state"],
        onset=None if onset is None else onset - skipped,
        evidence=row["evidence"],
        correct=grade_of(row),
        strays=bool(row.get("confusion_rate") == 1),
    )


def grade_of(row: pd.Series) -> bool | None:
    return None if pd.isna(row.get("correct")) else bool(row["correct"])
