"""Tables of shape frequencies as Parquet files."""

from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from treemelt.core.errors import InputError
from treemelt.readers import files
from treemelt.store.atomic import parquet, write_file
from treemelt.trees.forest import PENN
from treemelt.trees.shapes import ShapeTable


def write_shape_table(table: ShapeTable, path: str | Path) -> None:
    shapes, counts = zip(*sorted(table.counts.items()), strict=True)
    about = {"depth": str(table.depth), "parser": table.parser}
    columns = pa.table({"shape": shapes, "count": counts}, metadata=about)
    write_file(
        Path(path).expanduser(), parquet(columns, use_dictionary=["count"], compression_level=15)
    )


def read_shape_table(path: str | Path) -> ShapeTable:
    content = pa.BufferReader(files.read_bytes(path))
    try:
        table = pq.ParquetFile(content, page_checksum_verification=True).read()
        counts = zip(table["shape"].to_pylist(), table["count"].to_pylist(), strict=True)
        about = table.schema.metadata
        depth, parser = int(about[b"depth"]), about.get(b"parser", PENN.encode()).decode()
        return ShapeTable(Counter(dict(counts)), depth, parser)
    except (pa.ArrowException, OSError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a table of shapes. Make one with `treemelt shapes`."
        ) from error
