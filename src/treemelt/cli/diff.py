"""`treemelt diff`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

import treemelt
from treemelt.cli import options as o
from treemelt.cli import printing
from treemelt.cli.reading_options import Encoding

Sentence = Annotated[str, typer.Argument(help="A sentence, a tree in brackets, or a file of one.")]


def diff(
    a: Sentence,
    b: Sentence,
    words: Annotated[bool, Option("--words", help="Compare the words too.")] = False,
    form: Annotated[Literal["pretty", "svg", "json"], Option("--format")] = "pretty",
    parser: o.Parser = None,
    encoding: Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Show the fewest edits that turn one sentence's tree into another's."""
    first, second = (
        Path(given) if given == "-" or os.path.isfile(given) else given for given in (a, b)
    )
    difference = treemelt.diff(first, second, words, encoding, parser)
    if as_json or form == "json":
        printing.document(difference.to_dict())
    elif form == "svg":
        print(difference.svg())
    else:
        print(difference.pretty())
        print(f"\nEdit distance {difference.distance} (normalised {difference.normalised:.3f})")
        print("− only in the first   + only in the second   ~ relabelled")
