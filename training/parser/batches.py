"""Examples as padded tensors."""

import random
from collections.abc import Iterator

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from training.parser.network import Network
from training.parser.treebanks import WORD_FIELDS, Example
from treemelt.parsing.decode import span_row
from treemelt.parsing.pieces import PieceEncoder

UNKNOWN = -100  # the target that cross_entropy ignores


def _pad(rows: list, fill: int = 0) -> Tensor:
    return pad_sequence([torch.as_tensor(row) for row in rows], True, fill)


class Batcher:
    def __init__(self, network: Network) -> None:
        self.encode = PieceEncoder(Tokenizer.from_pretrained(network.spec["encoder"]))
        self.index = {
            name: {label: i for i, label in enumerate(labels)}
            for name, labels in network.spec["labels"].items()
        }

    def groups(self, examples: list[Example], pieces: int) -> Iterator[list[Example]]:
        """Groups of like length, of about `pieces` pieces each."""
        group: list[Example] = []
        lengths = [len(self.encode(example.words)["ids"]) for example in examples]
        for index in sorted(range(len(examples)), key=lengths.__getitem__):
            group.append(examples[index])
            if len(group) * lengths[index] >= pieces:
                yield group
                group = []
        if group:
            yield group

    def inputs(self, group: list[Example]) -> dict[str, Tensor]:
        encoded = [self.encode(example.words) for example in group]
        batch = {name: _pad([row[name] for row in encoded]) for name in encoded[0]}
        batch["mask"] = _pad([[1] * len(row["ids"]) for row in encoded])
        batch["length"] = torch.tensor([len(example.words) for example in group])
        return batch

    def targets(self, group: list[Example]) -> dict[str, Tensor]:
        def known(example: Example, name: str) -> list[int]:
            values = getattr(example, name) or [UNKNOWN] * len(example.words)
            return [v if isinstance(v, int) else self.index[name][v] for v in values]

        targets = {
            name: _pad([known(example, name) for example in group], UNKNOWN)
            for name in (*WORD_FIELDS, "heads")
        }
        targets["misplaced"] = _pad(
            [[int(i in e.misplaced) for i in range(len(e.words))] for e in group], UNKNOWN
        )
        return targets | {"chains": self._chains(group)}

    def _chains(self, group: list[Example]) -> Tensor:
        """(examples, spans, chains) probabilities; all zero for padding and missing trees."""
        n, index = max(len(example.words) for example in group), self.index["chains"]
        ends = torch.triu_indices(n + 1, n + 1, 1)[1]
        target = torch.zeros(len(group), len(ends), len(index)).numpy()
        for row, example in zip(target, group, strict=True):
            row[:, 0] = (ends <= len(example.words)).numpy() & (example.spans is not None)
            for (start, end), probabilities in (example.spans or {}).items():
                span = row[span_row(start, end, n)]
                for chain, probability in probabilities.items():
                    span[index.get(chain) or index[chain.split()[0]]] += probability
                    span[0] -= probability
        return torch.from_numpy(target)


def shuffled(example: Example, rng: random.Random) -> Example:
    """Word salad: the whole sentence shuffled, or a stretch of it."""
    words, n = list(example.words), len(example.words)
    width = n if n < 10 or rng.random() < 0.6 else rng.randint(6, n - 1)
    start = rng.randint(0, n - width)
    if width == n and rng.random() < 0.5:  # the final stop must not be the only clue
        width -= 1
    words[start : start + width] = rng.sample(words[start : start + width], width)
    if rng.random() < 0.3:  # nor the capital
        words = [w.lower() if w == example.words[0] else w for w in words]
        words[0] = words[0].capitalize()
    same = [w.lower() for w in words] == [w.lower() for w in example.words]
    return Example(words, misplaced=range(0) if same else range(start, start + width))
