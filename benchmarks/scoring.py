"""Sentence scores on GPT-2 and BERT, against minicons at the best of its batch sizes."""

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from minicons.scorer import IncrementalLMScorer, MaskedLMScorer

import treemelt as tm
from benchmarks.timing import compare, timed, timed_with_products
from training import texts
from treemelt.parsing.sentences import split_sentences

CAUSAL, MASKED = "openai-community/gpt2", "google-bert/bert-base-uncased"


def causal_peer() -> Callable[[list[str]], list[float]]:
    peer = IncrementalLMScorer(CAUSAL, "cpu")
    return partial(peer.sequence_score, reduction=lambda x: x.sum(0).item(), bos_token=True)


def masked_peer() -> Callable[[list[str]], list[float]]:
    peer = MaskedLMScorer(MASKED, "cpu")
    peer.tokenizer.batch_encode_plus = peer.tokenizer.__call__  # which transformers 5 removed
    return partial(
        peer.sequence_score, reduction=lambda x: x.sum(0).item(), PLL_metric="within_word_l2r"
    )


def in_batches(peer: Callable, sentences: list[str], size: int) -> list[float]:
    starts = range(0, len(sentences), size)
    return [score for start in starts for score in peer(sentences[start : start + size])]


def race(model: str, peer: Callable, title: str, sentences: list[str], sizes: tuple) -> None:
    scorer = tm.Scorer(model)
    scorer.score(sentences[:2])
    peer(sentences[:2])
    ours, seconds, products = timed_with_products(lambda: scorer.score(sentences)["logprob"])
    trials = {size: timed(partial(in_batches, peer, sentences, size)) for size in sizes}
    size = min(trials, key=lambda size: trials[size][1])
    scores, peer_seconds = trials[size]
    compare(
        f"{model}, {title}",
        "sentences/s",
        len(sentences) / seconds,
        {f"minicons at batch {size}": len(sentences) / peer_seconds},
        f"Scores differ by {np.abs(ours - scores).max():.0e} at most; {products}.",
    )


def cases(data: Path) -> dict[str, list[str]]:
    rng = random.Random(0)
    blimp = texts.rows(data / "probes/blimp.jsonl.gz")  # 67 kinds, with 1,000 pairs of each
    pairs = [
        pair for at in range(0, len(blimp), 1000) for pair in rng.sample(blimp[at : at + 1000], 15)
    ]
    prose = [
        sentence.text
        for text in texts.wikipedia(data)[:40]
        for sentence in split_sentences(text)
        if len(sentence.words) < 40
    ]
    return {
        "BLiMP pairs": [row[side] for row in pairs for side in ("sentence_good", "sentence_bad")],
        "unrelated sentences": rng.sample(prose, 128),
    }


def main(data: Path) -> None:
    for title, sentences in cases(data).items():
        race(CAUSAL, causal_peer(), title, sentences, (16, 64))
    for title, sentences in cases(data).items():
        # minicons runs one sentence's copies at a time, so a larger batch only adds padding.
        race(MASKED, masked_peer(), title, sentences[:: len(sentences) // 32], (1,))
