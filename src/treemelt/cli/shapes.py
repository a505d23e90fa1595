"""`treemelt shapes`."""

from typing import Annotated

import typer
from typer import Option

import treemelt
from treemelt.cli import options as o
from treemelt.cli import printing
from treemelt.cli import reading_options as r


def shapes(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="The corpus: anything that `ingest` reads."),
    ],
    depth: Annotated[int, Option(help="Levels of each tree to keep.")] = 3,
    out: Annotated[str | None, Option(metavar="FILE", help="Save the table, as Parquet.")] = None,
    parser: o.Parser = None,
    text_column: r.Column = None,
    encoding: r.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Count the shapes of a corpus's trees, as a frequency table for GSFM."""
    from treemelt.api.trees import PARQUET_OPENING, corpus_forests
    from treemelt.store.outputs import check_output

    if out:
        check_output(out, files, PARQUET_OPENING)
    corpus = corpus_forests(files, r.reading(encoding, text=text_column), parser)
    counts = treemelt.shape_table(corpus, depth, out).counts
    repeated, commonest = sum(count > 1 for count in counts.values()), counts.most_common(10)
    if as_json:
        return printing.document(
            {
                "sentences": counts.total(),
                "shapes": len(counts),
                "repeated": repeated,
                "commonest": commonest,
            }
        )
    printing.line(
        f"{counts.total():,} sentences, {len(counts):,} shapes, {repeated:,} seen twice or more"
    )
    for shape, count in commonest:
        printing.line(f"{count:8,}  {shape}")
