"""GSFM against the user's own table of shapes, which the run keeps."""

from functools import cache

import numpy as np

from treemelt.core.keys import digest
from treemelt.measures.measure import Batch, Measure, Relations
from treemelt.readers.shape_tables import read_shape_table, write_shape_table
from treemelt.store.directory import RunDirectory
from treemelt.trees.forest import Forest
from treemelt.trees.shapes import ShapeTable


def keep_shapes(run: RunDirectory, table: ShapeTable) -> None:
    name = digest(table.depth, table.counts, table.parser)
    with run.locked():
        write_shape_table(table, run.path / "shapes" / f"{name}.parquet")
        run.update(shapes=name)


def shape_measures(run: RunDirectory) -> list[Measure]:
    """Beside `gsfm` and not in its place: the shipped references are in Wikipedia's terms."""
    if not (name := run.manifest.get("shapes")):
        return []
    table = cache(lambda: read_shape_table(run.path / "shapes" / f"{name}.parquet"))

    def unfit_parsers(forest: Forest, _: Relations) -> dict[str, str]:
        return {
            parser: f"The --shapes table is of the trees of {table().parser}, and does not serve "
            f"those of {parser}. Make the table with the parser that the run uses."
            for parser in sorted(set(forest.sentences["parser"]) - {"", table().parser})
        }

    # The table's hash is the version, so stored values belong to one table.
    @Measure.define(
        per="sentence",
        needs={"trees"},
        unit="ln per million",
        version=int(name, 16),
        unfit_parsers=unfit_parsers,
    )
    def own_gsfm(batch: Batch) -> np.ndarray:
        """How common the tree's top levels are in your own corpus, smoothed for unseen ones."""
        return table().per_million(batch.forest)

    return [own_gsfm]
