"""The decode loop for one batch: rows that are still identical share one state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treemelt.core.errors import ModelError
from treemelt.core.progress import Advance
from treemelt.core.sweep import Sampler
from treemelt.models import tempering
from treemelt.models.decoders import Decoder

_SHORTEST_CLOCK = 1e-12  # a clock of exactly 0 would let any token win


class Row(NamedTuple):
    state: int  # which of the decoder's prompts it continues
    temperature: float
    stream: int  # seeds its random numbers
    prompt: list[int]


@dataclass(frozen=True)
class Rules:
    max_tokens: int
    stop_ids: frozenset[int]
    sampler: Sampler
    repetition_penalty: float = 1.0  # only ever a checkpoint's own, as served


def decode(
    decoder: Decoder, rows: Sequence[Row], rules: Rules, on_step: Advance
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yields each row as it finishes: its index, its tokens and its (4, tokens) trace values.

    `on_step` gets the texts' worth of work done in each step.
    """
    # Each row's prompt, filled out with its last token, and then what it draws.
    longest = max(len(row.prompt) for row in rows)
    history = np.stack(
        [
            np.pad(row.prompt, (0, longest - len(row.prompt) + rules.max_tokens), "edge")
            for row in rows
        ]
    )
    tokens = history[:, longest:]
    values = np.zeros((len(rows), 4, rules.max_tokens), np.float32)
    streams = [np.random.default_rng(row.stream) for row in rows]
    temperature = np.array([row.temperature for row in rows], np.float32)
    live, state = np.arange(len(rows)), np.array([row.state for row in rows])
    vocabulary = decoder.logits.shape[1]
    shape = (2, tempering.block_width(vocabulary))

    for step in range(rules.max_tokens):
        clocks = np.stack([streams[row].standard_exponential(shape) for row in live])
        clocks = clocks.clip(min=_SHORTEST_CLOCK).astype(np.float32)
        seen = history[live, : longest + step]
        drawn, values[live, :, step] = _draw(
            decoder.logits, rules, state, temperature[live], clocks, seen
        )
        tokens[live, step] = drawn
        left = rules.max_tokens - 1 - step
        going = ~np.isin(drawn, list(rules.stop_ids)) & (left > 0)
        on_step((len(live) + left * (~going).sum()) / rules.max_tokens)
        for row in live[~going].tolist():
            yield row, tokens[row, : step + 1].copy(), values[row, :, : step + 1].copy()
        live, parent, drawn = live[going], state[going], drawn[going]
        if not len(live):
            return
        _, first, state = np.unique(parent * vocabulary + drawn, True, True)
        decoder.advance(parent[first], drawn[first], live[first])


@torch.inference_mode()
def _draw(logits: Tensor, rules: Rules, *by_row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's token, and its (rows, 4) values in the order of `Trace`.

    `by_row` are its state, temperature, clocks and the tokens that it has seen.
    """
    size, penalty = tempering.rows_at_a_time(logits), rules.repetition_penalty
    inputs = (torch.as_tensor(x, device=logits.device) for x in by_row)
    tokens, values = [], []
    for states, temperatures, clock, seen in zip(*(x.split(size) for x in inputs), strict=True):
        own = logits.index_select(0, states)
        centred = served = tempering.centre(own)
        if penalty != 1:  # Keskar et al. 2019
            before = own.gather(1, seen)
            lowered = torch.where(before < 0, before * penalty, before / penalty)
            served = tempering.centre(own.scatter_(1, seen, lowered))
        tempered = tempering.temper(served, temperatures, rules.sampler)
        token = tempering.draw(tempered.weight, clock)[:, None]
        logprob = centred.gather(1, token)[:, 0] - tempering.log_total(centred)
        drawn_logprob = tempered.scaled.gather(1, token)[:, 0] - tempered.log_total
        tokens.append(token[:, 0])
        values.append(
            torch.stack([logprob, drawn_logprob, tempered.entropy, tempered.logit_variance])
        )
    table = torch.cat(values, 1).T.cpu().numpy()
    if np.isnan(table).any():
        raise ModelError("The model's logits are not numbers. Try --dtype float32.")
    return torch.cat(tokens).cpu().numpy(), table
