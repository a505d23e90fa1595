"""Every public call at each scale of `inputs`. Each call has a fresh process, so the small input
pays for the imports and the model, and the other two show the work alone.
"""

import json
import os
import tempfile
from functools import cache, cached_property
from pathlib import Path

import treemelt as tm
from benchmarks import inputs, replies
from benchmarks.inputs import MODEL, SCALES
from benchmarks.timing import isolated, timed

scorer = cache(lambda: tm.Scorer(MODEL))


class Given:
    """The inputs at one scale, from the current folder."""

    def __init__(self, scale: int) -> None:
        self.scale = scale
        self.book = Path("book.txt").read_text(encoding="utf-8")
        self.lines = Path("lines.txt").read_text().splitlines()
        self.answers = [row["text"] for row in self.rows("answers")]
        self.few, self.some = self.answers[:scale], self.lines[:scale]
        self.sweep = {"prompts": ["The tide"], "temperatures": "0.2:2:0.2", "max_tokens": 8}

    @cached_property
    def trees(self) -> "tm.Forest":
        return tm.Forest.from_brackets(Path("book.ptb").read_text(encoding="utf-8"))

    def rows(self, name: str) -> list[dict]:
        return list(map(json.loads, Path(f"{name}.jsonl").read_text().splitlines()))

    def parse(self) -> None:
        lines = (tree.brackets() for forest in tm.parse_file("book.txt") for tree in forest)
        Path("book.ptb").write_text("\n".join(lines), encoding="utf-8")

    def tables(self) -> None:
        run = tm.Run.open("sweep")
        for table in (run.samples, run.texts, run.sentences, run.trees, run.curves, run.findings):
            table()

    def fit_detector(self) -> None:
        sides = (self.book.split() * 2, " ".join(self.answers).split() * 3)
        starts = range(0, 70 * (24 + self.scale), 70)
        tm.fit_detector(*([" ".join(words[i : i + 70]) for i in starts] for words in sides))


# Titles give the usual size. Later lines use what earlier ones stored.
CALLS = {
    "`parse_file` to brackets, 10,000 words": Given.parse,
    "`parse`, 100 sentences": lambda g: tm.parse(g.lines),
    "`diff`, 10 pairs": lambda g: [tm.diff(line, g.lines[-1]) for line in g.some],
    "`Forest.from_brackets`, 400 trees": lambda g: g.trees,
    "Graph measures, 400 trees": lambda g: (g.trees.mean_distance(), g.trees.radius()),
    "`svg` and `pretty`, 400 trees": lambda g: [(t.svg(), t.pretty()) for t in g.trees],
    "`to_nltk` and `to_networkx`, 400 trees": lambda g: [
        (t.to_nltk(), t.to_networkx()) for t in g.trees
    ],
    "`edit_distances`, 400 trees by 40": lambda g: tm.edit_distances(g.trees, g.trees[:40]),
    "`similarities`, all pairs of 400": lambda g: tm.similarities(g.trees),
    "`nearest`, among 400": lambda g: tm.nearest(g.trees[0], g.trees),
    "`node_similarities`, 10 pairs": lambda g: [
        tm.node_similarities(t, g.trees[0]) for t in g.trees[: g.scale]
    ],
    "`shape_table`, 400 trees": lambda g: tm.shape_table(g.trees),
    "`self_bleu`, 100 answers": lambda g: tm.self_bleu(g.answers),
    "`fit_ngram`, 10,000 words": lambda g: tm.fit_ngram(g.book, "ngram", 3),
    "`Scorer.score`, 100 sentences": lambda g: scorer().score(g.lines),
    "`.tokens`, 100 sentences": lambda g: scorer().tokens(g.lines, top=5),
    "`.words`, 100 sentences": lambda g: scorer().words(g.lines),
    "`.shade`, 10 sentences": lambda g: scorer().shade(" ".join(g.some)),
    "`.context_gain`, 10 sentences": lambda g: scorer().context_gain(" ".join(g.some)),
    "`.temperature`, 10 sentences": lambda g: scorer().temperature(g.some),
    "`.probe`, 10 pairs": lambda g: scorer().probe(zip(g.some, g.lines[::-1], strict=False)),
    "`.rank`, 10 options": lambda g: scorer().rank("She said: {}", g.lines[: g.scale + 1]),
    "`.classify`, 10 sentences": lambda g: scorer().classify(g.some),
    "`.bias`, 10 phrases": lambda g: scorer().bias("{word} So {} left.", g.some, ["he", "she"]),
    "`.one_step`, 10 prompts": lambda g: scorer().one_step(g.some),
    "`.entropy_onsets`, 10 prompts": lambda g: scorer().entropy_onsets(g.some),
    "`.next_token`, after 10 words": lambda g: scorer().next_token(g.book[: 60 * g.scale][:3000]),
    "`.embeddings`, 10 words": lambda g: scorer().embeddings(
        g.book[: 60 * g.scale][:3000], "final"
    ),
    "`detect`, 10 answers": lambda g: tm.detect(g.few),
    "`fit_detector`, 34 texts a side": Given.fit_detector,
    "`plan`, 10,000 texts": lambda g: tm.plan(MODEL, **g.sweep, samples=100 * g.scale, out="plan"),
    "`sample`, 100 texts of 8 tokens": lambda g: tm.sample(
        MODEL, **g.sweep, samples=g.scale, out="sweep"
    ),
    "`sweep`, on those samples": lambda g: tm.sweep(MODEL, **g.sweep, samples=g.scale, out="sweep"),
    "`Run.open` and all its tables": Given.tables,
    "`Run.recommend`": lambda g: tm.Run.open("sweep").recommend("diverse"),
    "`report` again": lambda g: tm.report(tm.Run.open("sweep")),
    "`ingest`, 100 answers": lambda g: tm.ingest(["answers.jsonl"], out="run"),
    "`diagnose`, 1,000 replies": lambda g: tm.diagnose(row["text"] for row in g.rows("replies")),
    "`grade`, 1,000 solutions of GSM8K": lambda g: tm.grade(g.rows("solutions")),
    "`measure`, the indices of 100 answers": lambda g: tm.measure(g.answers),
    "`ingest` and `compare`, 100 answers a side": lambda g: tm.compare(
        (tm.ingest("two.jsonl", out="two"), "gpt-4"), "two:llama-2-70b-chat"
    ),
    "`giveaways`, on those": lambda g: tm.giveaways("two", "gpt-4", "llama-2-70b-chat"),
    "`search`, in those": lambda g: tm.search("NP < SBAR", "two"),
    "`divergence`, 10 samples": lambda g: tm.divergence(
        MODEL, "The tide", "The tides", temperatures=[1], samples=g.scale + 1, max_tokens=16
    ),
}


def at_each_scale(title: str, folder: Path) -> list[float]:
    seconds = []
    for scale in SCALES:
        os.chdir(folder / str(scale))
        given = Given(scale)
        seconds.append(timed(lambda given=given: CALLS[title](given))[1])
    return seconds


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for scale in SCALES:
            inputs.write(data, Path(scratch, str(scale)), scale)
            replies.write(data, Path(scratch, str(scale)), scale)
        for title in CALLS:
            times, memory = isolated(at_each_scale, title, Path(scratch))
            inputs.line(title, [(seconds, memory) for seconds in times])
