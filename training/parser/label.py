"""A network's annotations of sentences: for distillation and for development scores."""

from collections.abc import Iterator

import numpy as np
import torch

from training.parser.batches import Batcher
from training.parser.network import Network
from training.parser.treebanks import WORD_FIELDS, Example

MIN_PROBABILITY = 0.01  # what is less likely counts towards "no bracket"


def annotate(network: Network, examples: list[Example]) -> Iterator[tuple[Example, Example]]:
    """Each example beside the network's own version of it, shortest first."""
    batcher, labels = Batcher(network), network.spec["labels"]
    for group in batcher.groups(examples, pieces=1500):
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            logits = network(batcher.inputs(group))
            heads = logits["heads"].argmax(-1)
            logits["relations"] = network.relations(logits, heads)
        best = {name: logits[name].argmax(-1).tolist() for name in WORD_FIELDS}
        probabilities = logits["chains"].float().softmax(-1).numpy()
        starts, ends = (a.tolist() for a in np.triu_indices(heads.shape[1] + 1, 1))
        for row, example in enumerate(group):
            n = len(example.words)
            guess = Example(example.words, heads=heads[row, :n].tolist(), spans={})
            for name in WORD_FIELDS:
                setattr(guess, name, [labels[name][i] for i in best[name][row][:n]])
            for span, chain in np.argwhere(probabilities[row, :, 1:] > MIN_PROBABILITY).tolist():
                if ends[span] <= n:
                    found = guess.spans.setdefault((starts[span], ends[span]), {})
                    found[labels["chains"][chain + 1]] = float(probabilities[row, span, chain + 1])
            yield example, guess


def development_scores(network: Network, examples: list[Example]) -> dict[str, float]:
    """Quick scores for following a run: brackets over one half, and undecoded arcs."""
    right = total = arcs = words = 0
    for gold, guess in annotate(network.eval(), examples):
        if gold.spans:
            a, b = (
                {
                    (span, label)
                    for span, chains in example.spans.items()
                    for chain, probability in chains.items()
                    for label in chain.split()
                    if probability > 0.5
                }
                for example in (gold, guess)
            )
            right, total = right + 2 * len(a & b), total + len(a) + len(b)
        if gold.heads:
            a, b = (set(enumerate(zip(e.heads, e.relations, strict=True))) for e in (gold, guess))
            arcs, words = arcs + len(a & b), words + len(a)
    return {"F1": round(100 * right / total, 2)} | (
        {"LAS": round(100 * arcs / words, 2)} if words else {}
    )
