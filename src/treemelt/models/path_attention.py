"""Attention for a step of decoding, where each token sees its own path through the KV cache.

Queries are (key heads, tokens, group, width) here, where a group is the heads that share keys.
"""

import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_GATHERED_BYTES = 2**29  # of keys copied out of the cache at a time
# An entry of a dense product costs half as much as a sparse one's, but every token pays for it. So
# a slot is read densely if most tokens see it, and if all such slots repay the further calls.
_COMMON_SHARE, _LEAST_COMMON_ENTRIES = 1 / 2, 5000


class PathAttention:
    """Each token sees the first `lengths` slots of its row of `paths`."""

    def __init__(self, paths: np.ndarray, lengths: np.ndarray) -> None:
        self._paths = paths[:, : lengths.max()]
        self._on_path = np.arange(lengths.max()) < lengths[:, None]
        # What is derived from the paths serves every layer on a device.
        self._by_device: dict[torch.device, _InPlace | _Gathered] = {}

    def __call__(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        heads, tokens, width = query.shape
        grouped = query.reshape(len(keys), -1, tokens, width).transpose(1, 2)
        if query.device not in self._by_device:
            if query.is_cpu and query.dtype == torch.float32:
                layout = _InPlace(self._paths, self._on_path, grouped.shape, keys.shape[1])
                self._by_device[query.device] = layout
            else:
                self._by_device[query.device] = _Gathered(self._paths, self._on_path, query)
        mixed = self._by_device[query.device].attend(grouped, keys, values, scale)
        return mixed.transpose(1, 2).reshape(heads, tokens, -1)


class _Gathered:
    """Each path's keys and values are copied out for a fused kernel, some paths at a time.

    Every input is contiguous and of full shape, since MPS has read strided ones wrongly.
    """

    def __init__(self, paths: np.ndarray, on_path: np.ndarray, like: Tensor) -> None:
        # A short path is padded with its first slot, as an unwritten one may hold NaN.
        self._paths = torch.as_tensor(np.where(on_path, paths, paths[:, :1]), device=like.device)
        self._bias = None if on_path.all() else _bias(on_path).to(like)

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        key_heads, tokens, group, _ = query.shape
        size = max(_GATHERED_BYTES // (self._paths.shape[1] * keys[:, 0].nbytes), 1)
        parts = []
        for part in (slice(start, start + size) for start in range(0, tokens, size)):
            paths, bias = self._paths[part], None
            seen = [
                x.index_select(1, paths.flatten()).unflatten(1, paths.shape) for x in (keys, values)
            ]
            if self._bias is not None:
                bias = self._bias[part, None].to(query.dtype).repeat(key_heads, 1, group, 1)
            own = query[:, part].contiguous()
            parts.append(F.scaled_dot_product_attention(own, seen[0], seen[1], bias, scale=scale))
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]


class _InPlace:
    """For a CPU. Sparse products read each slot where it lies, at the speed of memory.

    Slots that many tokens see, such as a prompt's, go through dense products instead. The scores of
    both kinds meet in one table for the softmax, which has a row for each query: first the common
    slots, then the query's others, and -inf wherever there is nothing to see.
    """

    def __init__(
        self, paths: np.ndarray, on_path: np.ndarray, queries: torch.Size, slots: int
    ) -> None:
        key_heads, tokens, group, _ = queries
        readers = np.bincount(paths[on_path], minlength=slots)
        is_common = readers > max(_COMMON_SHARE * tokens, 1)
        is_common &= readers[is_common].sum() >= _LEAST_COMMON_ENTRIES
        common, on_common = np.flatnonzero(is_common), on_path & is_common[paths]
        sees = np.zeros((tokens, len(common)), bool)
        sees[on_common.nonzero()[0], np.searchsorted(common, paths[on_common])] = True
        self._common, self._bias = torch.from_numpy(common), _bias(sees.repeat(group, 0))

        # A sparse row's columns must rise, and the order of a path does not matter to attention.
        on_own = on_path & ~on_common
        lengths = on_own.sum(1).repeat(group)
        own = np.sort(np.where(on_own, paths, slots))[:, : lengths.max()].repeat(group, 0)
        row, column = (own < slots).nonzero()
        head, width = np.arange(key_heads)[:, None], len(common) + own.shape[1]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "in beta"
            self._own = torch.sparse_csr_tensor(
                torch.from_numpy(np.append(0, np.tile(lengths, key_heads).cumsum())),
                torch.from_numpy(head * slots + own[row, column]).flatten(),
                torch.zeros(key_heads * len(row), dtype=torch.float32),
                (key_heads * len(own), key_heads * slots),
                check_invariants=False,
            )
        self._scores = torch.full((key_heads, len(own), width), -torch.inf, dtype=torch.float32)
        places = (head * len(own) + row) * width + len(common) + column
        self._places = torch.from_numpy(places).flatten()  # of the sparse entries, in the table

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        rows, common = query.flatten(1, 2), len(self._common)
        own_scores = torch.sparse.sampled_addmm(
            self._own, rows.flatten(0, 1), keys.flatten(0, 1).T, alpha=scale
        )
        self._scores.view(-1).scatter_(0, self._places, own_scores.values())
        if common:
            common_scores = rows @ keys.index_select(1, self._common).mT
            torch.add(self._bias, common_scores, alpha=scale, out=self._scores[..., :common])
        weights = self._scores.softmax(-1)
        mixed = F.embedding_bag(
            self._own.col_indices(),
            values.flatten(0, 1),
            self._own.crow_indices(),
            mode="sum",
            per_sample_weights=weights.take(self._places),
            include_last_offset=True,
        ).view(*rows.shape[:2], -1)
        if common:
            mixed.baddbmm_(weights[..., :common], values.index_select(1, self._common))
        return mixed.view(*query.shape[:-1], -1)


def _bias(visible: np.ndarray) -> Tensor:
    return torch.from_numpy(np.where(visible, np.float32(0), np.float32(-np.inf)))
