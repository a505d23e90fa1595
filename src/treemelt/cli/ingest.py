"""`treemelt ingest`."""

import shlex
from typing import Annotated

import typer
from typer import Option

import treemelt
from treemelt.cli import options as o
from treemelt.cli import printing
from treemelt.cli.reading_options import Column, Encoding
from treemelt.core.progress import notice


def ingest(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Tables, logs, documents, folders or wikipedia:TITLE."
        ),
    ],
    out: Annotated[str, Option(metavar="DIR", help="The run to make or add to.")],
    scorer: o.Scorer = None,
    parser: o.Parser = None,
    shapes: o.Shapes = None,
    source: Annotated[str | None, Option(help="A name for these texts.")] = None,
    origin: Annotated[str | None, Option(help="human or model, for texts with no label.")] = None,
    continuation: Annotated[
        bool, Option("--continuation", help="Each text carries on from its prompt.")
    ] = False,
    text_column: Column = None,
    temperature_column: Column = None,
    prompt_column: Column = None,
    model_column: Column = None,
    label_column: Column = None,
    finish_column: Column = None,
    answer_column: Column = None,
    encoding: Encoding = None,
    keep_copies: Annotated[
        bool,
        Option("--keep-copies", help="Add texts that another file, or an earlier one, also had."),
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Store texts written elsewhere as a run."""
    from treemelt.api.ingesting import store_texts

    options = o.given(context.params)
    columns = {
        name.removesuffix("_column"): options.pop(name)
        for name in list(options)
        if name.endswith("_column")
    }
    run = store_texts(**options, columns=columns)
    notice(f"Next: treemelt report {shlex.quote(str(run.path))}")
    if as_json:
        sources = treemelt.Run(run).samples()["source"].value_counts()
        printing.document({"run": run.path, "sources": sources.to_dict()})
