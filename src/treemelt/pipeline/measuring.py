"""A run's samples as measured tables."""

from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from treemelt.analysis.measured_run import MeasuredRun, Slice, Subsample
from treemelt.core.errors import InputError, ModelError
from treemelt.core.keys import digest
from treemelt.core.progress import notice, progress
from treemelt.core.sample import Trace
from treemelt.core.workers import Workers, processes
from treemelt.measures import constructions, indices, sentence_roles, sets
from treemelt.measures.measure import PORTION_WEIGHTS, Measure
from treemelt.pipeline import spreading
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.leaving_out import with_parser_use, without_rare_english
from treemelt.pipeline.portions import portion_weights
from treemelt.pipeline.samples import sample_frame, settled_shards
from treemelt.pipeline.stages import Portion, Shard, column_table, is_index
from treemelt.store.directory import RunDirectory
from treemelt.trees.forest import Forest

SUBSAMPLE_TEXTS, SUBSAMPLE_CHARACTERS = 400, 150_000  # at each point of a slice

RESERVED_NAMES = (
    *("sample_id", "accuracy", "correct", "extracted", "grade_error"),
    *PORTION_WEIGHTS.values(),
)


class Measurer:
    """Computes what the run has not stored yet, a shard at a time."""

    def __init__(self, run: RunDirectory, config: MeasuringConfig) -> None:
        self.run, self.config, self.shards = run, config, settled_shards(run)
        frame = sample_frame(run, self.shards, light=True)
        self.texts = frame.reset_index(drop=True)
        if not config.all_texts:
            self.texts = self.texts.join(portion_weights(self.texts, run.manifest.get("source")))
        self._portions = {
            reads: Portion(digest(self.texts["id"][chosen].tolist()), chosen.to_numpy())
            for reads, column in PORTION_WEIGHTS.items()
            if column in self.texts and not (chosen := self.texts[column] > 0).all()
        }
        # Where each row of `texts` is stored, and the other way round.
        self._place, self._row = frame.index.to_numpy(), frame.index.argsort()
        self._starts = np.cumsum([0, *(run.rows(shard) for shard in self.shards)])
        self._unmet: dict[str, str] = {}  # needs that the run cannot meet, and why
        if not config.scorer:
            self._unmet["scorer"] = "This needs a scorer. Add --scorer MODEL."
            if not (self.texts["tokens"] > 0).any():
                self._unmet["traces"] = (
                    "These texts have no token probabilities. Add --scorer MODEL."
                )

    def each_shard(self, only: Container[str] | None = None) -> Iterator[tuple[np.ndarray, Shard]]:
        """Each shard, or `only` those named, after the rows of `texts` that it holds."""
        for (start, stop), name in zip(pairwise(self._starts), self.shards, strict=True):
            if only is not None and name not in only:
                continue
            rows = self._row[start:stop]
            portions = {
                reads: whole._replace(chosen=whole.chosen[rows])
                for reads, whole in self._portions.items()
                if not whole.chosen[rows].all()
            }
            yield rows, Shard(self.run, name, self.config, portions)

    def key(self, measure: Measure) -> str:
        """What a measure's values for the whole run depend on, besides its shards."""
        key = self.config.measure_key(measure)
        if measure.reads in self._portions:
            return f"{key}-{self._portions[measure.reads].name}"
        return key

    def _fresh(self, measures: Sequence[Measure]) -> dict[str, np.ndarray]:
        """The rows of each shard whose costly stages are yet to be done."""
        return {shard.name: rows for rows, shard in self.each_shard() if shard.is_fresh(measures)}

    def spread(self, measures: Sequence[Measure], workers: Workers) -> None:
        """Have these workers measure the fresh shards."""
        fresh = self._fresh(measures)
        shards = (shard for _, shard in self.each_shard(fresh))
        with progress("Measuring", sum(map(len, fresh.values())), "texts") as advance:
            for name in spreading.measured_on(workers, self.run, shards, measures):
                advance(len(fresh[name]))

    def _shards_as_ready(
        self, measures: Sequence[Measure]
    ) -> Generator[tuple[np.ndarray, Shard], None, None]:
        """As `each_shard`, in any order. If much is fresh, other processes do most of the work."""
        fresh, length = self._fresh(measures), self.texts["text"].str.len()
        characters = sum(length.iloc[rows].sum() for rows in fresh.values())
        if characters < spreading.MIN_CHARACTERS or spreading.local_processes() == 1:
            yield from self.each_shard()
            return
        # The encoder is slow to load, so this process alone runs it, as the shards come back.
        theirs = [measure for measure in measures if measure.reads != "embeddings"]
        shards = (shard for _, shard in self.each_shard(fresh))
        with processes(spreading.local_processes()) as workers:
            for name in spreading.measured_on(workers, self.run, shards, theirs):
                yield from self.each_shard({name})
        yield from self.each_shard(set(self.shards) - set(fresh))

    def _why_not(self, measure: Measure) -> str | None:
        return next((self._unmet[need] for need in measure.needs if need in self._unmet), None)

    def _of_sets(self, pairs: sets.Sets, measure: Measure) -> np.ndarray:
        if not measure.built_in:
            return pairs.values(measure)
        stored = self.run.derived(
            "measures",
            self.key(measure),
            f"all-{digest(self.shards)}",
            lambda: column_table({"value": pairs.values(measure)}),
        )
        return np.asarray(stored["value"])

    def _columns(
        self, measures: Iterable[Measure], values: Callable[[Measure], np.ndarray]
    ) -> pd.DataFrame:
        """The values of each measure that the run can support."""
        columns = {}
        for measure in measures:
            if self._why_not(measure):
                continue
            try:
                columns[measure.name] = values(measure)
            except ModelError as error:
                # The default encoder is an extra: without it, the rest of the report still stands.
                encoded = ["embeddings"] if self.config.sentiment else ["embeddings", "sentiment"]
                if measure.needs.isdisjoint(encoded):
                    raise
                notice(f"What needs the sentence encoder is left out. {error}")
                self._unmet |= dict.fromkeys(encoded, str(error))
        return pd.DataFrame(columns)

    def _with_measures(
        self, shard: Shard, table: pd.DataFrame, measures: Sequence[Measure]
    ) -> pd.DataFrame:
        if clash := {m.name for m in measures} & {*self.texts, *table, *RESERVED_NAMES}:
            raise InputError(
                f"{min(clash)!r} is a column of every run. Give your measure another name."
            )
        return pd.concat([table, self._columns(measures, shard.values)], axis=1)

    def _embeddings(self) -> np.ndarray:
        stored = np.vstack([shard.batch.embeddings for _, shard in self.each_shard()])
        return np.asarray(stored[self._place])

    def measure(self, measures: Sequence[Measure]) -> MeasuredRun:
        """Every text's state and these measures. Texts are parsed only if a measure needs it."""
        per = {kind: [m for m in measures if m.per == kind] for kind in ("text", "sentence", "set")}
        indexed = [m.name for m in per["text"] if is_index(m)]
        per["text"] = [m for m in per["text"] if m.name not in indexed]
        text_parts, sentence_parts = [], []
        ready = closing(self._shards_as_ready(measures))  # which ends the workers on any error
        with progress("Measuring", len(self.texts), "texts") as advance, ready as shards:
            for rows, shard in shards:
                own = shard.states.to_pandas()
                if any(measure.reads_trees for measure in measures):
                    roles = shard.of_trees(sentence_roles.sentence_roles).to_pandas()
                    sentences = self._with_measures(shard, roles, per["sentence"])
                    sentence_parts.append(sentences.assign(row=rows[sentences["row"]]))
                if per["sentence"]:
                    own = own.join(shard.of_trees(constructions.construction_rates).to_pandas())
                if indexed:
                    own = own.join(shard.of_trees(indices.index_table).to_pandas()[indexed])
                text_parts.append(self._with_measures(shard, own, per["text"]).set_axis(rows))
                advance(len(rows))
        pairs = sets.Sets(self.texts, self._embeddings)
        values = pd.concat(text_parts).sort_index()
        values = values.join(self._columns(per["set"], partial(self._of_sets, pairs)))
        values.loc[self.texts["status"] != "ok"] = np.nan
        for reads, portion in self._portions.items():
            unread = values.columns.intersection([m.name for m in measures if m.reads == reads])
            values.loc[~portion.chosen, unread] = np.nan
        usable = {m.name: m for m in measures if not self._why_not(m)}
        sentences = pd.concat(sentence_parts or [pd.DataFrame({"row": [], "parser": []})])
        sentences = sentences.sort_values("row", kind="stable", ignore_index=True)
        unparsed = sentences["parser"] == ""
        sentences.loc[unparsed, sentences.columns.intersection(list(usable))] = np.nan
        declined = {m.name: why for m in measures if (why := self._why_not(m))}
        measured = MeasuredRun(self.texts.join(values), sentences, usable, declined)
        return with_parser_use(
            without_rare_english(measured, self.config), self.config, self.forest
        )

    def forest(self) -> Forest:
        """Every tree; its `document` is a row of `texts`."""
        return Forest.merge(s.batch.forest.renumbered(rows) for rows, s in self.each_shard())

    def subsample(self, whole: Slice) -> Subsample:
        """Trees and traces of a random part of a slice's texts."""
        written = whole.texts[whole.written & whole.in_portion("trees")]
        # The order is arbitrary but the same at every point, so the points share their prompts.
        order = pd.util.hash_pandas_object(written[["prompt", "replicate"]], index=False)
        size = written["text"].str.len()[order.sort_values(kind="stable").index]
        point = size.groupby(whole.x, dropna=False)
        share = min(1, 30 / max(point.ngroups, 1))  # keeps the whole bounded on a fine grid
        kept = (point.cumcount() < max(SUBSAMPLE_TEXTS * share, 4)) & (
            point.cumsum() - size < SUBSAMPLE_CHARACTERS * share
        )
        part = whole.where(kept.reindex(whole.texts.index, fill_value=False))
        position = np.full(len(self.texts), -1)
        position[part.texts.index] = np.arange(len(part.texts))
        forests = []
        traces: dict[int, Trace | None] = {}
        for rows, shard in self.each_shard():
            if (chosen := position[rows] >= 0).any():
                forest = shard.batch.forest[chosen[shard.batch.forest.sentences["document"]]]
                forests.append(forest.renumbered(position[rows]))
                traces |= {rows[own]: shard.batch.traces[own] for own in np.flatnonzero(chosen)}
        counted, forest = part.sentences["counted"].to_numpy(), Forest.merge(forests)
        # The run as a whole may leave out more trees than a shard does.
        parser = {"parser": part.sentences["parser"].to_numpy(object)}
        forest = replace(forest, sentences=forest.sentences | parser)
        return Subsample(part, forest, counted, [traces[r] for r in part.texts.index])


def store_scores(run: RunDirectory) -> None:
    """Store the scorer's traces of the texts that have none."""
    config = MeasuringConfig.of(run)
    with progress("Scoring", sum(map(run.rows, run.shards())), "texts") as advance:
        for name in run.shards():
            advance(len(Shard(run, name, config).batch.traces))
