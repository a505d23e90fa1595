"""Tree search in runs and files: the matches, and their rates."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from treemelt.analysis.curves import curve_table
from treemelt.api.run import Run
from treemelt.core.errors import InputError
from treemelt.core.progress import notice
from treemelt.measures.indices import pattern_measure
from treemelt.parsing.choosing import ParserNames, Parsers
from treemelt.pipeline import ingesting
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.measuring import Measurer
from treemelt.pipeline.samples import sample_frame
from treemelt.readers.texts import Reading, read_files
from treemelt.store.directory import RunDirectory
from treemelt.trees.forest import Forest
from treemelt.trees.search.absent import absent_labels, searchable
from treemelt.trees.search.matching import NO_DEPENDENCIES
from treemelt.trees.search.pattern import parse_pattern

Place = Run | str | Path
CONTEXT_WORDS = 8  # on each side of a match
_MOST_ABSENT = 5  # labels that are named as never occurring
_OF_TEXT = ("source", "file", "temperature", "sample_id", "sentence", "before", "after")
_RATE_COLUMNS = ["source", "sampler", "temperature", "value", "low", "high", "n", "missing"]
_NO_MATCH = "Nothing matches here, so the texts give no interval. Add texts."


def search(
    pattern: str,
    places: Place | Iterable[Place],
    *,
    rates: bool = False,
    parser: ParserNames = None,
    text_column: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The matches of a Tregex pattern in runs and in anything that `ingest` reads.

    A row has the columns of `Forest.search`, the text's `source`, `file`, `temperature` and
    `sample_id`, the `sentence`, and the words `before` and `after` the match. With `rates`, a row
    is instead a source and condition, with its matches per 1,000 words and their 95% interval.
    A run is searched with the parsers that it remembers, and with `parser` for this search alone.
    """
    if taken := set(parse_pattern(pattern).names) & set(_OF_TEXT):
        raise InputError(f"{min(taken)!r} is a column of the matches. Rename that node.")
    reading = Reading({"text": text_column} if text_column else {}, encoding=encoding)
    listed = [places] if isinstance(places, Run | str | Path) else list(places)
    Parsers().adding(parser)  # so that a wrong name is refused before any file is read
    tables = []
    for name, run in _runs(listed, reading):
        config = MeasuringConfig.of(run)
        parsers = Parsers(config.parsers).adding(parser)
        measurer = Measurer(run, replace(config, parsers=parsers.named, all_texts=True))
        table = _rates(pattern, measurer) if rates else _matches(pattern, measurer)
        if name and len(listed) > 1:
            table["source"] = name + ":" + table["source"].astype(str)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _runs(places: list[Place], reading: Reading) -> Iterator[tuple[str, RunDirectory]]:
    """Each run and its path, and then all the files as one run that has no name and is not kept."""
    files = []
    for place in places:
        run = place.directory if isinstance(place, Run) else RunDirectory(place)
        if run.exists():
            yield str(run.path), run
        else:
            files.append(place)
    if files or not places:
        with TemporaryDirectory(prefix="treemelt-") as folder:
            run = RunDirectory(folder)
            ingesting.ingest_files(run, read_files(files, reading), reading, True)
            yield "", run


def _searchable(pattern: str, forest: Forest) -> np.ndarray:
    """Which trees the pattern can be tested on. Notices give the others and absent labels."""
    parsed, index, readable = parse_pattern(pattern), forest.node_index, forest.readable
    if not readable.all():
        notice(
            f"Sentences that are not in a parser's language, or stray from their prompt's, are not "
            "searched: "
            f"{(~readable).sum():,}. --parser spacy:NAME adds a language to English."
        )
    lacking = ~index.has_dependencies & parsed.uses_dependencies
    if len(forest) and lacking.all():
        raise InputError(NO_DEPENDENCIES)
    usable = readable & searchable(parsed, index)
    unfit = readable & ~usable & ~lacking
    for left_out, why in (
        (lacking, "Trees that have no dependencies"),
        (unfit & index.is_dependency, "Dependency trees lack the pattern's Penn labels, and"),
        (unfit & ~index.is_dependency, "Constituency trees lack the pattern's labels, and"),
    ):
        if left_out.any():
            notice(f"{why} are not searched: {left_out.sum():,}.")
    if usable.any():
        for absent in absent_labels(parsed, forest[usable])[:_MOST_ABSENT]:
            notice(absent)
    return np.asarray(usable)


def _matches(pattern: str, measurer: Measurer) -> pd.DataFrame:
    forest = measurer.forest()
    usable, table = _searchable(pattern, forest), forest.search(pattern)
    table = table[usable[table["tree"]]].reset_index(drop=True)
    trees = table["tree"].to_numpy()
    samples = sample_frame(measurer.run, measurer.shards)
    texts = samples.iloc[forest.sentences["document"][trees]].reset_index(drop=True)
    first, stop = forest.word_offsets[trees], forest.word_offsets[trees + 1]
    start, end = first + table["start"].to_numpy(), first + table["end"].to_numpy()

    def words(starts: np.ndarray, stops: np.ndarray) -> list[str]:
        return [" ".join(forest.words["text"][a:b]) for a, b in zip(starts, stops, strict=True)]

    context = {
        "before": words(np.maximum(start - CONTEXT_WORDS, first), start),
        "after": words(end, np.minimum(end + CONTEXT_WORDS, stop)),
        "sentence": forest.sentences["text"][trees],
    }
    of_text = texts.rename(columns={"id": "sample_id"})
    of_text = of_text.reindex(columns=["source", "file", "temperature", "sample_id"])
    return pd.concat([of_text, table, pd.DataFrame(context)], axis=1)


def _rates(pattern: str, measurer: Measurer) -> pd.DataFrame:
    _searchable(pattern, measurer.forest())
    table = curve_table(measurer.measure([pattern_measure(pattern)]).slices().values())
    table = table[[*_RATE_COLUMNS, "over", "reason"]].astype({"reason": object})
    table.loc[table["value"] == 0, ["low", "high", "reason"]] = np.nan, np.nan, _NO_MATCH
    return table
