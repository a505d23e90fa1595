"""The texts and trees that a report shows at each temperature."""

import numpy as np

from treemelt.analysis.evidence import Detail, Finding, spaced

TEXTS, CHARACTERS, TREE_WORDS = 3, 1500, 60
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
        }
        for at, own in cells
    ]


def _shown(detail: Detail, row: int) -> Finding:
    sample, trace, forest = detail.texts.iloc[row], detail.traces[row], detail.forest
    found = {
        "prompt": sample["prompt"][-CHARACTERS:] if isinstance(sample["prompt"], str) else None,
        "continues": bool(sample["continues"]),
        "text": sample["text"][:CHARACTERS],
        "shortened": len(sample["text"]) > CHARACTERS,
    }
    if trace:
        inside = (trace.offsets >= 0) & (trace.offsets < CHARACTERS)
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
        misfit = (
            abs(np.log(words[own] / _READABLE_WORDS))
            + 10 * ~detail.counted[own]
            + 20 * (words[own] > TREE_WORDS)
        )
        tree = forest[int(own[misfit.argmin()])]
        found |= {"sentence": tree.text, "brackets": tree.brackets(), "confidence": tree.confidence}
    return found
