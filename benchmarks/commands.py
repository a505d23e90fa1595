"""Every command from a cold process, on a small input, a usual one and ten times that."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import timed
from training import texts

MODEL = "openai-community/gpt2"
SCALES = (1, 10, 100)


def run(title: str, folder: Path, *arguments: object) -> None:
    def wait() -> float:
        command = [sys.executable, "-m", "treemelt", *map(str, arguments)]
        process = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return usage.ru_maxrss / 1e6

    memory, seconds = timed(wait)
    print(f"{title:40} {seconds:7.2f} s {memory:5.2f} GB", flush=True)


def at_scale(data: Path, folder: Path, scale: int) -> None:
    answers = texts.rows(data / "texts/temperatures/llama-2-70b-chat.jsonl.gz")
    answers += texts.rows(data / "texts/temperatures/llama-2-7b-chat.jsonl.gz")
    pairs = texts.rows(data / "probes/blimp.jsonl.gz")[:: 67_000 // (10 * scale)][: 10 * scale]
    tables = {"answers": answers[: 10 * scale], "few": answers[:scale], "pairs": pairs}
    for name, rows in tables.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "book.txt").write_text(
        " ".join("\n\n".join(texts.wikipedia(data)).split(" ")[: 1000 * scale])
    )
    (folder / "lines.txt").write_text("\n".join(row["sentence_good"] for row in pairs))
    jobs = {
        f"parse, {1000 * scale:,} words": ("parse", "--file=book.txt"),
        f"ngram, {1000 * scale:,} words": ("ngram", "book.txt", "--out=ngram", "--order=3"),
        f"score, {10 * scale:,} sentences": ("score", "--file=lines.txt"),
        f"probe, {10 * scale:,} pairs": ("probe", MODEL, "pairs.jsonl"),
        f"thermometer, {scale} texts": ("thermometer", "few.jsonl"),
        f"detect, {scale} texts": ("detect", "few.jsonl"),
        f"ingest, {10 * scale:,} texts": ("ingest", "answers.jsonl", "--out=run"),
        f"recommend, {10 * scale:,} texts": (
            "recommend",
            "run",
            r'--extract=Answer\("(.)',
            "--goal=accuracy",
        ),
        f"report, {10 * scale:,} texts": ("report", "run"),
        f"report again, {10 * scale:,} texts": ("report", "run"),
    }
    for title, arguments in jobs.items():
        run(title, folder, *arguments)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run("--help", folder, "--help")
        run("parse, one sentence", folder, "parse", "One sentence.")
        run("diff", folder, "diff", "Time flies like an arrow.", "Fruit flies like a banana.")
        run("run, the demo", folder, "run", MODEL)
        for scale in SCALES:
            (folder / str(scale)).mkdir()
            at_scale(data, folder / str(scale), scale)
