"""Human text to compare a run with, cut by the same rule as the run's own texts."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treemelt.analysis.measured_run import MeasuredRun, References, Slice
from treemelt.core.errors import InputError
from treemelt.core.keys import digest
from treemelt.languages.identification import language_among
from treemelt.languages.segmentation import word_spans
from treemelt.measures import shipped
from treemelt.measures.catalogue import BUILT_IN
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.ingesting import ingest
from treemelt.pipeline.measuring import Measurer
from treemelt.store.directory import RunDirectory

PASSAGES = 300
LEAD_WORDS = 4  # of a sentence that stand for the prompt of a continuation


class Cut(NamedTuple):
    words: int
    mid_sentence: bool  # it starts and ends wherever a continuation would


def cut_of(part: Slice) -> Cut:
    """How the texts of a source are cut, going by those at ordinary temperatures."""
    texts = part.texts.query("status == 'ok'")
    texts = texts if (texts["temperature"] > 1).all() else texts[~(texts["temperature"] > 1)]
    words = max(round(np.nan_to_num(texts["text_length"].median())), 4)
    return Cut(words, bool(texts["continues"].mean() > 0.5 or texts["cut_rate"].mean() > 0.5))


def passage(text: str, starts: list[int], first: int, cut: Cut) -> dict[str, Any] | None:
    """From the sentence at `starts[first]`; None where the text ends too soon."""
    begin, lead = starts[first], LEAD_WORDS * cut.mid_sentence
    ends = [end for _, end in islice(word_spans(text, begin), lead + cut.words)]
    if len(ends) < lead + cut.words:
        return None
    if cut.mid_sentence:
        split = ends[lead - 1]
        return {
            "prompt": text[begin:split],
            "text": text[split : ends[-1]],
            "continues": True,
            "finish": "length",
        }
    end = min(
        [*starts[first + 1 : first + 1 + cut.words], len(text)], key=lambda at: abs(at - ends[-1])
    )
    return {"text": text[begin:end].strip(), "continues": False, "finish": "stop"}


def passages(documents: Iterable[str], cut: Cut) -> Iterator[dict[str, Any]]:
    """Passages that do not overlap. A document too short for one is taken whole."""
    from treemelt.parsing.sentences import sentence_spans

    for number, text in enumerate(documents):
        spans = sentence_spans(text, language_among(text, ["en"]))
        starts, reached = [start for start, _, _ in spans], 0
        for first, start in enumerate(starts):
            if start >= reached:
                row = passage(text, starts, first, cut)
                if row is None and reached:
                    break
                row = row or {"text": text, "continues": False, "finish": "stop"}
                reached = start + len(row.get("prompt", "") + row["text"])
                yield row | {"document": str(number)}


def as_rows(found: Iterable[dict[str, Any]], source: str) -> list[dict[str, Any]]:
    fixed = {"source": source, "origin": "human", "status": "ok"}
    return [row | fixed | {"id": digest(source, number, row)} for number, row in enumerate(found)]


def _by_document(passages: MeasuredRun) -> References:
    """Passages of one document are correlated, as texts of one prompt are."""
    return replace(
        passages, texts=passages.texts.assign(prompt=passages.texts["document"])
    ).slices()


def keep_human_texts(run: RunDirectory, rows: list[dict[str, Any]]) -> str:
    """Store a user's reference inside the run, and give the name of its folder."""
    kept = [row for row in rows if row["origin"] != "model" and row["status"] == "ok"]
    if not kept:
        raise InputError("The --human files hold no human text. Give files that people wrote.")
    name = digest([row["text"] for row in kept])
    with run.locked():
        ingest(
            RunDirectory(run.path / "human" / name),
            as_rows(({"text": row["text"]} for row in kept), "human"),
        )
    return name


def own_passages(run: RunDirectory, config: MeasuringConfig, cut: Cut) -> Measurer:
    """The texts of --human, cut into passages that are kept inside the run."""
    whole = RunDirectory(run.path / "human" / str(config.human))
    cuts = RunDirectory(whole.path / f"passages-{cut.words}-{int(cut.mid_sentence)}")
    if not (cuts.exists() and cuts.manifest.get("complete")):
        documents = [
            text for shard in whole.shards() for text in whole.read(shard)["text"].to_pylist()
        ]
        found = list(passages(documents, cut))
        with run.locked():
            ingest(
                cuts,
                as_rows(
                    random.Random(0).sample(found, min(len(found), PASSAGES)), "your human texts"
                ),
            )
            cuts.update(complete=True)
    return Measurer(cuts, config)


@cache
def _shipped_passages() -> MeasuredRun:
    texts, sentences = (
        pd.read_parquet(shipped.FOLDER / f"human-{name}.parquet") for name in ("texts", "sentences")
    )
    measures = {
        name: measure
        for name, measure in BUILT_IN.items()
        if (name in texts or name in sentences) and "states" not in measure.needs
    }
    # Only the measures of the passages ship, and not their words.
    known = {"origin": "human", "status": "ok", "state": "fluent", "language": "en", "text": ""}
    unknown = {"temperature": np.nan, "sampler": None, "replicate": 0}
    return MeasuredRun(texts.assign(**known, **unknown), sentences, measures)


@cache
def _shipped(words: int, mid_sentence: bool) -> References:
    texts = _shipped_passages().texts
    chosen = (texts["words"] == words) & (texts["mid_sentence"] == mid_sentence)
    return _by_document(_shipped_passages().where(chosen))


def references(run: RunDirectory, config: MeasuringConfig, part: Slice) -> References:
    cut = cut_of(part)
    if config.human:
        measures = [measure for measure in BUILT_IN.values() if measure.per != "set"]
        return _by_document(own_passages(run, config, cut).measure(measures))
    lengths = _shipped_passages().texts["words"].unique()
    return _shipped(int(lengths[abs(np.log(lengths / cut.words)).argmin()]), cut.mid_sentence)
