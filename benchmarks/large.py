"""What follows sampling, on real answers and on up to 100,000 chat replies."""

import random
import tempfile
from collections import defaultdict
from pathlib import Path

import treemelt as tm
from benchmarks import inputs
from benchmarks.commands import cost
from benchmarks.timing import isolated, timed
from training import texts

ANSWERS = 3960
SIZES = (1000, 10_000, 100_000)
STEPS = {
    "`diagnose`, the text alone": ["diagnose", "texts.jsonl", "--csv"],
    "`diagnose`, with prompts": ["diagnose", "replies.jsonl", "--csv"],
    "`ingest`": ["ingest", "replies.jsonl", "--out=run"],
    "`report`": ["report", "run"],
    "`report` again": ["report", "run"],
    "`recommend`": ["recommend", "run", "--goal=diverse"],
}


def chat_replies(data: Path, count: int) -> list[dict]:
    """Distinct replies, each the first half of a real one and the second half of another.

    The two are by one model, at one temperature and in one language. Exam answers keep their
    temperature and get a prompt of their own, as in a service's log; the others have no prompt.
    """
    answers = sorted((data / "texts/temperatures").glob("*.jsonl.gz"))
    real = [
        row
        for path in (*answers, data / "languages/confusion.jsonl.gz")
        for row in texts.rows(path)
    ]
    alike = defaultdict(list)

    def kind(row: dict) -> tuple:
        return row["model"], row.get("temperature"), row.get("language")

    def middle(text: str) -> int:
        """The start of a word, or in a script without spaces, of a character."""
        return text.find(" ", len(text) // 2) + 1 or len(text) // 2

    for row in real:
        alike[kind(row)].append(row["text"])
    rng, made = random.Random(0), {}
    while len(made) < count:
        row = rng.choice(real)
        first, second = row["text"], rng.choice(alike[kind(row)])
        text = first[: middle(first)] + second[middle(second) :]
        prompt = f"Question {len(made)}. {row['prompt']}" if "prompt" in row else None
        temperature = row.get("temperature", 0.3)
        made.setdefault(text, {"text": text, "prompt": prompt, "temperature": temperature})
    return list(made.values())


def first_report(data: Path, folder: Path) -> None:
    """Every second answer of GPT-3.5, against `parse` on the same texts."""
    rows = texts.rows(data / "texts/temperatures/gpt-35-turbo.jsonl.gz")[: 2 * ANSWERS : 2]
    inputs.write_rows(folder / "answers.jsonl", rows)
    (folder / "answers.txt").write_text("\n\n".join(row["text"] for row in rows), encoding="utf-8")
    cost(folder, ["ingest", "answers.jsonl", "--out=answers"])
    parse, report = (
        cost(folder, ["parse", "--file=answers.txt"]),
        cost(folder, ["report", "answers"]),
    )
    inputs.line(f"`parse`, {len(rows):,} answers", [parse])
    inputs.line(f"First `report` on them: {report[0] / parse[0]:.2f} times as long", [report])


def _diagnose_in_python(data: Path, count: int) -> float:
    replies = [row["text"] for row in chat_replies(data, count)]
    return timed(lambda: tm.diagnose(replies))[1]


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        first_report(data, Path(scratch))
        folders = [Path(scratch, str(size)) for size in SIZES]
        for size, folder in zip(SIZES, folders, strict=True):
            folder.mkdir()
            rows = chat_replies(data, size)
            inputs.write_rows(folder / "replies.jsonl", rows)
            inputs.write_rows(folder / "texts.jsonl", [{"text": row["text"]} for row in rows])
        inputs.line("`tm.diagnose`", [isolated(_diagnose_in_python, data, n) for n in SIZES])
        for title, arguments in STEPS.items():
            inputs.line(title, [cost(folder, arguments) for folder in folders])
