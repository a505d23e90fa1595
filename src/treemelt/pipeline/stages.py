"""What is derived from one shard of samples: each stage is stored, and computed only if absent."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from treemelt.core.keys import digest
from treemelt.core.sample import Trace
from treemelt.measures import constructions, indices, sentence_roles, shipped
from treemelt.measures.measure import Batch, Costly, Measure
from treemelt.measures.states import Diagnosis, diagnose_texts
from treemelt.models import encoders
from treemelt.parsing import VERSION as PARSER_VERSION
from treemelt.parsing.choosing import Parsers
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.samples import expected_languages, prompts_and_languages
from treemelt.readers.treebanks import given_trees
from treemelt.store.directory import RunDirectory
from treemelt.store.tables import (
    TRACE_SCHEMA,
    as_arrow,
    forest_table,
    read_forest,
    read_traces,
    trace_row,
)
from treemelt.trees.forest import Forest

_FOREIGN_BRACKETS = "brackets"  # the `parser` of a bracket file's trees, outside English
_STATE_SCHEMA = pa.schema(
    (field.name, pa.int64() if field.name == "onset" else pa.string())
    for field in fields(Diagnosis)
)


class Portion(NamedTuple):
    """The texts of a shard that the parser or the encoder reads, where that is not all of them."""

    name: str  # of the whole run's portion; it is part of the key of whatever derives from it
    chosen: np.ndarray  # (texts,)


def column_table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    return pa.table({name: as_arrow(values) for name, values in columns.items()})


def is_index(measure: Measure) -> bool:
    """The standard indices share their counts, so a shard stores them all as one table."""
    return measure is indices.INDICES.get(measure.name)


class Shard:
    def __init__(
        self,
        run: RunDirectory,
        name: str,
        config: MeasuringConfig,
        portions: Mapping[Costly, Portion] | None = None,
    ) -> None:
        self._run, self.name, self.config, self._portions = run, name, config, portions or {}

    @cached_property
    def table(self) -> pa.Table:
        return self._run.read(self.name)

    def column(self, name: str) -> list[Any]:
        return list(self.table[name].to_pylist())

    @property
    def has_traces(self) -> bool:
        return bool(self.table["token_ids"].null_count < len(self.table))

    @cached_property
    def _prompts_and_languages(self) -> np.ndarray:
        return prompts_and_languages(self.table, self._run)

    @cached_property
    def batch(self) -> Batch:
        """A failed sample comes as an empty text."""
        pairs = zip(self.column("text"), self.column("status"), strict=True)
        texts = [text if status == "ok" else "" for text, status in pairs]
        temperature = np.array(self.column("temperature"), float)
        return Batch(texts, temperature, self.column("finish"), self._fetch)

    def _fetch(self, name: str) -> Any:
        fetchers: dict[str, Callable[[], Any]] = {
            "trees": self._forest,
            "traces": self._traces,
            "states": lambda: [Diagnosis(**row) for row in self.states.to_pylist()],
            "embeddings": self._embeddings,
            "sentiment": self._sentiment,
            "context_gain": self._context_gain,
            "shape_table": shipped.shape_table,
        }
        return fetchers[name]()

    def _stored(self, stage: str, key: str, compute: Callable[[], pa.Table]) -> pa.Table:
        return self._run.derived(stage, key, self.name, compute)

    def _key(self, key: str, reads: Costly | None) -> str:
        """The key of something that is computed from the trees or the embeddings."""
        if reads is None or reads not in self._portions:
            return key
        return f"{key}-{self._portions[reads].name}"

    @property
    def _states_key(self) -> str:
        return f"states-{self.config.key('states')}"

    @property
    def _trees_key(self) -> str:
        if not self.config.parsers:
            return self._key(digest(PARSER_VERSION), "trees")
        # A text's language then decides which parser it gets.
        return self._key(digest(PARSER_VERSION, self.config.parsers, self._states_key), "trees")

    def _chosen(self, reads: Costly) -> np.ndarray:
        portion = self._portions.get(reads)
        return portion.chosen if portion else np.ones(len(self.table), bool)

    def _of_portion(self, reads: Costly, texts: list[str]) -> list[str]:
        """The texts, with an empty one for each that is not read."""
        return [text if read else "" for text, read in zip(texts, self._chosen(reads), strict=True)]

    def is_fresh(self, measures: Iterable[Measure]) -> bool:
        """Whether it has yet to be diagnosed, or to be parsed for these measures."""
        keys = [("measures", self._states_key)]
        if any(measure.reads == "trees" for measure in measures):
            keys.append(("trees", self._trees_key))
        return not all(self._run.has_derived(stage, key, self.name) for stage, key in keys)

    def values(self, measure: Measure) -> np.ndarray:
        """A measure of each text or sentence. Only built-in ones are stored."""
        if not measure.built_in:
            return measure(self.batch)
        key = self._key(self.config.measure_key(measure), measure.reads)
        stored = self._stored("measures", key, lambda: column_table({"value": measure(self.batch)}))
        return np.asarray(stored["value"])

    def of_trees(self, compute: Callable[[Batch], Mapping[str, np.ndarray]]) -> pa.Table:
        """Several columns that are counted together, from the trees."""
        rules = sentence_roles.VERSION, constructions.VERSION, indices.VERSION
        versions = self.config.key("trees"), rules
        key = self._key(f"{compute.__name__}-{digest(versions)}", "trees")
        return self._stored("measures", key, lambda: column_table(compute(self.batch)))

    def derive(self, measures: Iterable[Measure]) -> None:
        """Store all that `Measurer.measure` will read of this shard for these measures."""
        _ = self.states
        for measure in measures:
            if measure.reads_trees:
                self.of_trees(sentence_roles.sentence_roles)
            if is_index(measure):
                self.of_trees(indices.index_table)
                continue
            if measure.per == "sentence":
                self.of_trees(constructions.construction_rates)
            self.values(measure)

    def _leads(self) -> list[str]:
        """The prompt of each text that carries on from it."""
        pairs = zip(self.column("prompt"), self.column("continues"), strict=True)
        return [prompt if continues else "" for prompt, continues in pairs]

    @cached_property
    def states(self) -> pa.Table:
        """A row per text: the fields of its `Diagnosis`."""

        def diagnose() -> pa.Table:
            found = diagnose_texts(
                self.batch.texts,
                traces=read_traces(self.table),
                finishes=self.batch.finish,
                leads=self._leads(),
                prompts=self.column("prompt"),
                language=expected_languages(self._prompts_and_languages),
            )
            return pa.Table.from_pylist([asdict(one) for one in found], _STATE_SCHEMA)

        return self._stored("measures", self._states_key, diagnose)

    def _forest(self) -> Forest:
        stored = self._stored("trees", self._trees_key, lambda: forest_table(self._parse()))
        forest = read_forest(stored)
        document, own = forest.sentences["document"], self.batch.diagnoses
        is_given = np.array(list(map(bool, self.column("brackets"))), bool)[document]
        # The shipped parser takes salad for English, where its prompt shows otherwise.
        in_english = np.array([one.read_as == "en" for one in own], bool)[document]
        foreign = ~(forest.is_dependency | in_english)
        # A reply that strays would bring another language's grammar into its prompt's curves.
        unread = (foreign | self.batch.strays_wholly[document]) & ~is_given
        parser = np.where(foreign, _FOREIGN_BRACKETS, forest.sentences["parser"])
        columns = {
            "english": forest.sentences["english"] & ~foreign,
            "parser": np.where(unread, "", parser),
        }
        return replace(forest, sentences=forest.sentences | columns)

    def _parse(self) -> Forest:
        given = self._of_portion("trees", self.column("brackets"))
        chosen = self._of_portion("trees", self.batch.texts)
        texts = ["" if trees else text for text, trees in zip(chosen, given, strict=True)]
        # With no language expected, `read_as` falls back on English, and not on a parser named.
        languages = [one.expected_language and one.read_as for one in self.batch.diagnoses]
        parsed = Parsers(self.config.parsers).parse(texts, self._leads(), languages)
        return Forest.merge([parsed, given_trees(given)])

    def _scorer(self) -> Any:
        from treemelt.models.scorer import TextScorer

        assert self.config.scorer
        return TextScorer(
            self.config.scorer, self.config.device, revision=self.config.scorer_revision
        )

    def _traces(self) -> list[Trace | None]:
        own = read_traces(self.table)
        if not self.config.scorer or all(own):
            return own

        def score() -> pa.Table:
            from treemelt.models.rescoring import stored_contexts, traces_in_context

            rows = self.table.select(["source", "prompt", "messages", "continues"]).to_pylist()
            contexts, batch = stored_contexts(rows, self._run.manifest), self.batch
            found = traces_in_context(self._scorer(), batch.texts, contexts, batch.temperature)
            return pa.Table.from_pylist([trace_row(trace) for trace in found], TRACE_SCHEMA)

        scored = read_traces(self._stored("traces", self.config.key("traces"), score))
        return [trace or other for trace, other in zip(own, scored, strict=True)]

    def _embeddings(self) -> np.ndarray:
        """(texts, width), with NaN for the texts that are not read."""
        vectors = np.full((len(self.table), encoders.WIDTH), np.nan, np.float32)
        written = np.array([bool(text) for text in self.batch.texts])
        rows = np.flatnonzero(self.batch.suits_encoder & self._chosen("embeddings"))
        if not written[rows].any():  # so the encoder need not be loaded
            return vectors

        def embed() -> pa.Table:
            found = encoders.embed([self.batch.texts[row] for row in rows]).astype(np.float16)
            column = pa.FixedSizeListArray.from_arrays(found.ravel(), encoders.WIDTH)
            return pa.table({"row": rows, "vector": column})

        key = self._key(f"embeddings-{self.config.key('embeddings')}", "embeddings")
        table = self._stored("measures", key, embed)
        stored = np.asarray(table["vector"].combine_chunks().flatten())
        vectors[np.asarray(table["row"])] = stored.reshape(-1, encoders.WIDTH)
        return vectors

    def _sentiment(self) -> np.ndarray:
        if name := self.config.sentiment:
            texts = self._of_portion("embeddings", self.batch.texts)
            return encoders.classify_sentiment(name, texts)
        return encoders.sentiment_of_embeddings(self.batch.embeddings)

    def _context_gain(self) -> np.ndarray:
        from treemelt.models.rescoring import context_gains

        sentences = self.batch.forest.sentences
        return context_gains(self._scorer(), self.batch.texts, self._leads(), sentences)


class DetachedShard(Shard):
    """A copy that can be sent to another process. What it derives there collects in `made`.

    It has no run, and so cannot give a scorer the contexts of its texts.
    """

    def __init__(self, shard: Shard) -> None:
        self.name, self.config, self._portions = shard.name, shard.config, shard._portions
        self.table, self._prompts_and_languages = shard.table, shard._prompts_and_languages
        self._known = shard._run.all_derived(shard.name)
        self.made: dict[tuple[str, str], pa.Table] = {}

    def _stored(self, stage: str, key: str, compute: Callable[[], pa.Table]) -> pa.Table:
        if (stage, key) not in self._known:
            self._known[stage, key] = self.made[stage, key] = compute()
        return self._known[stage, key]
