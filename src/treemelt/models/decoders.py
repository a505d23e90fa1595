"""Next-token logits for a batch of growing texts.

Each row of the batch has a numbered seat, which another row may take when it has finished. A state
is one distinct text so far, and is computed once for all the rows that are in it.
"""

from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np
import torch
from torch import Tensor
from transformers import Cache

from treemelt.models.attention import KVCache, TreePass
from treemelt.models.path_attention import PathAttention
from treemelt.models.trie import Trie, common_length

if TYPE_CHECKING:  # a model checks the decoders as it loads
    from treemelt.models.local import LocalModel


class Decoder(Protocol):
    def room(self, prompts: Sequence[list[int]], taken: np.ndarray) -> int:
        """How many of these rows, from the first, can join those in the seats `taken`."""

    def admit(self, prompts: Sequence[list[int]], seats: np.ndarray, taken: np.ndarray) -> None:
        """Give each row a seat. The first token that it reads must be its prompt's last."""

    def advance(self, seats: np.ndarray, state: np.ndarray, tokens: np.ndarray) -> Tensor:
        """Every seated row reads one token, which gives (states, vocabulary) logits.

        `state` numbers the rows' texts from 0, that token included. `tokens` has one a state.
        """


class TreeDecoder:
    """Texts of any lengths together, on keys and values that stay where they were written."""

    def __init__(
        self, model: "LocalModel", seats: int, longest_prompt: int, steps: int, slots: int
    ) -> None:
        self._model, self._steps, self.cache = model, steps, KVCache(slots)
        # For each seat, the slots of the tokens that its row has read, and then of those that it
        # may yet read. Slots are free when they are in no row's path.
        self._paths = np.full((seats, longest_prompt - 1 + steps), -1)
        self._lengths = np.zeros(seats, int)
        # The latest prompt stays in the cache, since the next is often the same or begins alike.
        self._kept_tokens: list[int] = []
        self._kept_slots = np.empty(0, int)

    def _free_slots(self, taken: np.ndarray) -> np.ndarray:
        free = np.ones(self.cache.slots + 1, bool)  # the extra one is where -1 points
        free[self._paths[taken]] = free[self._kept_slots] = False
        return np.flatnonzero(free[:-1])

    def room(self, prompts: Sequence[list[int]], taken: np.ndarray) -> int:
        needed, previous = [], self._kept_tokens
        for prompt, rows in groupby(prompts):
            unread = len(prompt) - 1 - common_length(previous, prompt[:-1])
            needed += [unread + self._steps] + [self._steps] * (len(list(rows)) - 1)
            previous = prompt[:-1]
        return int(np.searchsorted(np.cumsum(needed), len(self._free_slots(taken)), "right"))

    def admit(self, prompts: Sequence[list[int]], seats: np.ndarray, taken: np.ndarray) -> None:
        openings = [prompt[:-1] for prompt in prompts]
        trie, free = Trie([*openings, self._kept_tokens]), self._free_slots(taken)
        slots = np.full(len(trie), -1)
        slots[trie.paths[-1]] = self._kept_slots
        unread = np.flatnonzero(slots < 0)
        slots[unread], free = free[: len(unread)], free[len(unread) :]
        for _ in self._model.prefill(trie, self.cache, unread[:0], unread=unread, slots=slots):
            pass  # no logits are wanted
        # A row's own slots lie side by side where they can, which memory reads fastest.
        own = free[: len(seats) * self._steps].reshape(len(seats), self._steps)
        self._paths[seats] = -1
        for seat, nodes, later in zip(seats, trie.paths, own, strict=False):
            self._paths[seat, : len(nodes) + self._steps] = np.concatenate([slots[nodes], later])
            self._lengths[seat] = len(nodes)
        self._kept_tokens, self._kept_slots = openings[-1], slots[trie.paths[-2]]

    def advance(self, seats: np.ndarray, state: np.ndarray, tokens: np.ndarray) -> Tensor:
        # The first row of a state lends its slot to the others.
        leaders = seats[np.unique(state, return_index=True)[1]]
        positions = self._lengths[leaders]
        slots = self._paths[leaders, positions]
        self._paths[seats, self._lengths[seats]] = slots[state]
        self._lengths[seats] += 1
        pattern = PathAttention(self._paths[leaders], positions + 1)
        tree_pass = TreePass(self.cache, self._model.tensor(slots), pattern)
        logits: Tensor = self._model.forward_tree(tokens, positions, tree_pass).logits[0]
        return logits.float()


class PlainDecoder:
    """Any architecture, on its own cache.

    Nothing is padded, so the rows of a batch begin together, with prompts of one length.
    """

    def __init__(self, model: "LocalModel", seats: int, steps: int, slots: int) -> None:
        self._model, self._steps, self._slots = model, steps, slots
        self._state = np.zeros(seats, int)  # of each seat: its row of `_ids`, and of the cache

    def room(self, prompts: Sequence[list[int]], taken: np.ndarray) -> int:
        length = len(prompts[0])
        alike = len(list(takewhile(lambda prompt: len(prompt) == length, prompts)))
        return 0 if len(taken) else min(alike, max(self._slots // (length + self._steps), 1))

    def admit(self, prompts: Sequence[list[int]], seats: np.ndarray, taken: np.ndarray) -> None:
        self._ids, self._cache = self._model.tensor(prompts)[:, :-1], None
        self._state[seats] = np.arange(len(seats))

    def advance(self, seats: np.ndarray, state: np.ndarray, tokens: np.ndarray) -> Tensor:
        model, parents = self._model, self._state[seats[np.unique(state, return_index=True)[1]]]
        moved = not np.array_equal(parents, np.arange(len(self._ids)))
        kept, new = model.tensor(parents), model.tensor(tokens)[:, None]
        self._ids, self._state[seats] = torch.cat([self._ids[kept], new], 1), state
        options: dict[str, Any] = {}
        # With no cache yet, or one that cannot be forked, each text is read from its start.
        if isinstance(self._cache, Cache):
            options[model.cache_argument] = self._cache
            if moved:
                with model.running():
                    self._cache.reorder_cache(cast(torch.LongTensor, kept))
        unread = new if options else self._ids
        logits, output = model.last_logits(unread, 1, use_cache=True, **options)
        self._cache = output.get(model.cache_argument)
        return logits[:, 0]
