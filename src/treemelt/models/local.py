"""A language model in this process: the one wrapper that sampling and scoring share."""

import copy
import inspect
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from treemelt.core.errors import InputError, ModelError
from treemelt.models import attention, devices, hub, in_memory, loading, ngram, self_check
from treemelt.models.attention import KVCache, TreePass
from treemelt.models.packing import pack
from treemelt.models.tokens import Vocabulary
from treemelt.models.trie import Trie

# Tokens in one forward pass: enough to keep the processor busy, with logits that stay small.
_CPU_PASS, _LEAST_GPU_PASS, _MOST_GPU_PASS = 160, 64, 2048
# Sampling holds up to eight float32 arrays the size of the logits, in a quarter of free memory.
_FREE_BYTES_PER_LOGIT = 8 * 4 * 4
# The most bytes of keys and values in one batch. A GPU gives at most half of what is free.
_CPU_CACHE, _GPU_CACHE = 2 * 2**30, 16 * 2**30
_UNLIMITED = 10**9


class LocalModel:
    """`revision` is the one that a run recorded: that is loaded, or else the model is refused."""

    tree_limit: int
    cache_argument: str

    def __init__(
        self, name: str, device: str = "auto", dtype: str | None = None, revision: str | None = None
    ) -> None:
        current = hub.revision(name)
        self.name, self.revision = name, revision or current
        self._borrowed = in_memory.is_name(name)
        commit = _commit(name, self.revision, current)
        if self._borrowed:
            module, tokenizer = in_memory.find(name)
            # Calling a tokenizer resets its padding and truncation, so the caller's is not called.
            self._adopt(module, copy.deepcopy(tokenizer))
            self._require_placement(device, dtype)
        else:
            self._adopt(*loading.load_language_model(name, device, dtype, commit))

        probe = self_check.Probe(self)
        self.vocab_size: int = probe.logits.shape[-1]  # may exceed the tokenizer's
        if not (self.masked or probe.is_causal()):
            raise ModelError(
                f"{name!r} reads ahead in its input, so it is not a causal language model. "
                "Choose one that continues text, such as openai-community/gpt2."
            )
        self.tokens_per_pass = _CPU_PASS
        if self.device.type != "cpu":
            affordable = self._free_memory() // (self.vocab_size * _FREE_BYTES_PER_LOGIT)
            self.tokens_per_pass = min(max(affordable, _LEAST_GPU_PASS), _MOST_GPU_PASS)
        if not (self.masked or self.tree_limit >= self_check.LENGTH):
            self.tree_limit = 0
            return

        # Each fast path is kept only if it gives the model's own logits.
        packed = not self._borrowed and (self.device.type, self.dtype) == ("cpu", "float32")
        if packed:
            pack(self.module)
        agrees = probe.fast_path_agrees()
        if packed and not agrees:
            del self.module, self._first_weight  # so that two copies are never held
            self._adopt(*loading.load_language_model(name, device, dtype, commit))
            agrees = probe.fast_path_agrees()
        if not agrees:
            self.tree_limit, self.head_at_masks_only = 0, False

    def _adopt(self, module: Any, tokenizer: Any) -> None:
        loading.require_single_stack(self.name, module.config)
        self.module, config = module, module.config.get_text_config()
        self.vocabulary = Vocabulary(tokenizer, getattr(module, "generation_config", None))
        self.parameter_count: int = module.num_parameters()
        self.arguments = inspect.signature(module.forward).parameters
        self.has_embeddings = not isinstance(module, ngram.NgramModel)
        self.masked = loading.is_masked(module.config)
        self.head_at_masks_only = self.masked  # rather than at every position
        self.context: int = getattr(config, "max_position_embeddings", None) or _UNLIMITED
        self.bytes_per_token = 8 * config.hidden_size * config.num_hidden_layers  # an upper bound
        # Texts up to this many tokens can take the tree path; longer ones take the model's own.
        pluggable = module.is_backend_compatible() and not self.masked
        self.tree_limit = _tree_limit(config) if pluggable else 0
        # Whether the model's own cache holds nothing but keys and values, and its keyword.
        names = ("cache", "past_key_values", "cache_params")
        self.cache_argument = next((name for name in names if name in self.arguments), "cache")
        self.attention_only = self.tree_limit > 0 and self.cache_argument in self.arguments
        # transformers 5.17 leaves a soft cap out of its fused attention, in silence.
        self._needs_eager = bool(getattr(config, "attn_logit_softcapping", None))
        self._first_weight: Tensor = next(module.parameters())

    def _require_placement(self, device: str, dtype: str | None) -> None:
        here = (str(self.device), self.device.type, "auto")
        if device not in here or dtype not in (None, self.dtype):
            raise InputError(
                f"{self.name} is in {self.dtype} on {self.device}, and a model in memory is used "
                "as it is. Leave out device and dtype, or call model.to(...) first."
            )

    @property
    def device(self) -> torch.device:
        """Where inputs go and logits arrive. It follows a model that its owner moves."""
        return torch.device("cpu") if self._first_weight.is_meta else self._first_weight.device

    @property
    def dtype(self) -> str:
        return str(self.module.dtype).removeprefix("torch.")

    def _free_memory(self) -> int:
        """Bytes, on the fullest of the accelerators that hold the model."""
        places = {weight.device for weight in self.module.parameters()}
        return min(devices.free_memory(p) for p in places if p.type == self.device.type)

    def cache_slots(self) -> int:
        """The number of tokens whose keys and values one batch may hold."""
        on_cpu = self.device.type == "cpu"
        budget = _CPU_CACHE if on_cpu else min(self._free_memory() // 2, _GPU_CACHE)
        return int(budget // self.bytes_per_token)

    def require_causal(self, purpose: str) -> None:
        if self.masked:
            raise ModelError(
                f"{purpose} needs a causal model, and {self.name} is a masked one, which only "
                "`score` and `probe` take. Choose one that continues text, such as "
                "openai-community/gpt2."
            )

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def running(self) -> AbstractContextManager[Any]:
        """The context for any use of `module`: no gradients, and no dropout."""
        return in_memory.evaluating(self.module) if self._borrowed else torch.inference_mode()

    def forward(self, ids: Tensor, **options: Any) -> Any:
        """transformers' forward pass: over a tree if there is a `tree_pass`, else as it comes."""
        wanted = "eager" if self._needs_eager else None
        if "tree_pass" in options:
            wanted = attention.NAME
        with self.running(), attention.implementation(self.module.config, wanted):
            return self.module(input_ids=ids, **options)

    def last_logits(self, ids: Tensor, count: int, **options: Any) -> tuple[Tensor, Any]:
        """(rows, count, vocabulary) logits by the model's own path, and its whole output."""
        if "logits_to_keep" in self.arguments:
            options["logits_to_keep"] = count
        output = self.forward(ids, **options)
        return output.logits[:, -count:].float(), output

    def forward_tree(self, tokens: Any, positions: Any, tree_pass: TreePass, **options: Any) -> Any:
        return self.forward(
            self.tensor(tokens)[None],
            position_ids=self.tensor(positions)[None],
            use_cache=False,
            tree_pass=tree_pass,
            **options,
        )

    def prefill(
        self,
        trie: Trie,
        cache: KVCache,
        wanted: np.ndarray,
        unread: np.ndarray | None = None,
        slots: np.ndarray | None = None,
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """Compute a trie into the cache. Yields nodes among `wanted` (rising), and their output.

        Only the `unread` nodes are computed, if the cache has the others. `slots` says where each
        node goes. By default all are computed, into the first slots.
        """
        unread = np.arange(len(trie)) if unread is None else unread
        slots = np.arange(len(trie)) if slots is None else slots
        passes = -(-len(unread) // self.tokens_per_pass)
        for nodes in np.array_split(unread, passes) if passes else ():
            seen, visible = trie.ancestry(nodes)
            pattern = attention.masked_attention(self.tensor(slots[seen]), self.tensor(visible))
            kept = np.flatnonzero(np.isin(nodes, wanted))
            output = self.forward_tree(
                trie.token[nodes],
                trie.depth[nodes],
                TreePass(cache, self.tensor(slots[nodes]), pattern),
                logits_to_keep=kept,  # an array can index a tensor on any device
            )
            if len(kept):
                yield nodes[kept], output


def _commit(name: str, revision: str, current: str) -> str | None:
    """The hub's commit to load, whose files need no request if they are here already.

    Other models have none, and only the hub keeps earlier versions.
    """
    if re.fullmatch("[0-9a-f]{40}", revision):
        return revision
    if revision != current:
        raise ModelError(
            f"{name} has changed since this run used it, so its numbers cannot be mixed with the "
            "earlier ones. Restore the model, or name it again to start afresh."
        )
    return None


def _tree_limit(config: Any) -> int:
    """The length up to which every layer is plain causal attention, by position alone."""
    kinds = {"full_attention", "sliding_attention", "chunked_attention"}
    if not kinds.issuperset(getattr(config, "layer_types", None) or ()):
        return 0
    limits = [getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size")]
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # its frequencies switch with the longest row
        limits.append(rope.get("original_max_position_embeddings", 1))
    return min(filter(None, limits), default=_UNLIMITED)


_last_loaded: dict[tuple[str, str, str, str | None], LocalModel] = {}


def local_model(
    name: str, device: str = "auto", dtype: str | None = None, revision: str | None = None
) -> LocalModel:
    """The model, kept from the last call if it is the same one."""
    if in_memory.is_name(name):  # keeping it would outlive the caller's `del`
        return LocalModel(name, device, dtype, revision)
    revision = revision or hub.revision(name)
    key = name, revision, device, dtype
    if key not in _last_loaded:
        _last_loaded.clear()  # first, so that the new model has the memory of the old
        model = LocalModel(name, device, dtype, revision)
        # A run asks again by the type that it recorded, which must not load a second copy.
        _last_loaded[key] = _last_loaded[name, revision, device, model.dtype] = model
    return _last_loaded[key]
