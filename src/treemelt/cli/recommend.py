"""`treemelt recommend`."""

from typing import Annotated

import typer

import treemelt
from treemelt.cli import options as o
from treemelt.cli import printing


def recommend(
    context: typer.Context,
    run: Annotated[str, typer.Argument(metavar="RUN", help="The folder of a run.")],
    goal: o.Goal = None,
    extract: o.Extract = None,
    valid_json: o.ValidJson = False,
    schema: o.Schema = None,
    check: o.Check = None,
    at_least: o.AtLeast = None,
    source: Annotated[str | None, typer.Option(help="One source, in a run of several.")] = None,
    as_json: o.Json = False,
) -> None:
    """Say which temperature to use for a goal, and why."""
    found = treemelt.Run.open(run).recommend(**o.given(context.params, "run"))
    if as_json:
        return printing.document(found)
    for answer in found.get("sources", {"": found}).values():
        printing.recommendation(
            answer, f"{answer['source']} (sampler: {answer['sampler']}), goal {answer['goal']}"
        )
        for example in answer.get("examples", ()):
            text = " ".join(example["text"].split())
            printing.line(f"  > {text[:160]}{'…' * (len(text) > 160)}")
