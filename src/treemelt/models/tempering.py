"""softmax(logits / T): its moments, its truncation and draws from it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from treemelt.core.sweep import Sampler

# Weights below e^-60 of the top token's are lost to float32 anyway, and denormals are slow.
_FLOOR = -60.0
_COLDEST = 1e-30  # stands in for T = 0, so that every other logit falls to the floor
_CACHED_LOGITS = 400_000


class Tempered(NamedTuple):
    scaled: Tensor  # (rows, vocabulary): (logits - their maximum) / T
    weight: Tensor  # exp(scaled), and 0 where truncated
    log_total: Tensor  # (rows,) from here on
    entropy: Tensor
    logit_mean: Tensor  # relative to the top logit
    logit_variance: Tensor


def rows_at_a_time(logits: Tensor) -> int:
    """On a CPU, few enough rows that the several passes over them stay in cache."""
    return max(_CACHED_LOGITS // logits.shape[-1], 2) if logits.is_cpu else 1024


def centre(logits: Tensor) -> Tensor:
    return logits - logits.amax(-1, keepdim=True)


def log_total(centred: Tensor) -> Tensor:
    """The log of the softmax's denominator at T = 1."""
    return centred.clamp(min=_FLOOR).exp_().sum(-1).log_()


def temper(centred: Tensor, temperature: Tensor, sampler: Sampler | None = None) -> Tempered:
    """centred: (rows or 1, vocabulary), at most 0. temperature: (rows,)."""
    scaled = (centred * (1 / temperature.clamp(min=_COLDEST))[:, None]).clamp_(min=_FLOOR)
    weight = scaled.exp()
    if sampler and sampler.truncation:
        _truncate(weight, centred, sampler)
    if (greedy := temperature == 0).any():  # of tied tokens, argmax takes the first
        best = centred.expand_as(weight)[greedy].argmax(-1, keepdim=True)
        weight[greedy] = torch.zeros_like(weight[greedy]).scatter_(1, best, 1.0)
    total, moment = weight.sum(-1), weight * scaled
    mean = moment.sum(-1) / total
    variance = (moment.mul_(scaled).sum(-1) / total - mean**2).clamp_(min=0)
    log_sum = total.log()
    return Tempered(
        scaled, weight, log_sum, log_sum - mean, mean * temperature, variance * temperature**2
    )


def _truncate(weight: Tensor, centred: Tensor, sampler: Sampler) -> None:
    """Top-k, then top-p on what is left, then min-p, as in transformers. Ties stay together."""
    vocabulary = weight.shape[1]
    if sampler.top_k and sampler.top_k < vocabulary:
        weight *= centred >= centred.topk(sampler.top_k).values[:, -1:]
    if sampler.top_p is not None and sampler.top_p < 1:
        enough = weight.sum(-1, keepdim=True) * sampler.top_p
        ranked = weight.topk(min(sampler.top_k or 256, vocabulary)).values
        if (ranked.sum(-1, keepdim=True) < enough).any():  # only a hot row needs the whole sort
            ranked = weight.sort(descending=True).values
        last = (ranked.cumsum(-1) < enough).sum(-1, keepdim=True).clamp_(max=ranked.shape[1] - 1)
        weight *= weight >= ranked.gather(1, last)
    if sampler.min_p:
        weight *= weight >= sampler.min_p


def block_width(vocabulary: int) -> int:
    return 16 * math.ceil(math.sqrt(vocabulary) / 16)


def draw(weight: Tensor, clocks: Tensor) -> Tensor:
    """A token per row, in proportion to its weight: first a block, then a token within it.

    clocks: (rows, 2, block width), standard exponentials. Each choice is a race, won by the
    greatest weight / clock. Rounding changes a race only on a near tie between its first two,
    whereas an inverse CDF moves at every boundary; so a seed gives the same text in any batch.
    """
    width, vocabulary = clocks.shape[-1], weight.shape[1]
    whole = vocabulary // width * width
    blocks = torch.cat(
        [weight[:, :whole].unflatten(1, (-1, width)).sum(-1), weight[:, whole:].sum(-1, True)], 1
    )[:, :width]
    block = (F.pad(blocks, (0, width - blocks.shape[1])) / clocks[:, 0]).argmax(-1, keepdim=True)
    tokens = block * width + torch.arange(width, device=weight.device)
    within = weight.gather(1, tokens.clamp(max=vocabulary - 1)) * (tokens < vocabulary)
    return tokens.gather(1, (within / clocks[:, 1]).argmax(-1, keepdim=True))[:, 0]
