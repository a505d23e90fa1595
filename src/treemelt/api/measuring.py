"""The options that say how a run is measured, from the user's words into its configuration."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from treemelt.core.errors import InputError
from treemelt.models import hub
from treemelt.parsing.choosing import ParserNames, Parsers
from treemelt.readers.rows import is_frame
from treemelt.readers.shape_tables import read_shape_table
from treemelt.readers.texts import Reading, read_texts
from treemelt.store.directory import RunDirectory

Places = str | Path | Iterable[str | Path]


def as_places(places: Any) -> list[str | Path]:
    return [places] if isinstance(places, str | Path) or is_frame(places) else list(places)


def configure_measuring(
    scorer: str | Path | None = None,
    human: Places | None = None,
    sentiment: str | None = None,
    embeddings: str | None = None,
    shapes: str | Path | None = None,
    encoding: str | None = None,
    all_texts: bool = False,
    parser: ParserNames = None,
) -> Callable[[RunDirectory], None]:
    """Check the options before any long work, and give a function that stores them in a run."""
    fields: dict[str, Any] = {"all_texts": True} if all_texts else {}
    if scorer:
        name = hub.canonical_name(scorer)
        fields |= {"scorer": name, "scorer_revision": hub.revision(name)}
    if sentiment:
        fields["sentiment"] = hub.canonical_name(sentiment)
        hub.revision(fields["sentiment"])
    if embeddings:
        if embeddings not in ("input", "final"):
            raise InputError(f"Unknown embeddings {embeddings!r}. Choose input or final.")
        fields["embeddings"] = embeddings
    places = [] if human is None else as_places(human)
    texts = read_texts(places, Reading(encoding=encoding)) if places else None
    Parsers().adding(parser)
    table = read_shape_table(shapes) if shapes else None

    def store_in(run: RunDirectory) -> None:
        changes: dict[str, object] = dict(fields)
        # These import the measures, which a plain `ingest` does not wait for.
        if texts:
            from treemelt.pipeline.references import keep_human_texts

            changes["human"] = keep_human_texts(run, texts)
        if parser:
            from treemelt.pipeline.configuration import MeasuringConfig

            changes["parsers"] = Parsers(MeasuringConfig.of(run).parsers).adding(parser).named
        if changes:
            run.update(instruments=run.manifest.get("instruments", {}) | changes)
        if table:
            from treemelt.pipeline.own_shapes import keep_shapes

            keep_shapes(run, table)

    return store_in
