"""Sentences without trees, from as many genres as we have, for the teacher to label."""

import random
import re
from collections.abc import Iterable
from pathlib import Path

from training import texts
from training.parser.treebanks import MAX_WORDS
from treemelt.parsing.sentences import Sentence, split_sentences
from treemelt.trees.forest import Forest


def _letters(words: Iterable[str]) -> str:
    return re.sub("[^a-z]", "", "".join(words).lower())


def _words(sentence: Sentence, join_hyphens: bool) -> list[str]:
    words: list[str] = []
    previous_end = -1
    for word, (start, end) in zip(sentence.words, sentence.spans, strict=True):
        touching = join_hyphens and start == previous_end
        if touching and re.fullmatch(r"\w-|-\w", words[-1][-1] + word[0]) and word != "--":
            words[-1] += word
        elif word != "_":  # italics in plain-text books
            words.append(word)
        previous_end = end if word != "_" else -1
    return words


def plain_sentences(data: Path) -> list[list[str]]:
    rng, books = random.Random(0), texts.classics(data)

    def detection(name: str) -> list[str]:
        # People's and models' texts alike, so that confidence does not learn to tell them apart.
        return [row["text"] for row in texts.rows(data / f"detection/{name}.jsonl.gz")]

    darwin = books.pop("origin_of_species")
    word_budgets = [
        (rng.sample(texts.wikipedia(data), 900), 480_000),
        (list(books.values()), 220_000),
        ([darwin], 20_000),
        (detection("fast-detect-gpt"), 250_000),
        (detection("rewrites"), 220_000),
        (detection("outfox"), 60_000),
    ]
    # MCTB is read only to keep its sentences out.
    mctb = [path.read_text(encoding="utf-8") for path in (data / "treebanks/mctb").glob("*.ptb")]
    seen = {_letters(tree.words) for tree in Forest.from_brackets(mctb)}
    chosen = []
    for documents, budget in word_budgets:
        sentences = [s for text in documents for s in split_sentences(text) if s.english]
        rng.shuffle(sentences)
        left = budget
        for sentence in sentences:
            words = _words(sentence, join_hyphens=rng.random() < 0.35)
            if left > 0 and 1 < len(words) <= MAX_WORDS and _letters(words) not in seen:
                seen.add(_letters(words))
                chosen.append(words)
                left -= len(words)
    return chosen
