"""Attention over a tree of tokens, plugged into transformers' own model code.

Every computed token keeps its keys and values in one slot of the KV cache, and attends to the
slots of its ancestors. Texts with a common prefix therefore share it, and a fork copies nothing.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface

NAME = "treemelt"
# cuDNN's attention is left out: it builds a plan for each new shape, and every step has a new one.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_GATHERED_BYTES = 2**29  # of keys copied out of the cache at a time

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


class PathAttention:
    """For tokens that each see their own path: the first `lengths` slots of each row of `paths`."""

    def __init__(self, paths: np.ndarray, lengths: np.ndarray) -> None:
        self._paths, self._lengths = paths[:, : lengths.max()], lengths
        self._on_path = np.arange(lengths.max()) < lengths[:, None]
        # What each way of attending derives from the paths is the same for every layer.
        self._padded: tuple[Tensor, Tensor] | None = None
        self._sparse: tuple[Tensor, Tensor, Tensor] | None = None

    def __call__(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        heads, tokens, width = query.shape
        grouped = query.reshape(len(keys), -1, tokens, width).transpose(1, 2)  # by key head
        if query.is_cpu and query.dtype == torch.float32:
            mixed = self._in_place(grouped, keys, values, scale)
        else:
            mixed = self._gathered(grouped, keys, values, scale)
        return mixed.transpose(1, 2).reshape(heads, tokens, -1)

    def _gathered(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        """Each path's keys and values are copied out for a fused kernel, some paths at a time.

        Every input is contiguous and of full shape, since MPS has read strided ones wrongly.
        """
        if self._padded is None or self._padded[0].device != query.device:
            # A short path is padded with its first slot, as an unwritten one may hold NaN.
            padded = np.where(self._on_path, self._paths, self._paths[:, :1])
            self._padded = (
                torch.as_tensor(padded, device=query.device),
                torch.as_tensor(np.where(self._on_path, 0, -np.inf), dtype=query.dtype).to(query),
            )
        key_heads, tokens, group, _ = query.shape
        size = max(_GATHERED_BYTES // (self._paths.shape[1] * keys[:, 0].nbytes), 1)
        parts = []
        for part in (slice(start, start + size) for start in range(0, tokens, size)):
            paths, bias = self._padded[0][part], None
            seen = [
                x.index_select(1, paths.flatten()).unflatten(1, paths.shape) for x in (keys, values)
            ]
            if not self._on_path.all():
                bias = self._padded[1][part, None].to(query.dtype).repeat(key_heads, 1, group, 1)
            own = query[:, part].contiguous()
            parts.append(F.scaled_dot_product_attention(own, seen[0], seen[1], bias, scale=scale))
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]

    def _in_place(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        """Sparse products read each slot where it lies, at the speed of memory."""
        if self._sparse is None:
            self._sparse = self._sparse_layout(query.shape[:-1], keys.shape[1])
        visible, padded, places = self._sparse
        scores = torch.sparse.sampled_addmm(
            visible, query.reshape(len(padded), -1), keys.flatten(0, 1).T, alpha=scale
        )
        padded.view(-1).index_copy_(0, places, scores.values())
        mixed = F.embedding_bag(
            visible.col_indices(),
            values.flatten(0, 1),
            visible.crow_indices(),
            mode="sum",
            per_sample_weights=padded.softmax(-1).take(places),
            include_last_offset=True,
        )
        return mixed.view(*query.shape[:-1], -1)

    def _sparse_layout(self, queries: torch.Size, slots: int) -> tuple[Tensor, Tensor, Tensor]:
        """For queries of shape (key heads, tokens, group), with a row for each:

        a sparse matrix of the keys that it sees, a dense one of -inf that is as wide as the longest
        path, and where each entry of the first goes in the second.
        """
        key_heads, _, group = queries
        # A sparse row's columns must rise, and the order of a path does not matter to attention.
        rising = np.sort(np.where(self._on_path, self._paths, slots)).repeat(group, 0)
        places = np.flatnonzero(rising < slots)
        head = np.arange(key_heads)[:, None]
        columns = (head * slots + rising.ravel()[places]).ravel()
        ends = np.tile(self._lengths.repeat(group), key_heads).cumsum()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "in beta"
            visible = torch.sparse_csr_tensor(
                torch.from_numpy(np.append(0, ends)),
                torch.from_numpy(columns),
                torch.zeros(len(columns), dtype=torch.float32),
                (len(ends), key_heads * slots),
                check_invariants=False,
            )
        padded = torch.full((len(ends), rising.shape[1]), -torch.inf, dtype=torch.float32)
        return visible, padded, torch.from_numpy((head * rising.size + places).ravel())
