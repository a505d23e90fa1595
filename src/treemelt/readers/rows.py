"""Tables as people save them: CSV, TSV, JSON, JSON Lines, Parquet, workbooks and DataFrames."""

import json
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from treemelt.core.errors import InputError
from treemelt.core.plain import plain
from treemelt.core.text import whole_characters
from treemelt.readers import files
from treemelt.readers.cells import Row, Table, cell_value
from treemelt.readers.delimited import opens_with_header, read_delimited
from treemelt.readers.header import Records
from treemelt.readers.names import column_name

TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".eval")
MAX_NESTING = 100  # of lists and objects in a cell


def is_table(path: str | Path, known: Collection[str], encoding: str | None = None) -> bool:
    """Whether a file is a table by its suffix, or a text file under a header."""
    if files.kind(path) in (".txt", ".text"):
        return opens_with_header(files.read_text(path, encoding), known)
    return files.kind(path) in TABLES


def read_tables(
    path: str | Path,
    needed: Sequence[str],
    others: Sequence[str] = (),
    unnamed: Sequence[str] = (),
    encoding: str | None = None,
) -> list[Table]:
    """A file's table, or a workbook's tables, without blank rows.

    A header is known by naming a column of `needed` or `others`, and a sheet is read if it has one
    of `needed`. A file of sentences with no header may have exactly the `unnamed` columns.
    """
    kind, stem, known = files.kind(path), files.stem(path), [*needed, *others]
    if kind == ".xlsx":
        from treemelt.readers.workbooks import read_workbook

        sheets = read_workbook(path, known, needed)
        return [
            Table(f"{stem} ({name})" if len(sheets) > 1 else stem, _rows(records, typed=False))
            for name, records in sheets.items()
        ]
    if kind == ".parquet":
        return [Table(stem, _rows(_parquet(path)))]
    if kind == ".eval":
        from treemelt.readers.logs.inspect import read_eval_file

        return [Table(stem, _rows(_objects(path, "log", [(1, read_eval_file(path))])))]
    files.refuse_unknown_format(path)
    text = files.read_text(path, encoding)
    if "json" in kind or (kind not in TABLES and text.lstrip().startswith(("{", "["))):
        return [Table(stem, _rows(_json(path, text)))]
    return [Table(stem, _rows(read_delimited(path, text, known, unnamed), typed=False))]


def is_frame(value: object) -> bool:
    """Whether it is a pandas DataFrame, without the cost of importing pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def frame_table(frame: Any) -> Table:
    """A DataFrame's rows. Levels of its index that have names are columns too."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).astype(object)
    rows = enumerate(frame.where(frame.notna(), None).itertuples(index=False, name=None), start=1)
    names = list(frame.columns)
    records = (
        (f"The DataFrame, row {number}", list(zip(names, plain(values), strict=True)))
        for number, values in rows
    )
    return Table("table", _rows(records))


def _rows(records: Records, typed: bool = True) -> list[Row]:
    """`typed` says that the format tells an empty string from a missing value."""
    rows, name_of = [], cache(column_name)
    for place, record in records:
        cells = {name_of(name): cell_value(value) for name, value in record}
        if len(cells) < len(record):
            raise InputError(f"{place}: two columns have the same name. Rename one.")
        if whole_characters(names := "".join(cells)) != names:
            raise InputError(f"{place}: a column's name is not valid Unicode. Rename it.")
        if _too_deep(cells.values()):
            raise InputError(f"{place}: a cell is nested over {MAX_NESTING} deep. Leave it out.")
        is_blank = all(value is None for value in cells.values())
        # A row whose one string is empty is an empty text.
        if not is_blank or (typed and sum(isinstance(value, str) for _, value in record) == 1):
            rows.append(Row(place, cells))
    return rows


def _too_deep(values: Iterable[Any]) -> bool:
    for _ in range(MAX_NESTING + 1):
        if not (nested := [value for value in values if isinstance(value, (list, dict))]):
            return False
        values = chain.from_iterable(v.values() if isinstance(v, dict) else v for v in nested)
    return True


def _parquet(path: str | Path) -> Records:
    try:
        table = pq.ParquetFile(pa.BufferReader(files.read_bytes(path))).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file. Export it again.") from error
    return _objects(path, "row", enumerate(table.to_pylist(), start=1))


def _json(path: str | Path, text: str) -> Records:
    """Objects one after another, on one line each or several; or arrays of them."""
    decoder, blank, position, line = json.JSONDecoder(), re.compile(r"\s*"), 0, 1
    while start := blank.match(text, position):
        line += start[0].count("\n")
        if start.end() == len(text):
            return
        try:
            value, position = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            at = getattr(error, "lineno", line)
            raise InputError(f"{path}, line {at}: this is not JSON ({cause}). Mend it.") from None
        if isinstance(value, list):
            yield from _objects(path, "item", enumerate(value, start=1))
        else:
            yield from _objects(path, "line", [(line, value)])
        line += text.count("\n", start.end(), position)


def _objects(path: str | Path, unit: str, values: Iterable[tuple[int, Any]]) -> Records:
    for number, value in values:
        if not isinstance(value, Mapping | str):
            raise InputError(f'{path}, {unit} {number}: write each row as {{"text": "..."}}.')
        yield (
            f"{path}, {unit} {number}",
            [("text", value)] if isinstance(value, str) else value.items(),
        )
