"""The treebanks as training examples, with their development sets held apart."""

import gzip
import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from nltk import Tree

from training.parser.conventions import chains, join_hyphens, reconcile

MAX_WORDS = 80
MIN_CHAIN_COUNT = 12
WORD_FIELDS = ("tags", "classes", "relations")


@dataclass
class Example:
    """A sentence and whichever annotations it has."""

    words: list[str]
    tags: list[str] | None = None
    classes: list[str] | None = None
    heads: list[int] | None = None
    relations: list[str] | None = None
    # Per span, a probability for each chain of labels; the rest is for "no bracket".
    spans: dict[tuple[int, int], dict[str, float]] | None = None
    misplaced: range = field(default=range(0))  # the words that were shuffled


def read_trees(path: Path, joined_share: float = 0.0) -> list[Example]:
    rng = random.Random(0)
    examples = []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for tree in filter(None, (reconcile(Tree.fromstring(line)) for line in lines)):
            joined = join_hyphens(tree) if rng.random() < joined_share else tree
            words, tags = map(list, zip(*joined.pos(), strict=True))
            spans = {span: {chain: 1.0} for span, chain in chains(joined).items()}
            examples.append(Example(words, tags if joined == tree else None, spans=spans))
    return examples


def read_dependencies(path: Path) -> list[Example]:
    examples = []
    for block in gzip.decompress(path.read_bytes()).decode().strip().split("\n\n"):
        rows = [line.split("\t") for line in block.split("\n") if line.split("\t")[0].isdigit()]
        _, words, _, classes, tags, _, heads, relations, *_ = map(list, zip(*rows, strict=True))
        examples.append(Example(words, tags, classes, list(map(int, heads)), relations))
    return examples


def _gum(folder: Path, part: str) -> list[Example]:
    """GUM's dependencies, each with the brackets over the same words."""
    spans = {tuple(e.words): e.spans for e in read_trees(folder / f"gum-{part}.ptb.gz")}
    examples = read_dependencies(folder / f"gum-{part}.conllu.gz")
    for example in examples:
        example.spans = spans.get(tuple(example.words))
    return examples


def _masc(folder: Path, held_out: bool) -> list[Example]:
    """MASC has no split of its own: every twelfth run of 40 sentences is held out."""
    examples = [
        example
        for part in ("written", "spoken")
        for example in read_trees(folder / f"masc-{part}.ptb.gz", joined_share=0.3)
    ]
    return [e for index, e in enumerate(examples) if (index // 40 % 12 == 5) == held_out]


def training(data: Path) -> dict[str, list[Example]]:
    folder = data / "treebanks"
    banks = {
        "gum": _gum(folder, "train"),
        "masc": _masc(folder, held_out=False),
        "craft": read_trees(folder / "craft.ptb.gz", joined_share=0.5),
        "ewt": read_dependencies(folder / "ewt-train.conllu.gz"),
    }
    return {name: [e for e in bank if len(e.words) <= MAX_WORDS] for name, bank in banks.items()}


def development(data: Path) -> dict[str, list[Example]]:
    """What every choice is made on. MCTB and EWT's development set are for evaluation alone."""
    folder = data / "treebanks"
    return {"gum": _gum(folder, "dev"), "masc": _masc(folder, held_out=True)}


def label_sets(train: dict[str, list[Example]]) -> dict[str, list[str]]:
    """The outputs of each head. Chain 0 is "no bracket"."""
    examples = [example for bank in train.values() for example in bank]
    labels = {
        name: sorted({label for e in examples for label in getattr(e, name) or ()})
        for name in WORD_FIELDS
    }
    counts = Counter(c for e in examples for span in (e.spans or {}).values() for c in span)
    common = {chain for chain, count in counts.items() if count >= MIN_CHAIN_COUNT}
    return labels | {"chains": ["", *sorted(common | {chain.split()[0] for chain in counts})]}
