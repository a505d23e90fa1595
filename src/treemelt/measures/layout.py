"""Which sentences of a text count towards its syntax, and what they are made of."""

import re

import numpy as np

from treemelt.measures.measure import Batch
from treemelt.trees.shapes import CLASS_NAMES, coarse_classes

PHRASES = ("S", "SBAR", "NP", "VP", "PP", "ADJP", "ADVP", "WHNP", "PRN", "QP", "FRAG", "SQ")
CENSUS = (*PHRASES, *CLASS_NAMES)
_FINISHED = re.compile(r"""[.!?…]["”'’)\]*_]*$""")


def layout(batch: Batch) -> dict[str, np.ndarray]:
    """Per sentence: its text's row, its position there, and whether it is whole.

    A sentence that `straddles` the prompt and a `fragment` cut at the token limit are not
    `counted`, unless one fills most of the text: a run-on is the result, not an accident.
    """
    sentences = batch.forest.sentences
    document, start, end = sentences["document"], sentences["start"], sentences["end"]
    cut = np.array([finish == "length" for finish in batch.finish], bool)[document]
    fragment = cut & (np.diff(document, append=-1) != 0)
    for index in np.flatnonzero(fragment):
        after = batch.texts[document[index]][end[index] :]
        fragment[index] = not (_FINISHED.search(sentences["text"][index][-20:]) or "\n\n" in after)
    straddles = (start < 0) & (end > 0)
    length = np.array([len(text) for text in batch.texts], int)[document]
    run_on = end - start.clip(min=0) > length / 2
    return {
        "row": document,
        "position": np.arange(len(document)) - np.searchsorted(document, document),
        "text": sentences["text"],
        "straddles": straddles,
        "fragment": fragment,
        "english": sentences["english"],
        "counted": sentences["english"] & (~(straddles | fragment) | run_on),
    }


def census(batch: Batch) -> dict[str, np.ndarray]:
    """Per text: each kind of phrase and word class, per 100 words of its counted sentences."""
    forest = batch.forest[layout(batch)["counted"]]
    names, leaves = forest.label.copy(), forest.size == 1
    names[leaves] = coarse_classes(names[leaves])
    text, count = np.repeat(forest.sentences["document"], forest.node_count()), len(batch.texts)
    words = np.bincount(text[leaves], minlength=count)
    scale = 100 / np.where(words > 0, words, np.nan)
    return {name: np.bincount(text[names == name], minlength=count) * scale for name in CENSUS}
