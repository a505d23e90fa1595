"""A table's rows, and how columns and nested fields are found in them."""

import datetime
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from treemelt.core.errors import InputError
from treemelt.core.text import whole_characters
from treemelt.readers.names import column_name

_INDEX = re.compile(r"-?\d{1,9}")
_MOMENTS = (datetime.date, datetime.time, datetime.timedelta)


class Row(NamedTuple):
    place: str  # "FILE, line N", for messages
    cells: dict[str, Any]  # by `column_name`; an empty cell is None
    record: Mapping[str, Any] = {}  # the log's own entry, where `cells` were drawn from one


class Table(NamedTuple):
    name: str  # of the file, with the sheet's where a workbook has several tables
    rows: list[Row]


def is_blank(text: str) -> bool:
    """A dozen line breaks are not blank: a model that is stuck writes them."""
    return not text.strip() and text.count("\n") < 12


def cell_value(value: Any) -> Any:
    """None for every kind of empty cell, and a string for a date or a time."""
    if isinstance(value, str):
        return None if is_blank(value) else as_text(value)
    if isinstance(value, _MOMENTS):
        return str(value).removesuffix(" 00:00:00")
    return None if isinstance(value, float) and math.isnan(value) else value


def decoded(value: Any) -> Any:
    """The list or object that a cell holds as JSON, as in CSV; any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def field(value: Any, path: str) -> Any:
    """What a dotted path such as "choices.0.text" leads to, or None. -1 is a list's last item."""
    for step in filter(None, re.split(r"[.\[\]]", path)):
        value = decoded(value)
        if isinstance(value, Mapping):
            keys = (key for key in value if column_name(key) == column_name(step))
            value = value[step] if step in value else value.get(next(keys, None))
        elif isinstance(value, list) and _INDEX.fullmatch(step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            return None
    return value


def find_column(
    rows: Sequence[Row], usual: Sequence[str], named: str | None = None, option: str | None = None
) -> str | None:
    """The column named, or else the first of the usual names that the rows have.

    A nested field that is named by its path is added to the rows as a column. With an `option` to
    name the column by, its absence is an error.
    """
    present = dict.fromkeys(chain.from_iterable(row.cells for row in rows))
    if named and column_name(named) not in present:
        values = [field({**row.record, **row.cells}, named) for row in rows]
        if any(value is not None for value in values):
            for row, value in zip(rows, values, strict=True):
                row.cells[column_name(named)] = cell_value(value)
            return column_name(named)
    wanted = [column_name(named)] if named else usual
    found = next((name for name in wanted if name in present), None)
    if found is None and rows and (named or option):
        missing = repr(named) if named else " or ".join(map(repr, usual[:5]))
        advice = f"Rename one, or use {option}." if option else "Name one of those."
        raise InputError(
            f"{rows[0].place}: there is no column {missing}; "
            f"the columns are {', '.join(list(present)[:20])}. {advice}"
        )
    return found


def first_steps(paths: Iterable[str]) -> list[str]:
    """The names that a header has, if it has the columns that these paths name or lead into."""
    return [column_name(name) for path in paths for name in (path, re.split(r"[.\[]", path)[0])]


def as_text(value: object) -> str | None:
    """A cell as text. A whole number loses the ".0" that a spreadsheet gave it."""
    if value is None:
        return None
    if isinstance(value, str):
        return value if value.isascii() else whole_characters(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, default=str)


def trimmed(value: object) -> str | None:
    text = as_text(value)
    return text and text.strip()
