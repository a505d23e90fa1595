"""Which sentences of a text count towards its syntax."""

import re

import numpy as np

from treemelt.measures.measure import Batch

VERSION = 2  # Raise this when the rules change: stored roles and rates are keyed by it.
_FINISHED = re.compile(r"""[.!?…。！？؟।]["”“'’»«)）」』\]*_]*$""")


def sentence_roles(batch: Batch) -> dict[str, np.ndarray]:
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
        "parser": sentences["parser"],
        "counted": batch.forest.readable & (~(straddles | fragment) | run_on),
    }
