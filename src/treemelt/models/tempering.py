"""softmax(logits / T): its moments, and draws from it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

# Weights below e^-60 of the top token's are lost to float32 anyway, and denormals are slow.
FLOOR = -60.0
COLDEST = 1e-30  # stands in for T = 0, so that every other logit falls to the floor
_BITS = 1 / math.log(2)  # in a nat
_CACHED_LOGITS = 400_000


class Tempered(NamedTuple):
    """A distribution per row. A token's log-probability is `scaled - log_total`, unless dropped."""

    scaled: Tensor  # (rows, vocabulary): (logits - their maximum) / T
    weight: Tensor  # exp(scaled), and 0 where a token is dropped
    log_total: Tensor  # (rows,) from here on
    entropy: Tensor
    logit_mean: Tensor  # relative to the top logit
    logit_variance: Tensor


def rows_at_a_time(logits: Tensor) -> int:
    """On a CPU, few enough rows that the several passes over them stay in cache."""
    return max(_CACHED_LOGITS // logits.shape[-1], 2) if logits.is_cpu else 1024


def centre(logits: Tensor) -> Tensor:
    return logits - logits.amax(-1, keepdim=True)


def weights(centred: Tensor) -> Tensor:
    """exp(centred), by way of exp2, which a CPU computes two to four times as fast."""
    return (centred * _BITS).clamp_(min=FLOOR * _BITS).exp2_()


def log_total(centred: Tensor) -> Tensor:
    """The log of the softmax's denominator at T = 1."""
    return weights(centred).sum(-1).log_()


def scale(centred: Tensor, temperature: Tensor) -> Tensor:
    return centred * (1 / temperature.clamp(min=COLDEST)).to(centred.device)[:, None]


def temper(centred: Tensor, temperature: Tensor, dropped: Tensor | None = None) -> Tempered:
    """centred: (rows or 1, vocabulary), at most 0. temperature: (rows,).

    Temperatures that are kept on the CPU spare a GPU from waiting to learn whether any is 0.
    """
    scaled = scale(centred, temperature).clamp_(min=FLOOR)
    weight = (scaled * _BITS).exp2_()
    if dropped is not None:
        weight.masked_fill_(dropped, 0)
    greedy = (temperature == 0).nonzero()[:, 0].to(centred.device)
    if len(greedy):  # of tied tokens, argmax takes the first
        best = centred.expand_as(weight)[greedy].argmax(-1, keepdim=True)
        weight[greedy] = torch.zeros_like(weight[greedy]).scatter_(1, best, 1.0)
    temperature = temperature.to(centred.device)
    total, moment = weight.sum(-1), weight * scaled
    mean = moment.sum(-1) / total
    variance = (moment.mul_(scaled).sum(-1) / total - mean**2).clamp_(min=0)
    log_sum = total.log()
    return Tempered(
        scaled, weight, log_sum, log_sum - mean, mean * temperature, variance * temperature**2
    )


def mix(first: Tempered, second: Tempered, share: float, centred: Tensor) -> Tempered:
    """The distribution that is `second` with probability `share`, and `first` otherwise."""
    chance = first.weight * ((1 - share) / first.log_total.exp())[:, None]
    chance += second.weight * (share / second.log_total.exp())[:, None]
    log_chance = chance.log().clamp_(min=FLOOR)
    possible = centred.masked_fill(chance == 0, 0)
    mean = (chance * possible).sum(-1)
    variance = (chance * (possible - mean[:, None]).square_()).sum(-1)
    entropy = -(chance * log_chance).sum(-1)
    return Tempered(log_chance, chance, torch.zeros_like(mean), entropy, mean, variance)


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
