"""What int8 weights, and a portion of the texts, do to sentiment and semantic diversity.

It needs the `train` extra.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
from transformers import AutoModel, AutoTokenizer

import treemelt as tm
from benchmarks.large import answers
from training import sentiment
from treemelt.analysis.curves import curve_table
from treemelt.measures.catalogue import BUILT_IN
from treemelt.models import encoders
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.measuring import Measurer

Embed = Callable[[Sequence[str]], np.ndarray]
MEASURES = [measure for measure in BUILT_IN.values() if measure.reads == "embeddings"]


def other_encoders() -> dict[str, Embed]:
    """The same model in float32, and the mean of its input vectors, which is a static model."""
    tokenizer = AutoTokenizer.from_pretrained(encoders.ENCODER)
    model = AutoModel.from_pretrained(encoders.ENCODER)

    @torch.inference_mode()
    def embed(texts: Sequence[str], states: Callable) -> np.ndarray:
        asked = [f"query: {text}" for text in texts]
        ids = tokenizer(asked, truncation=True, max_length=encoders.MAX_TOKENS).input_ids
        sums = torch.stack([states(torch.tensor([row]))[0].sum(0) for row in ids])
        return torch.nn.functional.normalize(sums).numpy()

    return {
        "float32": lambda texts: embed(texts, lambda ids: model(ids)[0]),
        "static": lambda texts: embed(texts, model.get_input_embeddings()),
    }


def curves(rows: list[dict], all_texts: bool = False) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        run = tm.ingest(pd.DataFrame(rows), Path(scratch, "run")).directory
        measured = Measurer(run, MeasuringConfig(all_texts=all_texts)).measure(MEASURES)
        return curve_table(measured.slices().values()).set_index(["measure", "temperature"])


def print_agreement(title: str, usual: pd.DataFrame, other: pd.DataFrame) -> None:
    table = pd.DataFrame(
        {
            "gap": (usual["value"] - other["value"]).abs(),
            "inside": other["value"].between(usual["low"], usual["high"]),
            "width": usual["high"] - usual["low"],
            "its_width": other["high"] - other["low"],
        }
    )
    by_measure = table.groupby("measure")
    correlation = usual["value"].groupby("measure").corr(other["value"])
    summary = by_measure.mean().assign(largest=by_measure["gap"].max(), correlation=correlation)
    print(f"{title}, against the default:\n{summary.round(3).to_string()}", flush=True)


def main(data: Path) -> None:
    rows = answers(data)
    usual = curves(rows)
    print(f"{usual.loc['positive_sentiment', 'unread'].sum():,} of {len(rows):,} texts are unread")
    print_agreement("All texts", usual, curves(rows, all_texts=True))
    (texts, labels), (held_out, truth) = (
        sentiment.read(data / f"sentiment/{name}.jsonl.gz") for name in ("fit", "check")
    )
    for name, embed in other_encoders().items():
        with tempfile.TemporaryDirectory() as scratch:
            head = Path(scratch, "head.json")
            head.write_text(json.dumps(sentiment.fit(embed(texts), labels)))
            with mock.patch.multiple(encoders, embed=embed, SENTIMENT_HEAD=head):
                guess = encoders.sentiment_of_embeddings(embed(held_out))
                sentiment.print_score(name, truth, guess)
                print_agreement(name, usual, curves(rows))
