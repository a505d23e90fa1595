"""The decode loop: finished rows give their seats to waiting ones, and equal rows share a state."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from treemelt.core.errors import ModelError
from treemelt.core.progress import Advance
from treemelt.core.sampler import Sampler
from treemelt.models import kernels, tempering
from treemelt.models.decoders import Decoder
from treemelt.models.samplers import History, SamplerChain

_SHORTEST_CLOCK = 1e-12  # a clock of exactly 0 would let any token win
# Reading new prompts takes a pass of its own, so rows wait until this share of the seats is free.
_WORTH_A_PASS = 1 / 8

# Takes the index and the tokens so far of each row that is still writing.
OnTokens = Callable[[list[tuple[int, np.ndarray]]], object]


class Row(NamedTuple):
    prompt: list[int]
    temperature: float
    sampler: Sampler
    stream: int  # seeds its random numbers


@dataclass(frozen=True)
class Rules:
    """What all the rows of a batch share."""

    max_tokens: int
    stop_ids: frozenset[int]
    chain: SamplerChain


class _Writer:
    """A row that has a seat."""

    def __init__(
        self, index: int, row: Row, seat: int, state: int, random: np.random.Generator, steps: int
    ) -> None:
        self.index, self.row, self.seat, self.random = index, row, seat, random
        self.state = state  # rows of one state have the same text, but for its last token
        self.length = len(row.prompt)
        self.tokens = np.concatenate([row.prompt, np.zeros(steps, int)])
        self.values = np.zeros((4, steps), np.float32)

    @property
    def written(self) -> np.ndarray:
        return self.tokens[len(self.row.prompt) : self.length]

    def write(self, token: int, values: np.ndarray) -> None:
        self.tokens[self.length] = token
        self.values[:, self.length - len(self.row.prompt)] = values
        self.length += 1


def decode(
    decoder: Decoder,
    seats: int,
    rows: Sequence[Row],
    rules: Rules,
    on_step: Advance,
    on_tokens: OnTokens | None = None,
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yields each row as it finishes: its index, its tokens and its (4, tokens) trace values.

    Rows are seated in their order. `on_step` gets the texts' worth of work done in each step.
    """
    writers: list[_Writer] = []
    seated = 0
    while writers or seated < len(rows):
        if seated < len(rows) and seats - len(writers) >= seats * _WORTH_A_PASS:
            joining = _seat(decoder, seats, writers, rows, seated, rules.max_tokens)
            seated += len(joining)
            # Neighbouring rows of one sampler are drawn together.
            writers = sorted(writers + joining, key=lambda writer: writer.row.sampler.label)
        _step(decoder, writers, rules.chain)
        going: list[_Writer] = []
        finished: list[_Writer] = []
        for writer in writers:
            full, last = writer.length == len(writer.tokens), writer.tokens[writer.length - 1]
            (finished if full or last in rules.stop_ids else going).append(writer)
        spared = sum(len(writer.tokens) - writer.length for writer in finished)
        on_step((len(writers) + spared) / rules.max_tokens)
        for writer in finished:
            yield writer.index, writer.written, writer.values[:, : len(writer.written)]
        writers = going
        if on_tokens and writers:
            on_tokens([(writer.index, writer.written) for writer in writers])


def _seat(
    decoder: Decoder,
    seats: int,
    writers: list[_Writer],
    rows: Sequence[Row],
    start: int,
    steps: int,
) -> list[_Writer]:
    """Admit rows from `start` on, as far as there are seats and memory for them."""
    taken = np.array([writer.seat for writer in writers], int)
    free = np.setdiff1d(np.arange(seats), taken)
    stop = start + decoder.room([row.prompt for row in rows[start : start + len(free)]], taken)
    # Rows of one stream compute their common tokens once, but only if they begin together. They
    # wait for each other unless half of the batch is empty.
    whole = stop
    while start < whole < len(rows) and rows[whole - 1].stream == rows[whole].stream:
        whole -= 1
    joining = rows[start : whole if whole > start or len(writers) > seats / 2 else stop]
    if not joining:
        return []
    decoder.admit([row.prompt for row in joining], free[: len(joining)], taken)
    randoms = {row.stream: np.random.default_rng(row.stream) for row in joining}
    # Negative states are those of no row that is already writing.
    states = {tuple(row.prompt): -1 - number for number, row in enumerate(joining)}
    return [
        _Writer(start + n, row, free[n], states[tuple(row.prompt)], randoms[row.stream], steps)
        for n, row in enumerate(joining)
    ]


def _step(decoder: Decoder, writers: list[_Writer], chain: SamplerChain) -> None:
    """Each row reads its last token, and writes one more."""
    states: dict[tuple[int, int], int] = {}
    for writer in writers:
        text = writer.state, writer.tokens[writer.length - 1]
        writer.state = states.setdefault(text, len(states))
    seats, state = np.array([(writer.seat, writer.state) for writer in writers]).T.copy()
    logits = decoder.advance(seats, state, np.array([token for _, token in states]))
    shape = (2, tempering.block_width(logits.shape[1]))
    randoms = {writer.random for writer in writers}
    by_stream = {random: random.standard_exponential(shape) for random in randoms}
    clocks = np.array([by_stream[writer.random] for writer in writers], np.float32)
    clocks.clip(min=_SHORTEST_CLOCK, out=clocks)
    temperatures = np.array([writer.row.temperature for writer in writers], np.float32)
    if logits.is_cpu and all(writer.row.sampler.is_pure for writer in writers):
        tokens, values = kernels.draw(logits, state, temperatures, clocks)
    else:
        tokens, values = _draw(logits, chain, writers, state, temperatures, clocks)
    if np.isnan(values).any():
        raise ModelError("The model's logits are not numbers. Try --dtype float32.")
    for writer, token, own in zip(writers, tokens, values, strict=True):
        writer.write(token, own)


def _slices(writers: Sequence[_Writer], size: int) -> Iterator[slice]:
    """Runs of at most `size` neighbouring rows that have one sampler."""
    start = 0
    for _, group in groupby(writer.row.sampler.label for writer in writers):
        stop = start + len(list(group))
        yield from (slice(at, min(at + size, stop)) for at in range(start, stop, size))
        start = stop


@torch.inference_mode()
def _draw(
    logits: Tensor,
    chain: SamplerChain,
    writers: Sequence[_Writer],
    state: np.ndarray,
    temperatures: np.ndarray,
    clocks: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's token, and its (rows, 4) values in the order of `Trace`."""
    temperature = torch.from_numpy(temperatures)
    states = torch.as_tensor(state, device=logits.device)
    races = torch.as_tensor(clocks, device=logits.device)
    tokens, values = [], []
    for part in _slices(writers, tempering.rows_at_a_time(logits)):
        own, sampler = logits.index_select(0, states[part]), writers[part.start].row.sampler
        centred = tempering.centre(own)
        if sampler.is_pure:
            tempered = tempering.temper(centred, temperature[part])
        else:
            histories = [History(w.tokens[: w.length], len(w.row.prompt)) for w in writers[part]]
            tempered = chain.distribution(own, temperature[part], sampler, histories)
        token = tempering.draw(tempered.weight, races[part])[:, None]
        logprob = centred.gather(1, token)[:, 0] - tempering.log_total(centred)
        drawn_logprob = tempered.scaled.gather(1, token)[:, 0] - tempered.log_total
        tokens.append(token[:, 0])
        values.append(
            torch.stack([logprob, drawn_logprob, tempered.entropy, tempered.logit_variance])
        )
    return torch.cat(tokens).cpu().numpy(), torch.cat(values, 1).T.cpu().numpy()
