"""Train the teacher, then distil it into the parser that ships. A rerun continues."""

import argparse
import json
import random
from pathlib import Path

import torch

from training.parser import treebanks
from training.parser.corpus import plain_sentences
from training.parser.fit import fit, restore
from training.parser.label import annotate
from training.parser.network import Network
from training.parser.treebanks import Example

TEACHER = ("FacebookAI/roberta-base", 12)
STUDENT = ("sentence-transformers/all-MiniLM-L12-v2", 8)
SHARD = 10_000  # sentences labelled between checkpoints

Banks = dict[str, list[Example]]


def train_teacher(train: Banks, dev: Banks, out: Path) -> None:
    rng = random.Random(0)
    # CRAFT is large and narrow, and EWT has no brackets: each epoch draws a part of them.
    epochs = [
        train["gum"]
        + train["masc"]
        + rng.sample(train["craft"], 5000)
        + rng.sample(train["ewt"], 7000)
        for _ in range(4)
    ]
    epochs[-1] += train["masc"]  # the only general text whose brackets people drew
    network = Network(*TEACHER, treebanks.label_sets(train), dropout=0.1)
    fit(network, epochs, dev, out, rate=1e-4, pieces=1000)


def labelled(teacher: Path, examples: list[Example], folder: Path) -> list[Example]:
    """The examples with the teacher's annotations wherever they have none of their own."""
    folder.mkdir(exist_ok=True)
    network, done = restore(teacher), []
    for start in range(0, len(examples), SHARD):
        path = folder / f"{start}.json"
        if not path.exists():
            rows = []
            for gold, guess in annotate(network, examples[start : start + SHARD]):
                row = vars(guess) | {name: value for name, value in vars(gold).items() if value}
                rows.append(row | {"spans": list(row["spans"].items()), "misplaced": []})
            path.with_suffix(".part").write_text(json.dumps(rows))
            path.with_suffix(".part").replace(path)
        for row in json.loads(path.read_text()):
            done.append(Example(**row | {"spans": {tuple(at): p for at, p in row["spans"]}}))
    return done


def train_student(train: Banks, dev: Banks, data: Path, teacher: Path, out: Path) -> None:
    rng, work = random.Random(0), out.parent
    general = labelled(teacher, train["gum"] + train["masc"] + train["ewt"], work / "general")
    silver = labelled(teacher, [Example(words) for words in plain_sentences(data)], work / "silver")
    epochs = [
        general + silver + rng.sample(train["craft"], 4000),
        general + rng.sample(silver, len(silver) // 2),
    ]
    network = Network(*STUDENT, treebanks.label_sets(train))
    fit(network, epochs, dev, out, rate=4e-4, pieces=1200, salad_share=0.06)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="folder with treebanks/, texts/ and detection/")
    options.add_argument("work", type=Path, help="folder for checkpoints")
    arguments = options.parse_args()
    torch.manual_seed(0)
    arguments.work.mkdir(parents=True, exist_ok=True)
    train, dev = treebanks.training(arguments.data), treebanks.development(arguments.data)
    teacher = arguments.work / "teacher.safetensors"
    if not teacher.exists():
        train_teacher(train, dev, teacher)
    train_student(train, dev, arguments.data, teacher, arguments.work / "student.safetensors")


if __name__ == "__main__":
    main()
