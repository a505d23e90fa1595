"""`treemelt report`."""

from typing import Annotated

import typer
from typer import Option

import treemelt
from treemelt.cli import grading_options as g
from treemelt.cli import options as o
from treemelt.cli import printing
from treemelt.cli import reading_options as r
from treemelt.core.progress import notice


def report(
    context: typer.Context,
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Folders of runs.")],
    out: Annotated[
        str | None, Option(metavar="FILE", help="The page.  [default: RUN/report.html]")
    ] = None,
    figures: Annotated[
        str | None, Option(metavar="DIR", help="Also write each panel there, as SVG and CSV.")
    ] = None,
    scorer: o.Scorer = None,
    human: o.Human = None,
    encoding: r.Encoding = None,
    parser: o.Parser = None,
    shapes: o.Shapes = None,
    sentiment: o.Sentiment = None,
    embeddings: o.Embeddings = None,
    all_texts: Annotated[
        bool, Option("--all-texts", help="Parse and encode all of a large source, not a portion.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to measure on.")
    ] = None,
    goal: o.Goal = None,
    at_least: o.AtLeast = None,
    grader: g.GraderName = None,
    graded_column: g.GradedColumn = None,
    extract: g.Extract = None,
    valid_json: g.ValidJson = False,
    schema: g.Schema = None,
    check: g.Check = None,
    time_limit: g.TimeLimit = None,
    pattern: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]PATTERN",
            help="Also measure a tree pattern, per 1,000 words. May be repeated.",
        ),
    ] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the curves as CSV.")] = False,
    as_json: o.Json = False,
) -> None:
    """Measure what is missing, and write one offline page on one run or several."""
    from treemelt.api.reports import write_report
    from treemelt.cli.summary import summary
    from treemelt.measures.indices import pattern_measures
    from treemelt.reporting.documents import findings_document

    opened = [treemelt.Run.open(run, pattern_measures(pattern or [])) for run in runs]
    path, findings = write_report(opened, **o.given(context.params, "runs", "pattern", "as_csv"))
    if as_json:
        each = zip(opened, map(findings_document, findings), strict=True)
        printing.document({"report": path, "runs": {str(run.path): found for run, found in each}})
    elif as_csv:
        import pandas as pd

        printing.table(
            pd.concat(run.curves().assign(run=run.path.name) for run in opened), as_csv=True
        )
    else:
        for found in findings:
            summary(found)
    notice(f"Report: {path}")
