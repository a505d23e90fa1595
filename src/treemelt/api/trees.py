"""Parsing, and comparing what was parsed."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from treemelt.core.errors import InputError
from treemelt.core.progress import notice
from treemelt.core.text import as_texts
from treemelt.parsing.choosing import KEEP_THEIR_TREES, ParserNames, Parsers
from treemelt.readers.documents import read_document, text_or_trees
from treemelt.readers.treebanks import given_trees
from treemelt.trees.difference import Difference
from treemelt.trees.forest import Forest
from treemelt.trees.shapes import ShapeTable
from treemelt.trees.tree import Tree

if TYPE_CHECKING:
    from treemelt.readers.texts import Reading

PARQUET_OPENING = b"PAR1"


def unread_warning(parser: ParserNames) -> str:
    other = ", nor in the language of the parser named" if parser else ""
    return (
        f"Some text is not English{other}. Its trees mean nothing: they have english=False and "
        "confidence 0. Name a parser for its language, as in --parser spacy:NAME."
    )


def _stream(texts: str | Iterable[str], tokenized: bool, parser: ParserNames) -> Iterator[Forest]:
    return Parsers().adding(parser).stream(as_texts(texts), tokenized)


def parse(
    texts: str | Iterable[str], tokenized: bool = False, parser: ParserNames = None
) -> Forest:
    """A tree per sentence found; `tree.document` says which text it came from.

    With `tokenized`, each line is a sentence and its words are split on spaces. `parser`, such
    as "spacy:de_core_news_sm" or a list, gives dependency trees to the texts in its language.
    """
    forest = Forest.concat(_stream(texts, tokenized, parser))
    if not forest.readable.all():
        warnings.warn(unread_warning(parser), stacklevel=2)
    return forest


def forests(
    document: str | Forest, tokenized: bool = False, parser: ParserNames = None
) -> Iterator[Forest]:
    if isinstance(document, str):
        return _stream(document, tokenized, parser)
    if parser:
        notice(KEEP_THEIR_TREES)
    return iter([document])


def parse_file(
    path: str | Path,
    tokenized: bool = False,
    encoding: str | None = None,
    parser: ParserNames = None,
) -> Iterator[Forest]:
    """The trees of a document or a treebank, a forest at a time, so that memory stays flat."""
    return forests(read_document(path, encoding), tokenized, parser)


def corpus_forests(
    places: Iterable[str | Path], reading: "Reading | None" = None, parser: ParserNames = None
) -> Iterator[Forest]:
    """The trees of anything that `ingest` reads."""
    from treemelt.readers.texts import Reading, read_texts

    rows = [row for row in read_texts(places, reading or Reading()) if row["status"] == "ok"]
    if given := [row["brackets"] for row in rows if "brackets" in row]:
        yield from forests(given_trees(given), parser=parser)
    yield from _stream([row["text"] for row in rows if "brackets" not in row], False, parser)


def _one_tree(given: str | Path | Tree, encoding: str | None, parser: ParserNames) -> Tree:
    if isinstance(given, Tree):
        return given
    found = Forest.concat(
        parse_file(given, encoding=encoding, parser=parser)
        if isinstance(given, Path)
        else forests(text_or_trees(given), parser=parser)
    )
    if len(found) != 1:
        raise InputError(f"{str(given)[:60]!r} holds {len(found)} sentences. Give exactly one.")
    if not found.readable.all():
        notice(unread_warning(parser))
    return found[0]


def diff(
    a: str | Path | Tree,
    b: str | Path | Tree,
    words: bool = False,
    encoding: str | None = None,
    parser: ParserNames = None,
) -> Difference:
    """The cheapest edit between two sentences, each given as text, brackets, a file or a tree."""
    first, second = (_one_tree(given, encoding, parser) for given in (a, b))
    if first.is_dependency != second.is_dependency:
        raise InputError(
            "One sentence has a dependency tree and the other a constituency tree, and the two "
            "kinds share no labels. Name a --parser for each sentence's language."
        )
    return Difference.between(first, second, words)


def shape_table(
    corpus: Forest | Iterable[Forest] | str | Path | None = None,
    depth: int = 3,
    out: str | Path | None = None,
) -> ShapeTable:
    """Shape frequencies for GSFM: Wikipedia's, a saved table's, or counted in your trees."""
    from treemelt.measures import shipped
    from treemelt.readers.shape_tables import read_shape_table, write_shape_table
    from treemelt.store.outputs import check_output

    if out:
        check_output(out, [corpus] if isinstance(corpus, str | Path) else [], PARQUET_OPENING)
    if corpus is None and depth != shipped.shape_table().depth:
        raise InputError(
            f"The shipped table has depth 3. For depth {depth}, give a corpus to count."
        )
    if corpus is None:
        table = shipped.shape_table()
    else:
        table = (
            read_shape_table(corpus)
            if isinstance(corpus, str | Path)
            else ShapeTable.fit(corpus, depth)
        )
    if out:
        write_shape_table(table, out)
    return table


def self_bleu(texts: Iterable[str]) -> np.ndarray:
    """Each text's BLEU-4 against all the others, over lower-case words and marks."""
    from treemelt.measures.diversity import self_bleu_scores
    from treemelt.measures.measure import split_words

    return self_bleu_scores([split_words(text) for text in as_texts(texts)])
