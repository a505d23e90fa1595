"""Inputs of a small size, a usual one and ten times that, which nothing was tuned to."""

import json
from pathlib import Path

from training import texts

MODEL = "openai-community/gpt2"
SCALES = (1, 10, 100)


def write_rows(path: Path, rows: list[dict]) -> None:
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")


def write(data: Path, folder: Path, scale: int) -> None:
    """At scale 1: 1,000 words, 10 answers, 10 pairs, 10 sentences, and 1 answer as `few`."""
    answers = [
        row
        for model in ("gpt-4", "llama-2-70b-chat")
        for row in texts.rows(data / f"texts/temperatures/{model}.jsonl.gz")
    ]
    answers.sort(key=lambda row: (row["model"], row["prompt"]))
    pairs = texts.rows(data / "probes/blimp.jsonl.gz")[7 :: 6700 // scale][: 10 * scale]
    words = "\n\n".join(texts.wikipedia(data)[1500:]).split(" ")
    folder.mkdir()
    write_rows(folder / "answers.jsonl", answers[: 10 * scale])
    write_rows(folder / "few.jsonl", [{"text": row["text"]} for row in answers[:scale]])
    write_rows(folder / "pairs.jsonl", pairs)
    (folder / "book.txt").write_text(" ".join(words[: 1000 * scale]), encoding="utf-8")
    (folder / "lines.txt").write_text("\n".join(row["sentence_good"] for row in pairs))


def line(title: str, cells: list[tuple[float, float]]) -> None:
    """A table row: seconds at each scale, then the greatest peak memory in GB."""
    times = " | ".join(f"{seconds:.2f} s" for seconds, _ in cells)
    print(f"| {title} | {times} | {max(memory for _, memory in cells):.1f} GB |", flush=True)
