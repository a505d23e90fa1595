"""Attention over a tree of tokens, plugged into transformers' own model code.

Every computed token keeps its keys and values in one slot of the KV cache, and attends to the
slots of its ancestors. Texts with a common prefix therefore share it, and a fork copies nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface

NAME = "treemelt"
# cuDNN's attention is left out: it builds a plan for each new shape, and every step has a new one.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# Queries (heads, tokens, width), then all keys and values (key heads, slots, width), and a scale.
AttentionPattern = Callable[[Tensor, Tensor, Tensor, float], Tensor]


class KVCache:
    """Keys and values by layer. Slots that are never written take no memory on a CPU."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.layers: list[tuple[Tensor, Tensor]] = []

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer == len(self.layers):
            keys, values = (x.new_empty(len(x), self.slots, x.shape[-1]) for x in (key, value))
            self.layers.append((keys, values))
        keys, values = self.layers[layer]
        slots = slots.to(key.device)  # the layers of a split model are on different devices
        return keys.index_copy_(1, slots, key), values.index_copy_(1, slots, value)

    def bytes_per_slot(self) -> int:
        return sum(x.nbytes for layer in self.layers for x in layer) // self.slots


class TreePass:
    """One forward pass: where its tokens are stored, and what each of them sees."""

    def __init__(self, cache: KVCache, slots: Tensor, pattern: AttentionPattern) -> None:
        self.cache, self.slots, self.pattern = cache, slots, pattern
        self.layer = 0


def _attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    *,
    tree_pass: TreePass,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if mask is not None or any(options.get(name) is not None for name in ("softcap", "s_aux")):
        raise NotImplementedError("attention with a bias, a soft cap or sinks")
    keys, values = tree_pass.cache.write(tree_pass.layer, tree_pass.slots, key[0], value[0])
    tree_pass.layer += 1
    mixed = tree_pass.pattern(query[0], keys, values, scaling or query.shape[-1] ** -0.5)
    return mixed.transpose(0, 1)[None].contiguous(), None


AttentionInterface.register(NAME, _attend)


@contextmanager
def implementation(config: Any, name: str | None) -> Iterator[None]:
    """Run a model's text layers with the named attention, or with their own if it is None."""
    config = config.get_text_config()
    own = config._attn_implementation
    config._attn_implementation = name or own
    try:
        with sdpa_kernel(_KERNELS):
            yield
    finally:
        config._attn_implementation = own


def masked_attention(slots: Tensor, visible: Tensor) -> AttentionPattern:
    """For tokens that see much the same: visible is (tokens, slots), over the slots given."""

    def pattern(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        keys, values = (x.index_select(1, slots.to(x.device)) for x in (keys, values))
        if not (query.is_cpu and query.dtype == torch.float32):
            # CUDA's fused kernels take a mask or grouped heads, but not both; without them the
            # whole table of scores is held. MPS has read strided queries wrongly.
            group, query = len(query) // len(keys), query.contiguous()
            keys, values = (x.repeat_interleave(group, 0) for x in (keys, values))
        mask, grouped = visible.to(query.device), len(keys) < len(query)
        return F.scaled_dot_product_attention(
            query[None], keys[None], values[None], mask, scale=scale, enable_gqa=grouped
        )[0]

    return pattern
