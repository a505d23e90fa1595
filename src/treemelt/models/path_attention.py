"""Attention for a step of decoding, where each token sees its own path through the KV cache."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_GATHERED_BYTES = 2**29  # of keys copied out of the cache at a time
# A step with no more slots than this is not worth importing Numba for. A model's check of itself is
# such a step, so scoring starts without Numba.
_FEW_SLOTS = 16


class PathAttention:
    """Each token sees the first `lengths` slots of its row of `paths`."""

    def __init__(self, paths: np.ndarray, lengths: np.ndarray) -> None:
        on_path = np.arange(lengths.max()) < lengths[:, None]
        # A short path is padded with its first slot, as an unwritten one may hold NaN.
        self._paths = np.where(on_path, paths[:, : lengths.max()], paths[:, :1])
        self._lengths, self._on_path = lengths, on_path
        self._on_device: dict[torch.device, tuple[Tensor, Tensor | None]] = {}

    def __call__(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        heads, tokens, width = query.shape
        # (key heads, tokens, group, width), where a group is the heads that share their keys.
        grouped = query.reshape(len(keys), -1, tokens, width).transpose(1, 2)
        if query.is_cpu and query.dtype == torch.float32 and self._paths.size > _FEW_SLOTS:
            from treemelt.models import kernels

            mixed = kernels.attend(grouped, keys, values, self._paths, self._lengths, scale)
        else:
            mixed = self._gathered(grouped, keys, values, scale)
        return mixed.transpose(1, 2).reshape(heads, tokens, -1)

    def _paths_and_bias(self, like: Tensor) -> tuple[Tensor, Tensor | None]:
        """They are sent to a device once, for all of its layers."""
        if like.device not in self._on_device:
            bias = torch.from_numpy(np.where(self._on_path, np.float32(0), np.float32(-np.inf)))
            self._on_device[like.device] = (
                torch.as_tensor(self._paths, device=like.device),
                None if self._on_path.all() else bias.to(like),
            )
        return self._on_device[like.device]

    def _gathered(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        """Each path's keys and values are copied out for a fused kernel, some paths at a time.

        Every input is contiguous and of full shape, since MPS has read strided ones wrongly.
        """
        key_heads, tokens, group, _ = query.shape
        all_paths, all_bias = self._paths_and_bias(query)
        size = max(_GATHERED_BYTES // (all_paths.shape[1] * keys[:, 0].nbytes), 1)
        parts = []
        for part in (slice(start, start + size) for start in range(0, tokens, size)):
            paths, bias = all_paths[part], None
            seen = [
                x.index_select(1, paths.flatten()).unflatten(1, paths.shape) for x in (keys, values)
            ]
            if all_bias is not None:
                bias = all_bias[part, None].to(query.dtype).repeat(key_heads, 1, group, 1)
            own = query[:, part].contiguous()
            parts.append(F.scaled_dot_product_attention(own, seen[0], seen[1], bias, scale=scale))
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]
