"""Values that a shard can compute, but that the whole run shows to mean nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from treemelt.analysis.languages import languages_of
from treemelt.analysis.measured_run import MeasuredRun, ParserUse
from treemelt.languages.language import language
from treemelt.measures.constructions import RATE_COLUMNS
from treemelt.parsing.choosing import Parsers
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.parser_labels import declared_relations, pipeline_language
from treemelt.trees.forest import PENN, Forest


def _blank(table: pd.DataFrame, rows: pd.Series | pd.Index | np.ndarray, names: list[str]) -> None:
    table.loc[rows, table.columns.intersection(names)] = np.nan


def without_rare_english(run: MeasuredRun, config: MeasuringConfig) -> MeasuredRun:
    """The run, with no English-only measure in a slice whose languages do not include English.

    Where no prompt says which language to expect, no text can be said to stray. Yet the few that
    are read as English would make up the whole of such a curve.
    """
    of_trees = [name for name, measure in run.measures.items() if measure.reads_trees]
    encoded = {"embeddings"} if config.sentiment else {"embeddings", "sentiment"}
    of_encoder = [name for name, measure in run.measures.items() if measure.needs & encoded]
    if not (of_trees or of_encoder) or run.texts["read_as"].dropna().eq("en").all():
        return run
    texts, sentences = run.texts.copy(), run.sentences.copy()
    for part in run.slices().values():
        found = [language(one.code) for one in languages_of(part)]
        if not found or any(one.has_shipped_models for one in found):
            continue
        _blank(texts, part.texts.index, of_encoder)
        if all(one.why_no_non_words for one in found):
            _blank(texts, part.texts.index, ["non_word_rate"])
        if len(english := part.sentences[part.sentences["parser"] == PENN]):
            _blank(texts, english["row"].unique(), [*of_trees, *RATE_COLUMNS.values()])
            _blank(sentences, english.index, of_trees)
            sentences.loc[english.index, ["parser", "counted"]] = "", False
    return replace(run, texts=texts, sentences=sentences)


def with_parser_use(
    run: MeasuredRun, config: MeasuringConfig, forest: Callable[[], Forest]
) -> MeasuredRun:
    """The run, told what its parsers could not do, and with no value where one could not."""
    forest, relations = cache(forest), partial(declared_relations, Parsers(config.parsers))
    texts, sentences, unfit = run.texts.copy(deep=False), run.sentences, {}
    for name, measure in run.measures.items():
        if measure.unfit_parsers and (found := measure.unfit_parsers(forest(), relations)):
            unfit[name] = found
            if name in texts:
                rows = sentences.loc[sentences["parser"].isin(found), "row"]
                texts[name] = texts[name].mask(texts.index.isin(rows))
    named = {code: parser["name"] for code, parser in config.parsers.items()}
    used = set(map(pipeline_language, sentences["parser"].unique()))
    idle = tuple(code for code in named if code not in used)
    return replace(run, texts=texts, parsers=ParserUse(named, idle, unfit))
