"""What can be asked of each prediction as a model reads. Each gives (tokens, values)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from treemelt.models import tempering
from treemelt.models.teacher_forcing import Predictions, Statistic
from treemelt.physics.thermodynamics import LADDER

_BINS, _WIDEST_GAP = 768, 64.0


def _per_token(
    predictions: Predictions, compute: Callable[[Tensor, Tensor, np.ndarray], Tensor]
) -> Tensor:
    """`compute` on centred logits, (tokens, 1) tokens and their texts, a few tokens at a time."""
    logits, row, token, text = predictions
    size = tempering.rows_at_a_time(logits)
    parts = (slice(start, start + size) for start in range(0, len(row), size))
    return torch.cat(
        [
            compute(tempering.centre(logits[row[part]]), token[part, None], text[part])
            for part in parts
        ]
    )


def logprob(temperature: float) -> Statistic:
    def statistic(predictions: Predictions) -> Tensor:
        logits, row, token, _ = predictions
        parts = logits.split(tempering.rows_at_a_time(logits))
        tops, totals = [], []
        for part in parts:
            tops.append(part.amax(-1))
            totals.append(tempering.log_total((part - tops[-1][:, None]).div_(temperature)))
        top, total = torch.cat(tops)[row], torch.cat(totals)[row]
        return ((logits[row, token] - top) / temperature - total)[:, None]

    return statistic


def trace(temperatures: np.ndarray) -> Statistic:
    """The four values of a `Trace` at each text's temperature, then the token's rank from 1."""

    def compute(centred: Tensor, token: Tensor, text: np.ndarray) -> Tensor:
        temperature = torch.as_tensor(temperatures[text]).to(centred)
        tempered, own = tempering.temper(centred, temperature), centred.gather(1, token)
        # At T = 0 the top token is certain, and any other impossible.
        drawn = torch.where(own[:, 0] == 0, 0, own[:, 0] / temperature) - tempered.log_total
        plain = own[:, 0] - tempering.log_total(centred)
        rank = (centred > own).sum(-1, dtype=torch.int32) + 1
        return torch.stack([plain, drawn, tempered.entropy, tempered.logit_variance, rank], 1)

    return lambda predictions: _per_token(predictions, compute)


def alternatives(count: int, temperature: float) -> Statistic:
    """The ids of the likeliest tokens, then their probabilities."""

    def compute(centred: Tensor, token: Tensor, text: np.ndarray) -> Tensor:
        top = (centred / temperature).softmax(-1).topk(count)
        return torch.cat([top.indices, top.values], 1)

    return lambda predictions: _per_token(predictions, compute)


def set_logprobs(masks: Tensor, temperature: float) -> Statistic:
    """The log-probability of each of some sets of tokens. masks: (vocabulary, sets), 0 or 1."""

    def compute(centred: Tensor, token: Tensor, text: np.ndarray) -> Tensor:
        return ((centred / temperature).softmax(-1) @ masks.to(centred)).clamp(min=1e-37).log()

    return lambda predictions: _per_token(predictions, compute)


def concatenate(*statistics: Statistic) -> Statistic:
    return lambda predictions: torch.cat([statistic(predictions) for statistic in statistics], 1)


def partition(predictions: Predictions) -> Tensor:
    """The token's gap below the top logit, then log Z and the mean gap along `LADDER`.

    Gaps are pooled at their mean in bins that narrow towards the top, so that 96 temperatures
    cost about as much as three. The error in Z is of second order in a bin's width.
    """
    ladder = torch.as_tensor(LADDER, dtype=torch.float32, device=predictions.logits.device)

    def compute(centred: Tensor, token: Tensor, text: np.ndarray) -> Tensor:
        gap = centred.neg_().clamp_(max=1e4)
        bins = gap.sqrt().mul_(_BINS / _WIDEST_GAP**0.5).clamp_(max=_BINS - 1).long()
        empty = gap.new_zeros(len(gap), _BINS)
        count = empty.scatter_add(1, bins, gap.new_ones(1, 1).expand_as(gap))
        level = empty.scatter_add_(1, bins, gap) / count.clamp(min=1)
        count[:, 0] -= 1  # the top token is the 1 in log1p, which keeps a cold Z precise
        weight = (level[:, None] / -ladder[:, None]).clamp_(min=-80).exp_()
        rest, moment = (weight @ torch.stack([count, count * level], -1)).unbind(-1)
        return torch.cat([gap.gather(1, token), rest.log1p(), moment / (1 + rest)], 1)

    return _per_token(predictions, compute)
