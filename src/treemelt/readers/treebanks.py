"""The sentences of a CoNLL-U file and their dependency trees, by document."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from treemelt.core.errors import InputError
from treemelt.languages.identification import is_english
from treemelt.languages.segmentation import space_between
from treemelt.readers import files
from treemelt.trees.dependencies import UNSPECIFIED_RELATION, Word, preorder
from treemelt.trees.forest import Forest

PARSER = "CoNLL-U"  # stands for whoever made a file's trees
FIELDS = 10
# Comments, and then the ten fields of a first word.
OPENING = re.compile(r"\s*+(?:#.*+\n)*+1(?:-\d+)?(?:\t[^\t\n]*+){9}$", re.MULTILINE)


class Sentence(NamedTuple):
    text: str
    start: int  # in its document's text
    words: list[Word]  # none where the file gives no heads


class Document(NamedTuple):
    name: str | None
    text: str
    sentences: list[Sentence]
    source: str  # its lines of the file

    @property
    def has_trees(self) -> bool:
        return bool(self.sentences[0].words)


class _Block(NamedTuple):
    """The lines of one sentence."""

    line: int  # the number of the first
    source: str
    tokens: Any  # a `conllu.TokenList`


def _blocks(text: str) -> Iterator[_Block]:
    import conllu

    line, counted = 1, 0
    for match in re.finditer(r"(?:^[^\S\n]*+\S.*+\n?)++", text, re.MULTILINE):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        for number, row in enumerate(match[0].split("\n"), line):
            fields = len(row.strip().split("\t"))
            if row.strip() and not row.lstrip().startswith("#") and fields != FIELDS:
                raise InputError(
                    f"line {number}: a word has {FIELDS} fields with tabs between, and this line "
                    f"has {fields}."
                )
        tokens = conllu.parse_token_and_metadata(
            match[0], field_parsers={"feats": _skip, "deps": _skip}
        )
        numbers = [token["id"] for token in tokens if not isinstance(token["id"], tuple)]
        if numbers != list(range(1, len(numbers) + 1)):
            raise InputError(
                f"line {line}: the words of this sentence are not numbered 1, 2, 3 and so on. "
                "A blank line must end each sentence."
            )
        yield _Block(line, match[0].rstrip(), tokens)


def _skip(fields: list[str], index: int) -> None:
    return None


def _surface(tokens: Any) -> Iterator[tuple[Any, list[Any]]]:
    """Each token as it is written, with its words: "del" has "de" and "el".

    Empty nodes, such as 8.1, are no part of the text or of the basic tree.
    """
    words = [token for token in tokens if isinstance(token["id"], int)]
    covered = 0
    for token in tokens:
        first, mark, last = (
            token["id"] if isinstance(token["id"], tuple) else (token["id"], "", token["id"])
        )
        if mark != "." and first > covered:
            covered = last
            yield token, words[first - 1 : last]


def _text(tokens: Any) -> str:
    """The text of a sentence that has no `# text`."""
    text, is_joined = "", True
    for token, _ in _surface(tokens):
        text += token["form"] if is_joined else space_between(text, token["form"]) + token["form"]
        is_joined = (token["misc"] or {}).get("SpaceAfter") == "No"
    return text


def _words(block: _Block, text: str, shift: int) -> list[Word]:
    """The words of a token share its characters."""
    words, cursor = [], 0
    for token, own in _surface(block.tokens):
        start = max(text.find(token["form"], cursor), cursor)
        cursor = min(start + len(token["form"]), len(text))
        for word in own:
            word_class, relation = word["upos"], word["deprel"]
            words.append(
                Word(
                    word["form"],
                    shift + start,
                    shift + cursor,
                    "X" if word_class in ("_", "") else word_class,
                    -1 if word["head"] is None else word["head"],
                    UNSPECIFIED_RELATION if relation in ("_", "") else relation,
                )
            )
    return words


def _document(name: str | None, blocks: list[_Block], with_trees: bool) -> Document:
    parts: list[str] = []
    sentences, length = [], 0
    for block in blocks:
        about = block.tokens.metadata
        text = about.get("text") or _text(block.tokens)
        if parts:
            opens_paragraph = "newpar" in about or "newpar id" in about
            parts.append("\n\n" if opens_paragraph else space_between(parts[-1], text))
            length += len(parts[-1])
        words = _words(block, text, length) if with_trees else []
        try:
            if any(word.head < 0 for word in words):
                raise InputError("A word has no head, though others in the file have.")
            preorder([word.head for word in words])
        except InputError as error:
            raise InputError(f"line {block.line}: this sentence is no tree. {error}") from None
        sentences.append(Sentence(text, length, words))
        parts.append(text)
        length += len(text)
    return Document(name, "".join(parts), sentences, "".join(f"{b.source}\n\n" for b in blocks))


def _documents(text: str) -> list[Document]:
    """A document for each `# newdoc`, unless it repeats the name of the one before."""
    groups: list[tuple[str | None, list[_Block]]] = [(None, [])]
    with_trees = False
    for block in _blocks(text):
        about = block.tokens.metadata
        name = about.get("newdoc id")
        if "newdoc" in about or ("newdoc id" in about and name != groups[-1][0]):
            groups.append((name, []))
        if any(isinstance(token["id"], int) for token in block.tokens):
            groups[-1][1].append(block)
            with_trees = with_trees or any(token["head"] is not None for token in block.tokens)
    return [_document(name, blocks, with_trees) for name, blocks in groups if blocks]


def read_conllu(path: str | Path, encoding: str | None = None) -> list[Document]:
    text = files.read_text(path, encoding)
    with files.parsing(path, "CoNLL-U"):
        try:
            documents = _documents(text)
        except InputError as error:
            raise InputError(f"Cannot read {path} as CoNLL-U, at {error} Mend it there.") from None
    if not documents:
        raise InputError(f"{path} holds no sentence. Check that it is CoNLL-U.")
    return documents


def as_forest(documents: Iterable[Document]) -> Forest:
    rows = [
        (number, english, one)
        for number, document in enumerate(documents)
        for english in [is_english(document.text)]
        for one in document.sentences
    ]
    return Forest.from_dependencies(
        (one.words for _, _, one in rows),
        {
            "text": [one.text for _, _, one in rows],
            "document": [number for number, _, _ in rows],
            "start": [one.start for _, _, one in rows],
            "end": [one.start + len(one.text) for _, _, one in rows],
            "english": [english for _, english, _ in rows],
            "parser": [PARSER] * len(rows),
        },
    )


def given_trees(written: Iterable[str | None]) -> Forest:
    """The trees that came with some texts: Penn brackets, a `Document.source` or none for each."""
    texts = [(text or "").lstrip() for text in written]
    rows = [row for row, text in enumerate(texts) if text and not text.startswith("(")]
    documents = (_document(None, list(_blocks(texts[row])), with_trees=True) for row in rows)
    dependencies = as_forest(documents).renumbered(np.array(rows, int))
    brackets = Forest.from_brackets(text if text.startswith("(") else "" for text in texts)
    return Forest.merge([brackets, dependencies])
