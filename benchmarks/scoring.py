"""Sentence scores on GPT-2, against minicons at the best of its batch sizes."""

import random
from pathlib import Path

import numpy as np
from minicons.scorer import IncrementalLMScorer

import treemelt as tm
from benchmarks.timing import compare, timed
from training import texts
from treemelt.parsing.sentences import split_sentences

MODEL = "openai-community/gpt2"
BATCH_SIZES = (16, 64)


def minicons(peer: IncrementalLMScorer, sentences: list[str], size: int) -> list[float]:
    batches = (sentences[start : start + size] for start in range(0, len(sentences), size))
    return [
        score
        for batch in batches
        for score in peer.sequence_score(batch, reduction=lambda x: x.sum(0).item(), bos_token=True)
    ]


def main(data: Path) -> None:
    rng, scorer, peer = random.Random(0), tm.Scorer(MODEL), IncrementalLMScorer(MODEL, "cpu")
    pairs = rng.sample(texts.rows(data / "probes/blimp.jsonl.gz"), 400)
    prose = [
        s.text
        for text in texts.wikipedia(data)[:40]
        for s in split_sentences(text)
        if len(s.words) < 40
    ]
    cases = {
        "BLiMP pairs": [row[side] for row in pairs for side in ("sentence_good", "sentence_bad")],
        "unrelated sentences": rng.sample(prose, 128),
    }
    scorer.score(prose[:8])
    minicons(peer, prose[:8], 8)
    for title, sentences in cases.items():
        ours, seconds = timed(lambda s=sentences: scorer.score(s)["logprob"])
        trials = {
            size: timed(lambda s=sentences, n=size: minicons(peer, s, n)) for size in BATCH_SIZES
        }
        size = min(trials, key=lambda size: trials[size][1])
        gap = np.abs(ours - trials[size][0]).max()
        peers = {f"minicons at batch {size}": len(sentences) / trials[size][1]}
        compare(
            title,
            "sentences/s",
            len(sentences) / seconds,
            peers,
            f"Scores differ by {gap:.0e} at most.",
        )
