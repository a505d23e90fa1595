"""The texts and trees that a report shows at each temperature."""

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Detail, Finding, spaced

TEXTS, CHARACTERS, TREE_WORDS = 3, 520, 60
_LINES = 14
_KEPT = 2000  # characters, at the end of a prompt or a looping text
_LETTERS = 0.7  # of the characters of prose; formulas and markup have fewer
_READABLE_WORDS = 10  # of the sentence that is drawn, ideally


def gallery(detail: Detail) -> list[Finding]:
    """The same prompts at every temperature, as far as they were sampled there."""
    texts = detail.texts.reset_index(drop=True)
    texts["coverage"] = -texts.groupby("prompt", dropna=False)["temperature"].transform("nunique")
    texts["turn"] = texts.groupby(["prompt", "temperature"], dropna=False).cumcount()
    ordered = texts.sort_values(["turn", "coverage", "prompt"])
    grid = spaced(np.unique(texts["temperature"].dropna()))
    cells = [(at, ordered[ordered["temperature"] == at]) for at in grid] or [(None, ordered)]
    return [
        {
            "temperature": at,
            "texts": [_shown(detail, row) for row in own.drop_duplicates("text").index[:TEXTS]],
            "loops": _loops(own),
        }
        for at, own in cells
    ]


def _loops(texts: pd.DataFrame) -> list[Finding]:
    """A few looping texts, each of another prompt while there are any, to stand for that phase."""
    looping = texts[texts["loop_rate"] == 1].drop_duplicates("text")
    chosen = looping.iloc[
        np.argsort(looping.duplicated("prompt").to_numpy(), kind="stable")[:TEXTS]
    ]
    rows = chosen[["temperature", "prompt", "text", "continues"]].to_dict("records")
    return [
        {
            str(key): value[-_KEPT:] if isinstance(value, str) else value
            for key, value in row.items()
        }
        for row in rows
    ]


def _shown(detail: Detail, row: int) -> Finding:
    sample, trace, forest = detail.texts.iloc[row], detail.traces[row], detail.forest
    text = "\n".join(sample["text"].split("\n", _LINES)[:_LINES])
    if len(text) > CHARACTERS:  # end on a whole word, in a language that has spaces
        text = text[: max(text.rfind(" ", 0, CHARACTERS), CHARACTERS - 30)]
    found: Finding = {
        "prompt": sample["prompt"][-_KEPT:] if isinstance(sample["prompt"], str) else None,
        "continues": bool(sample["continues"]),
        "text": text,
        "shortened": len(text) < len(sample["text"]),
    }
    if trace:
        inside = (trace.offsets >= 0) & (trace.offsets < len(text))
        found |= {
            "offsets": trace.offsets[inside],
            "surprisal": -trace.logprob[inside].astype(float).round(1),
        }
    words = np.diff(forest.word_offsets)
    own = np.flatnonzero(
        (forest.sentences["document"] == row)
        & forest.sentences["english"]
        & (words <= 4 * TREE_WORDS)
    )
    if len(own):
        prose = [np.mean([c.isalpha() for c in forest.sentences["text"][index]]) for index in own]
        misfit = (
            abs(np.log(words[own] / _READABLE_WORDS))
            + 2 * (np.array(prose) < _LETTERS)
            + 3 * (forest.sentences["end"][own] > len(text))
            + 10 * ~detail.counted[own]
            + 20 * (words[own] > TREE_WORDS)
        )
        tree = forest[int(own[misfit.argmin()])]
        found |= {"sentence": tree.text, "brackets": tree.brackets(), "confidence": tree.confidence}
    return found
