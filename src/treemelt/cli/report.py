"""`treemelt report`."""

from typing import Annotated

import typer
from typer import Option

import treemelt
from treemelt.cli import options as o
from treemelt.cli import printing
from treemelt.core.progress import notice


def report(
    context: typer.Context,
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Folders of runs.")],
    out: Annotated[
        str | None, Option(metavar="FILE", help="The page.  [default: RUN/report.html]")
    ] = None,
    scorer: o.Scorer = None,
    human: o.Human = None,
    shapes: o.Shapes = None,
    sentiment: o.Sentiment = None,
    embeddings: o.Embeddings = None,
    goal: o.Goal = None,
    extract: o.Extract = None,
    valid_json: o.ValidJson = False,
    schema: o.Schema = None,
    check: o.Check = None,
    at_least: o.AtLeast = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the curves as CSV.")] = False,
    as_json: o.Json = False,
) -> None:
    """Measure what is missing, and write one offline page on one run or several."""
    opened = [treemelt.Run.open(run) for run in runs]
    path = treemelt.report(opened, **o.given(context.params, "runs", "as_csv"))
    if as_json:
        printing.document(
            {"report": path, "runs": {str(run.path): run.findings() for run in opened}}
        )
    elif as_csv:
        import pandas as pd

        printing.table(
            pd.concat(run.curves().assign(run=run.path.name) for run in opened), as_csv=True
        )
    else:
        for run in opened:
            printing.summary(run)
    notice(f"Report: {path}")
