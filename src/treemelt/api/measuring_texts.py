"""Measures of any texts, with no run folder."""

from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from treemelt.core.errors import InputError
from treemelt.core.progress import notice
from treemelt.core.text import as_texts
from treemelt.measures import shipped
from treemelt.measures.catalogue import BUILT_IN
from treemelt.measures.indices import INDICES, index_table
from treemelt.measures.measure import NEEDS_PHRASES, Batch, Measure
from treemelt.measures.sentence_roles import sentence_roles
from treemelt.measures.states import diagnose_texts
from treemelt.models import encoders
from treemelt.parsing.choosing import ParserNames, Parsers
from treemelt.pipeline.parser_labels import declared_relations
from treemelt.trees.forest import Forest

_TEXTS_AT_A_TIME = 1024


def measure(
    texts: str | Iterable[str] | Forest,
    names: str | Measure | Iterable[str | Measure] | None = None,
    parser: ParserNames = None,
) -> pd.DataFrame:
    """A row per text and a column per measure; without `names`, the standard indices.

    A `Forest` gives a row per `document`, so that trees from elsewhere can be measured. A measure
    of sentences is averaged over those of the text that a parser reads: English ones, or those in
    the language of `parser`. A Series keeps its index.
    """
    if isinstance(texts, pd.DataFrame):
        raise InputError('This is a whole table. Give its column of texts, as in table["text"].')
    given = [names] if isinstance(names, str | Measure) else INDICES if names is None else names
    measures = list(map(_measure_named, given))
    tables = []
    reasons: dict[str, None] = {}
    parsers = Parsers().adding(parser)
    for batch in _batches(texts, parsers):
        values = _values(batch, measures)
        for name, rows, why in _unfit(batch, measures, parsers):
            values[name][rows], reasons[f"{name} is missing. {why}"] = np.nan, None
        tables.append(pd.DataFrame(values))
        reasons |= dict.fromkeys(_why_missing(batch, measures))
    for reason in reasons:
        notice(reason)
    columns = list(dict.fromkeys(one.name for one in measures))
    table = (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame([], None, columns, float)
    )
    return table.set_axis(texts.index) if isinstance(texts, pd.Series) and columns else table


def _measure_named(name: str | Measure) -> Measure:
    found = name if isinstance(name, Measure) else BUILT_IN.get(name)
    if found is None:
        close = get_close_matches(str(name), BUILT_IN)
        advice = f"Did you mean {' or '.join(close)}?" if close else "See docs/measures.md."
        raise InputError(f"There is no measure {name!r}. {advice}")
    if found.per == "set":
        raise InputError(f"{found.name!r} compares the texts of one prompt. Use tm.ingest.")
    if found.needs & {"traces", "scorer"}:
        raise InputError(
            f"{found.name!r} needs a model's probabilities. Use tm.Scorer, or tm.ingest with one."
        )
    return found


def _why_missing(batch: Batch, measures: list[Measure]) -> Iterator[str]:
    if not any(one.reads_trees for one in measures):
        return
    if not batch.forest.readable.all():
        yield "Some text has no measures of trees, as no parser reads its language. Give parser=."
    of_phrases = [one.name for one in measures if "phrases" in one.needs]
    if of_phrases and batch.forest.is_dependency.any():
        yield f"Some measures are missing, such as {of_phrases[0]}. {NEEDS_PHRASES}"


def _unfit(
    batch: Batch, measures: list[Measure], parsers: Parsers
) -> Iterator[tuple[str, np.ndarray, str]]:
    """A measure's name, the texts whose parser cannot give it, and why."""
    for one in measures:
        if one.unfit_parsers:
            sentences = batch.forest.sentences
            found = one.unfit_parsers(batch.forest, partial(declared_relations, parsers))
            for parser, why in found.items():
                yield one.name, sentences["document"][sentences["parser"] == parser], why


def _batches(texts: str | Iterable[str] | Forest, parsers: Parsers) -> Iterator[Batch]:
    if isinstance(texts, Forest):
        forest = Forest.merge([texts])
        sentences = pd.Series(forest.sentences["text"]).groupby(forest.sentences["document"])
        if len(forest):
            documents = range(forest.sentences["document"][-1] + 1)
            joined = sentences.agg(" ".join).reindex(documents, fill_value="").tolist()
            yield _batch(joined, forest)
        return
    strings = as_texts(texts)
    for start in range(0, len(strings), _TEXTS_AT_A_TIME):
        yield _batch(strings[start : start + _TEXTS_AT_A_TIME], parsers)


def _batch(texts: list[str], trees: Forest | Parsers) -> Batch:
    @cache
    def fetch(name: str) -> Any:
        return fetchers[name]()

    fetchers: dict[str, Callable[[], Any]] = {
        "trees": lambda: trees.parse(texts) if isinstance(trees, Parsers) else trees,
        "states": lambda: diagnose_texts(texts),
        "embeddings": lambda: batch.in_english(encoders.embed(texts)),
        "sentiment": lambda: encoders.sentiment_of_embeddings(batch.embeddings),
        "shape_table": shipped.shape_table,
    }
    batch = Batch(texts, np.full(len(texts), np.nan), [None] * len(texts), fetch)
    return batch


def _values(batch: Batch, measures: list[Measure]) -> dict[str, np.ndarray]:
    indices = cache(lambda: index_table(batch))
    values = {}
    for one in measures:
        if one is INDICES.get(one.name) and one.needs:
            values[one.name] = indices()[one.name]
        elif one.per == "sentence":
            values[one.name] = _mean_of_sentences(batch, one)
        else:
            values[one.name] = one(batch)
    return values


def _mean_of_sentences(batch: Batch, measure: Measure) -> np.ndarray:
    values, roles = measure(batch), sentence_roles(batch)
    known = roles["counted"] & np.isfinite(values)
    weight = np.diff(batch.forest.word_offsets) if measure.by_words else np.ones(len(values))
    total, weights = (
        np.bincount(roles["row"][known], column[known], len(batch.texts))
        for column in (values * weight, weight)
    )
    return np.asarray(total / np.where(weights > 0, weights, np.nan))
