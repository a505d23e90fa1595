"""Words into the subword pieces that the parser's encoder reads."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from tokenizers import Tokenizer

# A URL or a run of noise would otherwise cost more than the rest of its sentence.
MAX_PIECES = 6
LOWER, CAPITALISED, UPPER, INSIDE_WORD = SHAPES = range(4)

_TYPOGRAPHY = str.maketrans({"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "…": "..."})
_PENN_SPELLINGS = {
    "``": '"', "''": '"', "`": "'", "—": "--",
    "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}",
}  # fmt: skip


class PieceEncoder:
    """Encodes each word on its own, so that a word's pieces can be cached."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a text is a word
        self._tokenizer = tokenizer
        self._start, self._end = tokenizer.encode("").ids
        self._word = lru_cache(maxsize=1 << 16)(self._encode_word)

    def _encode_word(self, word: str) -> tuple[list[int], list[int]]:
        plain = _PENN_SPELLINGS.get(word, word).translate(_TYPOGRAPHY).replace("\\/", "/")
        # The leading space marks the start of a word for byte-level vocabularies.
        ids = self._tokenizer.encode(" " + plain[:60], add_special_tokens=False).ids
        if not ids:
            return self._encode_word("*")
        if len(ids) > MAX_PIECES:
            ids = ids[: MAX_PIECES - 2] + ids[-2:]
        # The vocabulary is uncased, so case comes in as a shape.
        shape = UPPER if word.isupper() else CAPITALISED if word[0].isupper() else LOWER
        return ids, [shape] + [INSIDE_WORD] * (len(ids) - 1)

    def __call__(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        """Piece `ids` and `shapes` (pieces,); each word's `first` and `last` piece (words + 2,).

        The start and end markers count as the first and last word.
        """
        ids, shapes, bounds = [self._start], [LOWER], [0, 1]
        for word in words:
            word_ids, word_shapes = self._word(word)
            ids += word_ids
            shapes += word_shapes
            bounds.append(len(ids))
        edges = np.array([*bounds, len(ids) + 1], dtype=np.int64)
        return {
            "ids": np.array([*ids, self._end], dtype=np.int64),
            "shapes": np.array([*shapes, LOWER], dtype=np.int64),
            "first": edges[:-1],
            "last": edges[1:] - 1,
        }
