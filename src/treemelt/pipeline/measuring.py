"""A run's samples as measured tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treemelt.analysis.evidence import Detail, Evidence, shuffled
from treemelt.core.errors import InputError, ModelError, StoreError
from treemelt.core.keys import digest
from treemelt.core.progress import notice, progress
from treemelt.core.sample import Trace
from treemelt.measures import layout, shipped
from treemelt.measures.measure import Measure
from treemelt.measures.sets import Sets
from treemelt.pipeline.stages import Instruments, Shard
from treemelt.store.directory import RunDirectory
from treemelt.store.journal import Journal
from treemelt.store.prompt_columns import stored_columns
from treemelt.store.tables import SAMPLE_SCHEMA, TRACE_SCHEMA, as_arrow
from treemelt.trees.forest import Forest

DETAIL_TEXTS, DETAIL_CHARACTERS = 400, 150_000  # per source and temperature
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
]


def settled_shards(run: RunDirectory) -> list[str]:
    """The shards, with whatever a stopped writer left in its journal moved into them."""
    if Journal(run).exists():
        try:
            with run.locked():
                Journal(run).recover()
        except StoreError as error:
            notice(f"The newest texts are not included yet. {error}")
    return run.shards()


def sample_frame(run: RunDirectory, shards: Sequence[str], light: bool = False) -> pd.DataFrame:
    """Sampled texts by prompt, temperature and replicate, then ingested texts as they came.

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
    frame: pd.DataFrame = pd.concat(frames, ignore_index=True)
    sampled = frame["source"] == run.manifest.get("source")
    for name, by_prompt in stored_columns(run).items():
        given = frame["prompt"].isin(by_prompt) & sampled
        frame[name] = frame["prompt"].map(by_prompt).where(given, frame.get(name))
    cells = frame.loc[sampled, ["prompt", "temperature", "replicate"]]
    return frame.take(cells.sort_values(list(cells)).index.append(frame.index[~sampled]))


class Measuring:
    def __init__(self, run: RunDirectory, instruments: Instruments) -> None:
        self.run, self.instruments, self.shards = run, instruments, settled_shards(run)
        frame = sample_frame(run, self.shards, light=True)
        self.texts = frame.reset_index(drop=True)
        # Where each row of `texts` is stored, and the other way round.
        self._place, self._row = frame.index.to_numpy(), frame.index.argsort()
        self._starts = np.cumsum([0, *(run.rows(shard) for shard in self.shards)])
        self._unmet: dict[str, str] = {}
        if not instruments.scorer:
            self._unmet["scorer"] = "This needs a scorer. Add --scorer MODEL."
            if not (self.texts["tokens"] > 0).any():
                self._unmet["traces"] = (
                    "These texts have no token probabilities. Add --scorer MODEL."
                )

    def _each_shard(self) -> Iterator[tuple[np.ndarray, Shard]]:
        """Each shard, after the rows of `texts` that it holds."""
        for (start, stop), name in zip(pairwise(self._starts), self.shards, strict=True):
            yield self._row[start:stop], Shard(self.run, name, self.instruments)

    def key(self, measure: Measure) -> str:
        needs = sorted(measure.needs | ({"trees"} if measure.per == "sentence" else set()))
        inputs = [self.instruments.key(need) for need in needs]
        versions = measure.version, shipped.VERSION
        return f"{measure.name}-{digest(versions, inputs)}"

    def _why_not(self, measure: Measure) -> str | None:
        return next((self._unmet[need] for need in measure.needs if need in self._unmet), None)

    def _values(self, shard: str, measure: Measure, job: Callable[[], np.ndarray]) -> np.ndarray:
        if not measure.built_in:
            return job()
        key = self.key(measure)
        stored = self.run.derived("measures", key, shard, lambda: _table({"value": job()}))
        return np.asarray(stored["value"])

    def _columns(
        self, shard: str, jobs: Mapping[Measure, Callable[[], np.ndarray]]
    ) -> pd.DataFrame:
        """The stored values of each measure that the run can support."""
        columns = {}
        for measure, job in jobs.items():
            if self._why_not(measure):
                continue
            try:
                columns[measure.name] = self._values(shard, measure, job)
            except ModelError as error:
                # The default encoder is an extra: without it, the rest of the report still stands.
                encoded = ["embeddings", *["sentiment"] * (not self.instruments.sentiment)]
                if measure.needs.isdisjoint(encoded):
                    raise
                notice(f"What needs the sentence encoder is left out. {error}")
                self._unmet |= dict.fromkeys(encoded, str(error))
        return pd.DataFrame(columns)

    def _measured(self, shard: Shard, per: str, measures: Sequence[Measure]) -> pd.DataFrame:
        """The shard's sentences after their layout, or its texts after their census."""
        describe = layout.layout if per == "sentence" else layout.census
        key = f"{describe.__name__}-{self.instruments.key('trees')}"
        table = shard.stored("measures", key, lambda: _table(describe(shard.batch))).to_pandas()
        _refuse_clashes([*self.texts, *table], measures)
        jobs = {m: partial(shard.measure, m) for m in measures if m.per == per}
        values = self._columns(shard.name, jobs)
        return pd.concat([table.add_prefix("census_" * (per == "text")), values], axis=1)

    def _embeddings(self) -> np.ndarray:
        stored = np.vstack([shard.batch.embeddings for _, shard in self._each_shard()])
        return np.asarray(stored[self._place])

    def evidence(self, measures: Sequence[Measure]) -> Evidence:
        text_parts, sentence_parts = [], []
        with progress("Parsing and measuring", len(self.texts), "texts") as advance:
            for rows, shard in self._each_shard():
                own = self._measured(shard, "sentence", measures)
                sentence_parts.append(own.assign(row=rows[own["row"]]))
                text_parts.append(self._measured(shard, "text", measures).set_axis(rows))
                advance(len(rows))
        sets = Sets(self.texts, self._embeddings)
        jobs = {m: partial(sets.values, m) for m in measures if m.per == "set"}
        of_sets = self._columns(f"all-{digest(self.shards)}", jobs)
        values = pd.concat(text_parts).sort_index().join(of_sets)
        values.loc[self.texts["status"] != "ok"] = np.nan
        usable = {m.name: m for m in measures if not self._why_not(m)}
        sentences = pd.concat(sentence_parts).sort_values("row", kind="stable", ignore_index=True)
        sentences.loc[~sentences["english"], sentences.columns.intersection(list(usable))] = np.nan
        declined = {m.name: why for m in measures if (why := self._why_not(m))}
        return Evidence(self.texts.join(values), sentences, usable, declined)

    def forest(self) -> Forest:
        """Every tree; its `document` is a row of `texts`."""
        return Forest.merge(_renumbered(s.batch.forest, rows) for rows, s in self._each_shard())

    def detail(self, evidence: Evidence) -> Detail:
        """Trees and traces of a random part of one source's texts."""
        ordered = shuffled(evidence.texts)
        size = ordered["text"].str.len()
        cell = size.groupby(ordered["temperature"], dropna=False)
        share = min(1, 30 / max(cell.ngroups, 1))  # keeps the whole bounded on a fine grid
        kept = (cell.cumcount() < max(DETAIL_TEXTS * share, 4)) & (
            cell.cumsum() - size < DETAIL_CHARACTERS * share
        )
        texts = ordered[kept].sort_index()
        position = np.full(len(self.texts), -1)
        position[texts.index] = np.arange(len(texts))
        forests = []
        traces: dict[int, Trace | None] = {}
        for rows, shard in self._each_shard():
            if (chosen := position[rows] >= 0).any():
                forest = shard.batch.forest[chosen[shard.batch.forest.sentences["document"]]]
                forests.append(_renumbered(forest, position[rows]))
                traces |= {rows[own]: shard.batch.traces[own] for own in np.flatnonzero(chosen)}
        counted = evidence.sentences.loc[evidence.sentences["row"].isin(texts.index), "counted"]
        return Detail(
            texts, Forest.merge(forests), counted.to_numpy(), [traces[r] for r in texts.index]
        )


def _renumbered(forest: Forest, documents: np.ndarray) -> Forest:
    numbers = {"document": documents[forest.sentences["document"]]}
    return replace(forest, sentences=forest.sentences | numbers)


def _table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    return pa.table({name: as_arrow(values) for name, values in columns.items()})


def _refuse_clashes(columns: Sequence[str], measures: Sequence[Measure]) -> None:
    if clash := {measure.name for measure in measures} & {*columns, "sample_id"}:
        raise InputError(
            f"{min(clash)!r} is a column of every run. Give your measure another name."
        )
