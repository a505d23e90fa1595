"""The plain texts of the data folder."""

import gzip
import json
from pathlib import Path


def rows(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def wikipedia(data: Path) -> list[str]:
    return [row["text"] for row in rows(data / "texts/wikipedia.jsonl.gz")]


def classics(data: Path) -> dict[str, str]:
    paths = sorted((data / "texts/classics").glob("*.txt"))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}
