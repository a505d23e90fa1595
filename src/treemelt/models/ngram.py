"""Word n-gram models with interpolated Kneser-Ney smoothing.

They are saved as transformers models, so that whatever takes a model takes them too.
"""

from collections import Counter
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch import Tensor, nn
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    GenerationMixin,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)
from transformers.modeling_outputs import CausalLMOutput

from treemelt.core.errors import InputError
from treemelt.core.sweep import check_count
from treemelt.models.loading import quiet

BOUNDARY, UNKNOWN = "<s>", "<unk>"  # ids 0 and 1; the first both starts and ends a text
DISCOUNT = 0.75
MAX_ORDER = 8


class NgramConfig(PreTrainedConfig):
    model_type = "treemelt-ngram"
    hidden_size = num_hidden_layers = 1


class _Order(nn.Module):
    """The n-grams of one length. A key is (index of its first n - 1 words) * words + last word."""

    key: Tensor
    share: Tensor  # its discounted probability
    backoff: Tensor  # per context: what is left for the shorter n-grams

    def __init__(self, grams: int, contexts: int) -> None:
        super().__init__()
        self.register_buffer("key", torch.zeros(grams, dtype=torch.int64))
        self.register_buffer("share", torch.zeros(grams))
        self.register_buffer("backoff", torch.ones(contexts))

    def extend(self, context: Tensor, word: Tensor, words: int) -> Tensor:
        """The index of each context plus word, or -1."""
        key = context * words + word
        index = torch.searchsorted(self.key, key).clamp(max=len(self.key) - 1)
        return torch.where(self.key[index] == key, index, -1)


class NgramModel(PreTrainedModel, GenerationMixin):
    config_class = NgramConfig

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        sizes = config.sizes  # the number of distinct n-grams of each length
        self.unigram = nn.Parameter(torch.zeros(sizes[0]), requires_grad=False)
        self.orders: Any = nn.ModuleList(map(_Order, sizes[1:], sizes))
        self.post_init()  # type: ignore[no-untyped-call]

    def forward(self, input_ids: Tensor, logits_to_keep: int = 0, **options: Any) -> Any:
        words, history = len(self.unigram), len(self.orders) + 1
        padded = nn.functional.pad(input_ids, (history - 1, 0))
        recent = padded.unfold(1, history, 1)[:, -logits_to_keep:].flatten(0, 1)
        chance = self.unigram.repeat(len(recent), 1)
        for length, order in enumerate(self.orders, start=1):
            context = recent[:, -length]
            for step in range(1, length):
                context = self.orders[step - 1].extend(context, recent[:, step - length], words)
            chance *= torch.where(context < 0, 1, order.backoff[context])[:, None]
            start, stop = (torch.searchsorted(order.key, (context + k) * words) for k in (0, 1))
            row = torch.repeat_interleave(stop - start)
            gram = torch.arange(len(row)).to(row) + (stop - (stop - start).cumsum(0))[row]
            chance[row, order.key[gram] % words] += order.share[gram]
        return CausalLMOutput(logits=cast(Any, chance.log_().view(len(input_ids), -1, words)))


AutoConfig.register(NgramConfig.model_type, NgramConfig)
AutoModelForCausalLM.register(NgramConfig, NgramModel)


def _tokenizer(texts: list[str]) -> Tokenizer:
    split = pre_tokenizers.Whitespace()
    counts = Counter(word for text in texts for word, _ in split.pre_tokenize_str(text))
    if not counts:
        raise InputError("The corpus has no word. Give some text to count.")
    vocabulary = {word: index for index, word in enumerate([BOUNDARY, UNKNOWN, *sorted(counts)])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, UNKNOWN))
    tokenizer.pre_tokenizer = split
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{BOUNDARY} $A", special_tokens=[(BOUNDARY, 0)]
    )
    return tokenizer


def fit(texts: list[str], order: int, folder: Path) -> None:
    check_count("order", order, 1, MAX_ORDER)
    tokenizer = _tokenizer(texts)
    words = tokenizer.get_vocab_size()
    rows = [e.ids for e in tokenizer.encode_batch(texts, add_special_tokens=False) if e.ids]
    ids = np.concatenate([[0] * order + row + [0] for row in rows])
    predicted = np.concatenate([[False] * order + [True] * (len(row) + 1) for row in rows])
    # For each length, the distinct n-grams, and which of them ends at each position.
    keys, ending = [np.arange(words)], [ids]
    for _ in range(order - 1):
        key, index = np.unique(np.roll(ending[-1], 1) * words + ids, return_inverse=True)
        keys.append(key)
        ending.append(index)

    def counts(level: int) -> np.ndarray:
        """The longest n-grams count occurrences; shorter ones, the distinct words before them."""
        at = np.flatnonzero(predicted)
        if level + 1 < order:
            at = at[np.unique(ending[level + 1][at], return_index=True)[1]]
        return np.bincount(ending[level][at], minlength=len(keys[level]))

    sizes: dict[str, Any] = {"sizes": [len(key) for key in keys], "vocab_size": words}
    ends: dict[str, Any] = {"bos_token_id": 0, "eos_token_id": 0}
    model = NgramModel(NgramConfig(**sizes, **ends))
    unigram = counts(0) + 0.5  # so that an unknown word has a chance
    model.unigram.copy_(torch.from_numpy(unigram / unigram.sum()))
    for level, table in enumerate(model.orders, start=1):
        count, context = counts(level), keys[level] // words
        share = (count - DISCOUNT).clip(min=0) / np.bincount(context, count)[context].clip(min=1)
        table.key.copy_(torch.from_numpy(keys[level]))
        table.share.copy_(torch.from_numpy(share))
        table.backoff.copy_(torch.from_numpy(1 - np.bincount(context, share, len(table.backoff))))
    special = {"bos_token": BOUNDARY, "eos_token": BOUNDARY, "unk_token": UNKNOWN}
    with quiet():
        model.save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
