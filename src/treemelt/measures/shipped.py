"""Counts and summary statistics of human text that come with the package."""

import json
from functools import cache
from pathlib import Path
from typing import TypedDict, cast

import pyarrow.parquet as pq

from treemelt.readers.shape_tables import read_shape_table
from treemelt.trees.shapes import ShapeTable

FOLDER = Path(__file__).parent / "data"
# Raise this when the files are rebuilt: stored measures are keyed by it.
VERSION = 4


class Statistics(TypedDict):
    by_length: dict[str, list[list[float]]]  # per measure: sentence lengths, and its mean at each
    confidence: dict[str, float]  # the parser's mean in "human" and in "shuffled" text


@cache
def shape_table() -> ShapeTable:
    return read_shape_table(FOLDER / "shapes.parquet")


@cache
def lexicon() -> frozenset[str]:
    """Lower-case words found in two or more of the reference documents."""
    return frozenset(pq.ParquetFile(FOLDER / "lexicon.parquet").read()["word"].to_pylist())


@cache
def common_words() -> frozenset[str]:
    """The 5,000 words found in the most documents."""
    table = pq.ParquetFile(FOLDER / "lexicon.parquet").read()
    return frozenset(table.filter(table["common"])["word"].to_pylist())


@cache
def statistics() -> Statistics:
    return cast(Statistics, json.loads((FOLDER / "statistics.json").read_bytes()))
