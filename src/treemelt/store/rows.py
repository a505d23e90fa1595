"""Tables as people save them: CSV, TSV, JSON, JSON Lines and Parquet."""

import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from treemelt.core.errors import InputError
from treemelt.core.text import whole_characters
from treemelt.store import files

TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet")
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_LINES_ABOVE_HEADER = 30
_TOTALS = re.compile(r"(?:grand |sub)?total:?(?: +[\d.,]+)+", re.IGNORECASE)
_SENTENCE = re.compile(r"[.!?]\s*$|(?:\S+\s+){4}|^\s*[\d.,]+\s*$")  # or a number


class Row(NamedTuple):
    place: str  # "FILE, line N", for messages
    cells: dict[str, Any]  # by `column_name`; an empty cell is None


def column_name(header: object) -> str:
    """ "Prompt ID", "prompt-id" and "prompt_id" are one name."""
    return re.sub(r"[\s_-]+", "_", str(header).strip().strip("\ufeff")).casefold()


def read_rows(path: str | Path, known: Collection[str], unnamed: Sequence[str] = ()) -> list[Row]:
    """The rows that are not blank. In CSV, the header is the line that names `known` columns.

    A file of sentences with no header may have exactly the `unnamed` columns.
    """
    kind = files.kind(path)
    if kind == ".parquet":
        records = _parquet(path)
    else:
        text = files.read_text(path)
        is_json = "json" in kind or (kind not in TABLES and text.lstrip().startswith(("{", "[")))
        records = _json(path, text) if is_json else _delimited(path, text, known, unnamed)
    rows = []
    for place, record in records:
        cells = {column_name(name): _cell(value) for name, value in record}
        if len(cells) < len(record):
            raise InputError(f"{place}: two columns have the same name. Rename one.")
        if any(value is not None for value in cells.values()):
            rows.append(Row(place, cells))
    return rows


def find_column(
    rows: Sequence[Row], usual: Sequence[str], named: str | None = None, option: str | None = None
) -> str | None:
    """The column named, or else the first of the usual names that the rows have.

    With an `option` to name the column by, its absence is an error.
    """
    present = dict.fromkeys(name for row in rows for name in row.cells)
    wanted = [column_name(named)] if named else usual
    found = next((name for name in wanted if name in present), None)
    if found is None and rows and (named or option):
        raise InputError(
            f"{rows[0].place}: there is no column {' or '.join(map(repr, wanted))}; "
            "the columns are "
            f"{', '.join(list(present)[:20])}. Rename one{f', or use {option}' if option else ''}."
        )
    return found


def as_text(value: object) -> str | None:
    """A cell as text. A whole number loses the ".0" that a spreadsheet gave it."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if value is None or isinstance(value, str) else json.dumps(value, default=str)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return whole_characters(value) if value.strip() else None
    return None if isinstance(value, float) and math.isnan(value) else value


Records = Iterator[tuple[str, Collection[tuple[Any, Any]]]]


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


def _split(lines: Iterable[str], separator: str) -> Any:
    csv.field_size_limit(files.MAX_FILE_BYTES)
    return csv.reader(lines, delimiter=separator)


def _header(lines: list[str], known: Collection[str]) -> tuple[int, str, list[str]] | None:
    """The index, separator and names of the first line that names a known column.

    A title can be such a word too, so a line gives way to a later one that is wider and reads as
    a header, with no sentence in it.
    """
    best, widest = None, 0
    for index, line in enumerate(lines):
        for separator in (_NO_SEPARATOR, *_SEPARATORS):
            cells = next(_split([line], separator))
            names = [column_name(cell.strip().strip('"')) for cell in cells]
            if set(known) & set(names):
                plain = not any(_SENTENCE.search(cell) for cell in cells)
                wider = best is None or (plain and (widest == 1 or len(best[2]) < len(names)))
                if wider and sum(map(bool, names)) > widest:
                    best, widest = (index, separator, names), sum(map(bool, names))
    return best


def _no_header(lines: list[str], names: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """Cells of one word could be a header that we do not know, so the first row must have more."""
    for separator in "\t;,|":
        first: list[str] = next(
            (row for row in _split(lines, separator) if "".join(row).strip()), []
        )
        if names and len(first) == len(names) and all(len(cell.split()) > 1 for cell in first):
            return -1, separator, list(names)
    return None


def _delimited(
    path: str | Path, text: str, known: Collection[str], unnamed: Sequence[str]
) -> Records:
    stream = io.StringIO(text)
    top = list(islice(stream, _LINES_ABOVE_HEADER))
    if not text.strip():
        return
    if (header := _header(top, known) or _no_header(top, unnamed)) is None:
        raise InputError(
            f"{path}: no header line names a column such as {', '.join(list(known)[:3])}. "
            f"The file begins {text.strip()[:60]!r}. Add a header, or name the column to read."
        )
    index, separator, names = header
    stream.seek(sum(map(len, top[: index + 1])))
    # "a, b" in the header shows that the spaces after separators are not part of the cells.
    spaced = separator != "\t" and index >= 0 and f"{separator} " in top[index]
    reader = csv.reader(stream, delimiter=separator, strict=True, skipinitialspace=spaced)
    line = index + 2
    try:
        for cells in reader:
            place, line = f"{path}, line {line}", index + 2 + reader.line_num
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(
                    f"{place}: this row has {len(cells)} cells, and the header {len(names)}. "
                    f"Put quotation marks around any cell that holds {separator!r}."
                )
            if len(names) > 1 and _TOTALS.fullmatch(" ".join(cells).strip()):
                raise InputError(f"{place}: this looks like a row of totals. Delete it.")
            fence, repeated = (
                cells == ["```"],
                len(names) > 1 and list(map(column_name, cells)) == names,
            )
            if not (fence or repeated):
                pairs = enumerate(zip(names, cells, strict=False), start=1)
                yield place, [(name or f"column_{n}", c) for n, (name, c) in pairs if name or c]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: the quotation marks do not pair up ({error}). "
            'Double each " inside a cell, and put the cell in quotation marks.'
        ) from error
