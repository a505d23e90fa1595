"""`treemelt search`."""

import math
import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from treemelt.cli import options as o
from treemelt.cli import printing
from treemelt.cli import reading_options as r
from treemelt.core.progress import notice

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 50  # matches, unless --limit says otherwise


def search(
    pattern: Annotated[str, typer.Argument(help="In Tregex's language, such as 'NP < SBAR'.")],
    places: Annotated[
        list[str],
        typer.Argument(metavar="FILE|RUN...", help="Runs, or anything that `ingest` reads."),
    ],
    rates: Annotated[
        bool, Option("--rates", help="Matches per 1,000 words, by source and temperature.")
    ] = False,
    limit: Annotated[
        int | None,
        Option(min=0, help=f"Matches to print.  [default: {_SHOWN} in a terminal, or else all]"),
    ] = None,
    parser: o.Parser = None,
    text_column: r.Column = None,
    encoding: r.Encoding = None,
    as_csv: o.Csv = False,
    as_json: o.Json = False,
) -> None:
    """Find a pattern in syntax trees, and print its matches in context or its rates."""
    from treemelt.trees.search.pattern import parse_pattern

    names = parse_pattern(pattern).names
    from treemelt.api import searching

    found = searching.search(
        pattern, places, rates=rates, parser=parser, text_column=text_column, encoding=encoding
    )
    if as_json or as_csv:
        printing.table(found if rates else found[:limit], as_json, as_csv)
    elif rates:
        _print_rates(found)
    else:
        shown = found[: _SHOWN if limit is None and sys.stdout.isatty() else limit]
        _print_matches(shown, names)
        rest = f"; the first {len(shown):,} are shown" if len(shown) < len(found) else ""
        notice(f"{len(found):,} {'match' if len(found) == 1 else 'matches'}{rest}.")


def _print_rates(rates: "pd.DataFrame") -> None:
    table = rates.drop(columns="reason").rename(columns={"value": "per 1,000 words", "n": "texts"})
    if rates["sampler"].nunique() < 2:
        table = table.drop(columns="sampler")
    printing.table(table.dropna(axis=1, how="all"))
    for reason in rates["reason"].dropna().unique():
        notice(reason)


def _print_matches(matches: "pd.DataFrame", names: tuple[str, ...]) -> None:
    for row in matches.to_dict("records"):
        place = row["file"] if isinstance(row["file"], str) else row["source"]
        if math.isfinite(row["temperature"]):
            place += f", T = {row['temperature']:g}"
        context = f"{row['before']} [{row['label']} {row['text']}] {row['after']}".strip()
        named = "".join(f"  {name}={row[name]}" for name in names if isinstance(row[name], str))
        printing.line(printing.cell(f"{place}: {context}{named}"))
