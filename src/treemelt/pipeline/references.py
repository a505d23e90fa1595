"""Human text to compare a run with, cut by the same rule as the run's own texts."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Evidence
from treemelt.core.errors import InputError
from treemelt.core.keys import digest
from treemelt.measures import shipped
from treemelt.measures.catalogue import BUILT_IN
from treemelt.measures.measure import WORD, Measure
from treemelt.pipeline.ingesting import ingest
from treemelt.pipeline.measuring import Measuring
from treemelt.pipeline.stages import Instruments
from treemelt.store.directory import RunDirectory

PASSAGES = 300
LEAD_WORDS = 4  # of a sentence that stand for the prompt of a continuation


class Cut(NamedTuple):
    words: int
    mid_sentence: bool  # it starts and ends wherever a continuation would


def cut_of(evidence: Evidence) -> Cut:
    """How the texts of a source are cut, going by those at ordinary temperatures."""
    texts = evidence.texts.query("status == 'ok'")
    texts = texts if (texts["temperature"] > 1).all() else texts[~(texts["temperature"] > 1)]
    words = max(round(np.nan_to_num(texts["text_length"].median())), 4)
    return Cut(words, bool(texts["continues"].mean() > 0.5 or texts["cut_rate"].mean() > 0.5))


def passage(text: str, starts: list[int], first: int, cut: Cut) -> dict[str, Any] | None:
    """From the sentence at `starts[first]`; None where the text ends too soon."""
    begin, lead = starts[first], LEAD_WORDS * cut.mid_sentence
    ends = [match.end() for match in islice(WORD.finditer(text, begin), lead + cut.words)]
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
    from treemelt.parsing.sentences import split_sentences

    for number, text in enumerate(documents):
        starts, reached = [sentence.start for sentence in split_sentences(text)], 0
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


def by_document(evidence: Evidence) -> Evidence:
    """Passages of one document are correlated, as texts of one prompt are."""
    return replace(evidence, texts=evidence.texts.assign(prompt=evidence.texts["document"]))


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


def _own(
    run: RunDirectory, instruments: Instruments, cut: Cut, measures: list[Measure]
) -> Evidence:
    whole = RunDirectory(run.path / "human" / str(instruments.human))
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
    return by_document(
        Measuring(cuts, instruments).evidence([m for m in measures if m.per != "set"])
    )


def _shipped(cut: Cut) -> dict[str, Evidence]:
    texts, sentences = (
        pd.read_parquet(shipped.FOLDER / f"human-{name}.parquet") for name in ("texts", "sentences")
    )
    lengths = texts["words"].unique()
    nearest = lengths[abs(np.log(lengths / cut.words)).argmin()]
    measures = {name: m for name, m in BUILT_IN.items() if name in texts or name in sentences}
    fixed = {"origin": "human", "status": "ok", "temperature": np.nan, "text": ""}
    evidence = Evidence(texts.assign(id=texts.index.astype(str), **fixed), sentences, measures)
    return by_document(
        evidence.where((texts["words"] == nearest) & (texts["mid_sentence"] == cut.mid_sentence))
    ).by_source()


def references(
    run: RunDirectory, instruments: Instruments, evidence: Evidence
) -> dict[str, Evidence]:
    cut = cut_of(evidence)
    if instruments.human:
        return _own(
            run, instruments, cut, [m for m in evidence.measures.values() if m.built_in]
        ).by_source()
    return _shipped(cut)
