"""What is derived from one shard of samples: each stage is stored, and computed only if absent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from treemelt.core.keys import digest
from treemelt.core.sample import Trace
from treemelt.measures import shipped
from treemelt.measures.measure import Batch, Measure
from treemelt.models import encoders
from treemelt.parsing import VERSION as PARSER_VERSION
from treemelt.store.directory import RunDirectory
from treemelt.store.tables import TRACE_SCHEMA, forest_table, read_forest, read_traces, trace_row
from treemelt.trees.forest import Forest


@dataclass(frozen=True)
class Instruments:
    """The models that measure a run. They are kept in its manifest."""

    scorer: str | None = None
    scorer_revision: str | None = None
    sentiment: str | None = None
    embeddings: str = "input"  # the layer whose vectors the physics follows
    human: str | None = None  # the folder, under human/, of the user's own reference

    def key(self, need: str) -> str:
        """What a stage's values depend on besides the texts."""
        scorer = self.scorer, self.scorer_revision
        inputs: dict[str, object] = {
            "trees": (PARSER_VERSION, shipped.VERSION),
            "traces": scorer,
            "scorer": scorer,
            "embeddings": encoders.ENCODER,
            "sentiment": self.sentiment or (encoders.ENCODER, shipped.VERSION),
        }
        return digest(need, inputs[need])


class Shard:
    def __init__(self, run: RunDirectory, name: str, instruments: Instruments) -> None:
        self._run, self.name, self._instruments = run, name, instruments

    @cached_property
    def table(self) -> pa.Table:
        return self._run.read(self.name)

    def column(self, name: str) -> list[Any]:
        return list(self.table[name].to_pylist())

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
            "token_ids": lambda: self.column("token_ids"),
            "embeddings": self._embeddings,
            "sentiment": self._sentiment,
            "context_gain": self._context_gain,
            "shape_table": shipped.shape_table,
        }
        return fetchers[name]()

    def measure(self, measure: Measure) -> np.ndarray:
        return measure(self.batch)

    def stored(self, stage: str, key: str, compute: Callable[[], pa.Table]) -> pa.Table:
        return self._run.derived(stage, key, self.name, compute)

    def _leads(self) -> list[str]:
        """The prompt of each text that carries on from it."""
        pairs = zip(self.column("prompt"), self.column("continues"), strict=True)
        return [prompt if continues else "" for prompt, continues in pairs]

    def _forest(self) -> Forest:
        key = digest(PARSER_VERSION)
        return read_forest(self.stored("trees", key, lambda: forest_table(self._parse())))

    def _parse(self) -> Forest:
        from treemelt.parsing.parser import shipped_parser

        given = self.column("brackets")
        texts = ["" if trees else text for text, trees in zip(self.batch.texts, given, strict=True)]
        parsed = shipped_parser().parse(texts, leads=self._leads())
        return Forest.merge([parsed, Forest.from_brackets(trees or "" for trees in given)])

    def _scorer(self) -> Any:
        from treemelt.models.scorer import TextScorer

        assert self._instruments.scorer
        return TextScorer(self._instruments.scorer)

    def _traces(self) -> list[Trace | None]:
        own = read_traces(self.table)
        if not self._instruments.scorer or all(own):
            return own

        def score() -> pa.Table:
            from treemelt.models.rescoring import traces

            found = traces(
                self._scorer(),
                self.batch.texts,
                self.column("prompt"),
                self.column("continues"),
                self.batch.temperature,
            )
            return pa.Table.from_pylist([trace_row(trace) for trace in found], TRACE_SCHEMA)

        scored = read_traces(self.stored("traces", self._instruments.key("traces"), score))
        return [trace or other for trace, other in zip(own, scored, strict=True)]

    def _embeddings(self) -> np.ndarray:
        def embed() -> pa.Table:
            vectors = encoders.embed(self.batch.texts).astype(np.float16)
            return pa.table(
                {"vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}
            )

        table = self.stored("measures", f"embeddings-{self._instruments.key('embeddings')}", embed)
        return np.asarray(table["vector"].combine_chunks().flatten(), np.float32).reshape(
            len(table), -1
        )

    def _sentiment(self) -> np.ndarray:
        if name := self._instruments.sentiment:
            return encoders.classify_sentiment(name, self.batch.texts)
        return encoders.sentiment_of_embeddings(self.batch.embeddings)

    def _context_gain(self) -> np.ndarray:
        from treemelt.models.rescoring import context_gains

        sentences = self.batch.forest.sentences
        return context_gains(self._scorer(), self.batch.texts, self._leads(), sentences)
