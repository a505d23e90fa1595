"""Every command from a cold process, at each scale of `inputs`."""

import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from benchmarks import inputs, replies
from benchmarks.inputs import MODEL, SCALES
from benchmarks.timing import timed

COMMAND = [sys.executable, "-m", "treemelt"]
SWEEP = [MODEL, "--prompt=The tide had turned when", "--temperatures=0.2:2:0.2", "--max-tokens=24"]
FIXED = {
    "`--help`": ["--help"],
    "`parse`, one sentence": ["parse", "One sentence."],
    "`diff`": ["diff", "Time flies like an arrow.", "Fruit flies like a banana."],
    "`check`": ["check", MODEL],
    "`run`, the demo": ["run", MODEL],
    "`tune`, by default": ["tune", MODEL, "--goal=diverse", "--out=tuned"],
}
# Titles give the usual size. Later lines use what earlier ones stored.
SCALED = {
    "`parse`, 10,000 words": ["parse", "--file=book.txt"],
    "`shapes`, 10,000 words": ["shapes", "book.txt"],
    "`ngram`, 10,000 words": ["ngram", "book.txt", "--out=ngram", "--order=3"],
    "`score`, 100 sentences": ["score", "--file=lines.txt"],
    "`probe`, 100 pairs": ["probe", MODEL, "pairs.jsonl"],
    "`thermometer`, 10 answers": ["thermometer", "few.jsonl"],
    "`detect`, 10 answers": ["detect", "few.jsonl"],
    "`sample`, 100 texts of 24 tokens": ["sample", *SWEEP, "--samples={scale}", "--out=sweep"],
    "`run`, on those samples": ["run", *SWEEP, "--samples={scale}", "--out=sweep"],
    "`ingest`, 100 answers": ["ingest", "answers.jsonl", "--out=run"],
    "`report`, on those answers": ["report", "run"],
    "`report` again": ["report", "run"],
    "`recommend`": ["recommend", "run", "--goal=accuracy", r'--extract=Answer\("(.)'],
    "`diagnose`, 1,000 replies": ["diagnose", "replies.jsonl"],
    "`ingest`, those as CSV": ["ingest", "replies.csv", "--out=csv"],
    "`ingest`, as conversations": ["ingest", "chats.jsonl", "--out=chats"],
    "`ingest`, as a log of OpenAI's API": ["ingest", "openai.jsonl", "--out=openai"],
    "`ingest`, of lm-evaluation-harness": ["ingest", "samples_task.jsonl", "--out=harness"],
    "`ingest`, of Inspect": ["ingest", "inspect.json", "--out=inspect"],
    "`ingest`, of promptfoo": ["ingest", "promptfoo.json", "--out=promptfoo"],
    "`ingest`, 100 answers of each of two models": ["ingest", "two.jsonl", "--out=two"],
    "`compare`, on those": ["compare", "two:gpt-4", "two:llama-2-70b-chat"],
    "`compare` again": ["compare", "two:gpt-4", "two:llama-2-70b-chat"],
    "`search`, in those": ["search", "NP < SBAR", "two"],
}


def _peak(process: subprocess.Popen) -> tuple[int, float]:
    _, status, usage = os.wait4(process.pid, 0)
    return status, usage.ru_maxrss / 1e6


def cost(folder: Path, arguments: list[str]) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    with tempfile.TemporaryFile("w+") as log:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": log}
        (status, memory), seconds = timed(
            lambda: _peak(subprocess.Popen(COMMAND + arguments, **options))
        )
        log.seek(0)
        assert status == 0, log.read()
    return seconds, memory


def explore() -> tuple[float, float]:
    """Until its page has been served."""
    process = subprocess.Popen([*COMMAND, "explore", MODEL], stderr=subprocess.PIPE, text=True)
    urls = (url for line in process.stderr for url in re.findall(r"http://127\.0\.0\.1\S+", line))
    seconds = timed(lambda: urllib.request.urlopen(next(urls)).read())[1]
    process.terminate()
    return seconds, _peak(process)[1]


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for title, arguments in FIXED.items():
            inputs.line(title, [cost(folder, arguments)])
        inputs.line("`explore`, to its first page", [explore()])
        for scale in SCALES:
            inputs.write(data, folder / str(scale), scale)
            replies.write(data, folder / str(scale), scale)
        for title, arguments in SCALED.items():
            costs = [
                cost(folder / str(scale), [part.format(scale=scale) for part in arguments])
                for scale in SCALES
            ]
            inputs.line(title, costs)
