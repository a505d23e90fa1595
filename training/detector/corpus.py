"""Human and machine texts of many kinds, split by source document."""

import gzip
import random
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import conllu
import pandas as pd

from training import texts
from training.detector.edits import EDITS, sentences
from treemelt.detection.cleaning import MAX_WORDS, clean

FEWEST_WORDS = 40
DOMAINS = {
    "xsum": "news",
    "writing": "stories",
    "pubmed": "medical answers",
    "peerread": "peer reviews",
    "squad": "encyclopedia",
    "student_essay": "school essays",
}
REWRITES = "rewrites"  # of human texts of 19 kinds, by assistants
# Domains are left out of a fit a fold at a time. These join the fold of another, and the rest have
# their own. The rewrites' 19 kinds of text are dealt into three folds.
FOLDS = {
    "Wikipedia": "encyclopedia",
    "replies": "encyclopedia",
    "papers": "medical answers",
    "letters and journalism": "news",
    "classics": "school essays",
    "ten genres": "peer reviews",
    "web": REWRITES,
}
REWRITE_FOLDS = (REWRITES, "news", "stories")
# The first pattern that a generator's name matches gives its family.
FAMILIES = {
    "human": r"human",
    "GPT-2 and OPT": r"gpt2|opt-",
    "EleutherAI": r"gpt-(j|neo)",
    "OpenAI": r"gpt-|davinci",
    "Qwen": r"qwen",
    "Mistral": r"mistral",
    "Cohere": r"command-r",
    "Llama": r"llama|llemma|vicuna|wizardmath|fusellm",
}
# The same for its kind. The "tuned" models were tuned on instructions, but continue a text as a
# base model does, so they are reported apart.
KINDS = {
    "human": r"human",
    "tuned": r"sharegpt|vicuna|wizardmath|llama-2-7b-chat-hf",
    "assistant": r"instruct|chat|gpt-[34]|mistral|command-r|llama-3-70b",
    "base": r"",
}
# How many texts are kept of one kind, family and domain, since reading them all would take hours.
MOST_TEXTS = {"human": 1000, "assistant": 400, "base": 200, "tuned": 80}
SAMPLE = 11_600  # of the texts that remain are drawn at random; every rewrite is kept too
EDITED_SHARE = 0.1  # of the texts also appear in an edited form


class Text(NamedTuple):
    text: str
    domain: str
    document: str  # texts that share one were written from the same prompt, or cut from one work
    generator: str = "human"
    fold: str = ""  # only where its domain does not decide it


def generated(data: Path) -> Iterator[Text]:
    """The detection corpora, in which each machine text has a human one for the same prompt."""
    for name in ("generators", "fast-detect-gpt", "outfox", "rewrites"):
        table = pd.DataFrame(texts.rows(data / f"detection/{name}.jsonl.gz"))
        topics = sorted(set(table["domain"]))
        for _, own in table.groupby("prompt_id"):
            # The corpora cut one human text to several lengths, of which the longest is kept.
            human = max(own.loc[own["label"] == "human", "text"], key=len, default="")
            # They overlap too, so a document is known by its opening and not by its number.
            document = " ".join(re.findall(r"[a-z]+", human.lower())[:10])
            domain = REWRITES if name == REWRITES else DOMAINS[own["domain"].iloc[0]]
            fold = (
                REWRITE_FOLDS[topics.index(own["domain"].iloc[0]) % 3] if name == REWRITES else ""
            )
            yield Text(human, domain, document, fold=fold)
            for row in own[own["label"] == "machine"].itertuples():
                yield Text(row.text, domain, document, row.generator, fold)


def replies(data: Path) -> Iterator[Text]:
    """Assistants' replies to requests, which have no human counterpart."""
    table = pd.DataFrame(texts.rows(data / "languages/confusion.jsonl.gz"))
    for model, own in table[table["language"] == "en"].groupby("model"):
        for number, text in enumerate(own["text"]):  # each model had the same prompts, in order
            yield Text(text, "replies", f"reply {number}", model)


def _treebank_documents(path: Path) -> dict[str, list[str]]:
    documents: dict[str, list[str]] = {}
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for sentence in conllu.parse_incr(lines, fields=["id"]):
            if "newdoc id" in sentence.metadata:
                document = documents[sentence.metadata["newdoc id"]] = []
            document.append(sentence.metadata["text"])
    return documents


def _tree_sentence(tree: str) -> str:
    """The words of a bracketed tree, spaced as they were written, as far as that can be told."""
    leaves = re.findall(r"\(([^\s()]+) ([^\s()]+)\)", tree)
    text = " ".join(word for tag, word in leaves if tag not in ("-NONE-", "SU", "CODE"))
    for name, bracket in zip(("LRB", "RRB", "LSB", "RSB", "LCB", "RCB"), "()[]{}", strict=True):
        text = text.replace(f"-{name}-", bracket)
    text = re.sub(r" ([-/]) ", r"\1", text)
    return re.sub(r" (?=[,.;:!?%)\]]|'[a-z]|n't)|(?<=[(\[$]) ", "", text)


def _tree_documents(path: Path, size: int) -> dict[str, list[str]]:
    """These treebanks do not mark their documents, so runs of sentences stand in for them."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        found = [_tree_sentence(line) for line in lines]
    return {f"{path.name} {n}": found[n : n + size] for n in range(0, len(found), size)}


def _passages(parts: Iterable[str]) -> Iterator[str]:
    """Runs of whole sentences, each as long as the detector reads, but for the last."""
    words: list[str] = []
    for sentence in parts:
        words += sentence.split()
        if len(words) >= MAX_WORDS:
            yield " ".join(words)
            words = []
    yield " ".join(words)


def by_people(data: Path) -> Iterator[Text]:
    """Human prose that has no machine counterpart."""
    trees, rng = data / "treebanks", random.Random(0)
    articles = {f"article {n}": sentences(text) for n, text in enumerate(texts.wikipedia(data))}
    classics = {name: sentences(text) for name, text in texts.classics(data).items()}
    sources = {  # the documents of each domain, and how many passages to take from each
        "Wikipedia": (articles, 1),
        "classics": (classics, 110),
        "papers": (_tree_documents(trees / "craft.ptb.gz", 320), 7),
        "ten genres": (_treebank_documents(trees / "gum-train.conllu.gz"), 4),
        "web": (_treebank_documents(trees / "ewt-train.conllu.gz"), 4),
        "letters and journalism": (_tree_documents(trees / "masc-written.ptb.gz", 60), 6),
    }
    for domain, (documents, most) in sources.items():
        for document, parts in documents.items():
            found = list(_passages(parts))
            for text in rng.sample(found, min(most, len(found))):
                yield Text(text, domain, document)


def _first_match(patterns: dict[str, str], name: str) -> str:
    return next(key for key, pattern in patterns.items() if re.search(pattern, name.lower()))


def _cut(text: str, key: str) -> str:
    """To a length that the key decides, so that length says nothing about who wrote a text."""
    return " ".join(clean(text).text.split()[: random.Random(key).randint(55, 240)])


def _edited(table: pd.DataFrame) -> pd.DataFrame:
    """Both sides are edited alike, so that a mistake is not learnt as a sign of a person."""
    rng, chosen = random.Random(0), table.sample(frac=EDITED_SHARE, random_state=0)
    names = rng.choices(list(EDITS), k=len(chosen))
    edited = [
        " ".join(EDITS[name](text.split(), rng))
        for name, text in zip(names, chosen["text"], strict=True)
    ]
    return chosen.assign(text=edited, edit=names)


def corpus(data: Path) -> pd.DataFrame:
    """A row per text. All texts from one source document are on one side of the `test` split."""
    table = pd.DataFrame([*generated(data), *replies(data), *by_people(data)])
    table["family"] = [_first_match(FAMILIES, name) for name in table["generator"]]
    table["kind"] = [_first_match(KINDS, name) for name in table["generator"]]
    table["fold"] = table["fold"].where(table["fold"] != "", table["domain"].replace(FOLDS))
    paired = table["domain"].isin([*DOMAINS.values(), REWRITES])
    table = table[~(paired & table.duplicated(["document", "generator"]))]
    table = table[table["text"].str.split().str.len() >= FEWEST_WORDS]
    table = table.sample(frac=1, random_state=0)
    place = table.groupby(["kind", "family", "domain"]).cumcount()
    rewrite = table["domain"] == REWRITES
    kept = (place < table["kind"].map(MOST_TEXTS)) | rewrite
    table = table[(kept & (kept.cumsum() <= SAMPLE)) | rewrite]
    keys = table["document"].where(paired, table["text"])
    table["text"] = [_cut(text, key) for text, key in zip(table["text"], keys, strict=True)]
    table["edit"] = ""
    table = (
        pd.concat([table, _edited(table.head(SAMPLE))])
        .drop_duplicates("text")
        .reset_index(drop=True)
    )
    table["machine"] = table["kind"] != "human"
    # The Declaration is the standing example of a text that models know by heart.
    table["test"] = [
        zlib.crc32(name.encode()) % 3 == 0 or name == "declaration_of_independence"
        for name in table["document"]
    ]
    return table
