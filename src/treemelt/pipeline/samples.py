"""A run's stored samples as one table."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treemelt.core.errors import StoreError
from treemelt.core.progress import notice
from treemelt.core.sampler import SAMPLER_SETTINGS
from treemelt.languages.expectation import expected_language
from treemelt.store.directory import RunDirectory
from treemelt.store.journal import Journal
from treemelt.store.prompt_columns import stored_columns
from treemelt.store.tables import SAMPLE_SCHEMA, TRACE_SCHEMA

_KEPT = [
    "id",
    "source",
    "origin",
    "prompt",
    "temperature",
    "replicate",
    "text",
    "finish",
    "status",
    "continues",
    "sampler",
    *SAMPLER_SETTINGS,
]


def settled_shards(run: RunDirectory) -> list[str]:
    """The shards, with whatever a stopped process left in its journal moved into them."""
    if Journal(run).exists():
        try:
            with run.locked():
                Journal(run).recover()
        except StoreError as error:
            notice(f"The newest texts are not included yet. {error}")
    return run.shards()


def with_latest_prompt_columns(run: RunDirectory, frame: pd.DataFrame) -> pd.DataFrame:
    """The samples, with the answer, group and language that were last given for each prompt."""
    sampled = frame["source"] == run.manifest.get("source")
    for name, by_prompt in stored_columns(run).items():
        given = frame["prompt"].isin(by_prompt) & sampled
        frame[name] = frame["prompt"].map(by_prompt).where(given, frame.get(name))
    return frame


def prompts_and_languages(samples: pa.Table, run: RunDirectory | None = None) -> np.ndarray:
    """(samples, 2) each one's prompt, and the language that was given with it, if any.

    `run` is the one that holds them.
    """
    names = [name for name in ("source", "prompt", "language") if name in samples.schema.names]
    frame = samples.select(names).to_pandas()
    if run:
        frame = with_latest_prompt_columns(run, frame)
    return np.asarray(frame.reindex(columns=["prompt", "language"]).to_numpy(object))


def expected_languages(given: np.ndarray) -> list[str | None]:
    """The language that each row of `prompts_and_languages` calls for."""
    expected = cache(expected_language)  # a prompt has many samples
    return [expected(*(cell if isinstance(cell, str) else None for cell in row)) for row in given]


def sample_frame(run: RunDirectory, shards: Sequence[str], light: bool = False) -> pd.DataFrame:
    """Sampled texts by prompt, condition and replicate, then ingested texts as they came.

    Samples are stored as they finish, an order that a kill or a server changes and that no result
    may depend on. The index gives it. A `light` frame has only what the analyses read.
    """
    frames = []
    for shard in shards:
        table = run.read(shard, tuple(TRACE_SCHEMA.names[1:]) if light else ())
        if light:
            names = [
                name
                for name in (*_KEPT, "answer", "group", "document")
                if name in table.schema.names
            ]
            table = table.select(names).append_column(
                "tokens", pc.list_value_length(table["token_ids"])
            )
        frames.append(table.to_pandas())
    if not frames:
        if light:
            raise StoreError(f"{run.path} has no texts yet. Run the command that made it again.")
        return pd.DataFrame(SAMPLE_SCHEMA.empty_table().to_pandas())
    frame = with_latest_prompt_columns(run, pd.concat(frames, ignore_index=True))
    if light:  # once measured, `language` is the one found, and the prompt's is `expected_language`
        frame = frame.drop(columns="language", errors="ignore")
    sampled = frame["source"] == run.manifest.get("source")
    cells = frame.loc[sampled, ["prompt", "sampler", "temperature", "replicate"]]
    return frame.take(cells.sort_values(list(cells)).index.append(frame.index[~sampled]))
