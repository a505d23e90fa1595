"""A run's samples as measured tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treemelt.analysis.evidence import Detail, Evidence, shuffled
from treemelt.core.errors import InputError, ModelError, StoreError
from treemelt.core.keys import digest
from treemelt.core.progress import notice, progress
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
    """Samples in the order stored. A `light` frame has only what the analyses read."""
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
    for name, by_prompt in stored_columns(run).items():
        given = frame["prompt"].isin(by_prompt) & (frame["source"] == run.manifest["source"])
        frame[name] = frame["prompt"].map(by_prompt).where(given, frame.get(name))
    return frame


class Measuring:
    def __init__(self, run: RunDirectory, instruments: Instruments) -> None:
        self.run, self.instruments, self.shards = run, instruments, settled_shards(run)
        self.texts = sample_frame(run, self.shards, light=True)
        self._starts = np.cumsum([0, *(run.rows(shard) for shard in self.shards)])
        self._unmet: dict[str, str] = {}
        if not instruments.scorer:
            self._unmet["scorer"] = "This needs a scorer. Add --scorer MODEL."
            if not (self.texts["tokens"] > 0).any():
                self._unmet["traces"] = (
                    "These texts have no token probabilities. Add --scorer MODEL."
                )

    def _each_shard(self) -> Iterator[tuple[int, Shard]]:
        for start, name in zip(self._starts, self.shards, strict=False):
            yield int(start), Shard(self.run, name, self.instruments)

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
        return np.vstack([shard.batch.embeddings for _, shard in self._each_shard()])

    def evidence(self, measures: Sequence[Measure]) -> Evidence:
        text_parts, sentence_parts = [], []
        with progress("Parsing and measuring", len(self.texts), "texts") as advance:
            for start, shard in self._each_shard():
                sentence_parts.append(self._measured(shard, "sentence", measures))
                sentence_parts[-1]["row"] += start
                text_parts.append(self._measured(shard, "text", measures))
                advance(len(text_parts[-1]))
        sets = Sets(self.texts, self._embeddings)
        jobs = {m: partial(sets.values, m) for m in measures if m.per == "set"}
        values = pd.concat(text_parts, ignore_index=True).join(
            self._columns(digest(self.shards), jobs)
        )
        values.loc[self.texts["status"] != "ok"] = np.nan
        usable = {m.name: m for m in measures if not self._why_not(m)}
        sentences = pd.concat(sentence_parts, ignore_index=True)
        sentences.loc[~sentences["english"], sentences.columns.intersection(list(usable))] = np.nan
        declined = {m.name: why for m in measures if (why := self._why_not(m))}
        return Evidence(self.texts.join(values), sentences, usable, declined)

    def forest(self) -> Forest:
        """Every tree; its `document` is a row of `texts`."""
        parts = [(start, shard.batch.forest) for start, shard in self._each_shard()]
        for start, forest in parts:
            forest.sentences["document"] = forest.sentences["document"] + start
        return Forest.concat(forest for _, forest in parts)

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
        rows, forests, traces = texts.index.to_numpy(), [], []
        for (start, shard), stop in zip(self._each_shard(), self._starts[1:], strict=True):
            if len(own := rows[(rows >= start) & (rows < stop)] - start):
                forest = shard.batch.forest[np.isin(shard.batch.forest.sentences["document"], own)]
                forest.sentences["document"] = np.searchsorted(
                    rows, forest.sentences["document"] + start
                )
                forests.append(forest)
                traces += [shard.batch.traces[row] for row in own]
        counted = evidence.sentences.loc[evidence.sentences["row"].isin(rows), "counted"].to_numpy()
        return Detail(texts, Forest.concat(forests), counted, traces)


def _table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    return pa.table({name: as_arrow(values) for name, values in columns.items()})


def _refuse_clashes(columns: Sequence[str], measures: Sequence[Measure]) -> None:
    if clash := {measure.name for measure in measures} & {*columns, "sample_id"}:
        raise InputError(
            f"{min(clash)!r} is a column of every run. Give your measure another name."
        )
