"""What follows sampling, on real answers and on up to 100,000 chat replies."""

import tempfile
from pathlib import Path

import treemelt as tm
from benchmarks import inputs
from benchmarks.commands import cost
from benchmarks.replies import chat_replies
from benchmarks.timing import isolated, timed
from training import texts

ANSWERS = 3960
SIZES = (1000, 10_000, 100_000)
STEPS = {
    "`diagnose`, the text alone": ["diagnose", "texts.jsonl", "--csv"],
    "`ingest`": ["ingest", "replies.jsonl", "--out=run"],
    "`report`": ["report", "run"],
    "`report` again": ["report", "run"],
    "`recommend`": ["recommend", "run", "--goal=diverse"],
}


def answers(data: Path) -> list[dict]:
    """Every second answer of GPT-3.5."""
    return texts.rows(data / "texts/temperatures/gpt-35-turbo.jsonl.gz")[: 2 * ANSWERS : 2]


def first_report(data: Path, folder: Path) -> None:
    """Against `parse` on the same texts."""
    rows = answers(data)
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
