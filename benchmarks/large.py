"""A run of 100,000 texts: sentences of Wikipedia, dealt out to 250 prompts and 20 temperatures."""

import tempfile
from itertools import islice
from pathlib import Path

from benchmarks import inputs
from benchmarks.commands import cost
from training import texts
from treemelt.parsing.sentences import split_sentences

TEXTS = 100_000
STEPS = {
    "`ingest`": ["ingest", "texts.jsonl", "--out=run"],
    "`report`": ["report", "run"],
    "`report` again": ["report", "run"],
    "`recommend`": ["recommend", "run", "--goal=diverse"],
}


def main(data: Path) -> None:
    sentences = (s.text for text in texts.wikipedia(data) for s in split_sentences(text))
    rows = [
        {"text": text, "prompt": f"Prompt {i // 400}", "temperature": i % 20 / 10, "model": "dealt"}
        for i, text in enumerate(islice(sentences, TEXTS))
    ]
    with tempfile.TemporaryDirectory() as scratch:
        inputs.write_rows(Path(scratch, "texts.jsonl"), rows)
        for title, arguments in STEPS.items():
            inputs.line(f"{title}, {len(rows):,} texts", [cost(Path(scratch), arguments)])
