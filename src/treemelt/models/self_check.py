"""Checks, as a model loads, that the fast paths give the logits of its own forward pass.

They rest on each architecture's code and on each device's kernels, and either can be wrong for
inputs that transformers itself never makes.
"""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from treemelt.core.errors import ModelError
from treemelt.models import devices, masked
from treemelt.models.decoders import TreeDecoder

if TYPE_CHECKING:
    from treemelt.models.local import LocalModel

LENGTH = 5
_SENTENCE = "The old man saw a small boat near us."
# Three texts, as indices of distinct tokens. The first two part only at their last token.
_TEXTS = np.array([[0, 1, 2, 3, 4], [0, 1, 2, 3, 7], [0, 5, 6, 7, 4]])


class Probe:
    """A few texts and their (texts, tokens, vocabulary) logits by the model's own path."""

    def __init__(self, model: "LocalModel") -> None:
        tokenizer = model.vocabulary.tokenizer
        size = min(len(tokenizer), model.module.config.get_text_config().vocab_size)
        # Real text keeps rounding errors at their usual size. Other ids fill in for unknown words.
        ids = [*model.vocabulary.encode_prompt(_SENTENCE, rendered=False), *range(8)]
        self._texts = np.resize([*dict.fromkeys(token % size for token in ids)], 8)[_TEXTS]
        self._model = model
        options = {} if model.masked else {"use_cache": False}
        logits = getattr(model.forward(model.tensor(self._texts), **options), "logits", None)
        if logits is None or logits.ndim != 3 or logits.shape[-1] < size:
            raise ModelError(
                f"A {type(model.module).__name__} does not predict tokens. Load the model with "
                "AutoModelForCausalLM or AutoModelForMaskedLM."
            )
        self.logits: Tensor = logits.float()
        spread = float(self.logits[self.logits.isfinite()].std())
        self._tolerance = spread * (1e-3 if model.dtype == "float32" else 0.5)

    def _close(self, found: Tensor, expected: Tensor) -> bool:
        return torch.allclose(found, expected, rtol=0, atol=self._tolerance)

    def is_causal(self) -> bool:
        """Logits that are not numbers say nothing of this, and are reported where they are used."""
        if self.logits.isnan().any():
            return True
        first, same_start, other = self.logits
        return self._close(first[:-1], same_start[:-1]) and self._close(first[0], other[0])

    def fast_path_agrees(self) -> bool:
        try:
            return self._masked_path_agrees() if self._model.masked else self._tree_path_agrees()
        except (AttributeError, IndexError, NotImplementedError, RuntimeError, TypeError) as error:
            if devices.is_out_of_memory(error):
                raise ModelError(
                    f"{self._model.name} leaves the device no memory to run in. "
                    "Use --dtype bfloat16, or --device cpu."
                ) from error
            return False

    def _masked_path_agrees(self) -> bool:
        positions = np.array([1, 3, 2])
        found = masked.logits_at(self._model, self._texts, positions)
        return self._close(found, self.logits[np.arange(3), positions])

    def _tree_path_agrees(self) -> bool:
        """Read two prompts of unequal length, and then extend the second and fork the first."""
        texts, logits, seats = self._texts, self.logits, np.arange(3)
        decoder = TreeDecoder(self._model, 3, longest_prompt=4, steps=2, slots=16)
        prompts = [texts[0, :4].tolist(), texts[1, :4].tolist(), texts[2, :3].tolist()]
        decoder.admit(prompts, seats, taken=seats[:0])
        found = [
            decoder.advance(seats, np.array([0, 0, 1]), texts[[0, 2], [3, 2]]),
            decoder.advance(seats, np.array([0, 1, 2]), texts[[0, 1, 2], [4, 4, 3]]),
        ]
        expected = logits[[0, 2, 0, 1, 2], [3, 2, 4, 4, 3]]
        if not self._close(torch.cat(found), expected):
            return False
        self._model.bytes_per_token = decoder.cache.bytes_per_slot()
        return True
