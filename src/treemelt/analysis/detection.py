"""Does a text look machine-written? A linear model over its syntax and its likelihood."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from treemelt.core.errors import InputError
from treemelt.core.plain import to_json
from treemelt.measures.evidence_of_origin import DESCRIPTIONS
from treemelt.stats.classifier import Linear, auroc, held_out_scores
from treemelt.stats.intervals import share_interval
from treemelt.store import files
from treemelt.store.atomic import write_file

SHIPPED = Path(__file__).parent / "data" / "detector.json"
MIN_WORDS = 50
FEWEST_TO_FIT = 20
PENALTY = 30.0
CAUTION = '"not flagged" does not mean that a person wrote it, and no score is proof of authorship.'


@dataclass(frozen=True)
class Detector:
    scorer: str  # the model behind the likelihood features
    features: list[str]
    model: Linear
    threshold: float
    false_positive_rate: float  # that the threshold was set for
    validation: dict[str, Any]

    @classmethod
    def load(cls, path: str | Path = SHIPPED) -> "Detector":
        text = files.read_text(path)
        try:
            fields = json.loads(text)
            centre, scale, weight = np.array(
                [fields["model"][name] for name in ("centre", "scale", "weight")], float
            )
            model = Linear(centre, scale, weight, float(fields["model"]["bias"]))
            if not set(fields["features"]) <= set(DESCRIPTIONS) or len(model.weight) != len(
                fields["features"]
            ):
                raise ValueError
            return cls(**fields | {"model": model})
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is not a detector. Make one with `treemelt detect --fit`."
            ) from None

    def save(self, path: str | Path) -> None:
        write_file(Path(path), to_json(asdict(self), indent=1).encode() + b"\n")

    @classmethod
    def fit(
        cls, table: pd.DataFrame, machine: np.ndarray, cluster: np.ndarray, scorer: str, rate: float
    ) -> "Detector":
        """The threshold comes from human texts that the model scoring them had not seen."""
        usable = (table["english"] & (table["words"] >= MIN_WORDS)).to_numpy()
        humans, machines = np.bincount(machine[usable], minlength=2)
        if min(humans, machines) < FEWEST_TO_FIT:
            raise InputError(
                f"Fitting needs {FEWEST_TO_FIT} English texts of {MIN_WORDS} words or more on "
                "each side; "
                f"there are {humans} human and {machines} machine ones. Add texts."
            )
        names, machine = list(DESCRIPTIONS), machine[usable]
        features = table.loc[usable, names].to_numpy(float)
        scores = held_out_scores(features, machine, cluster[usable], PENALTY)
        # A new human text exceeds the k-th highest of n with probability k / (n + 1).
        rank = max(int(rate * (humans + 1)), 1)
        threshold = float(np.sort(scores[~machine])[-rank])
        validation = {
            "auroc": auroc(scores, machine, cluster[usable])._asdict(),
            "recall": share_interval(scores[machine] > threshold)._asdict(),
            "human_texts": humans,
            "machine_texts": machines,
            "left_out": int((~usable).sum()),
        }
        return cls(
            scorer,
            names,
            Linear.fit(features, machine, PENALTY),
            threshold,
            rank / (humans + 1),
            validation,
        )

    def judge(self, table: pd.DataFrame) -> pd.DataFrame:
        features = table[self.features].to_numpy(float)
        english, words = table["english"].to_numpy(bool), table["words"].to_numpy()
        score = np.where(english & (words > 0), self.model(features), np.nan)
        verdict = np.select(
            [~english, words < MIN_WORDS, score > self.threshold],
            ["not English", "too short", "machine-like"],
            "not flagged",
        )
        rows = zip(self.model.terms(features), features > self.model.centre, score, strict=True)
        return pd.DataFrame(
            {
                "score": score,
                "verdict": verdict,
                "words": words,
                "evidence": [
                    "" if np.isnan(s) else self._evidence(terms, above) for terms, above, s in rows
                ],
                "threshold": self.threshold,
                "false_positive_rate": self.false_positive_rate,
            }
        )

    def _evidence(self, terms: np.ndarray, above: np.ndarray) -> str:
        def strongest(sign: int) -> str:
            picks = [index for index in np.argsort(-sign * terms)[:3] if sign * terms[index] > 0.2]
            return (
                ", ".join(
                    f"{'high' if above[i] else 'low'} {DESCRIPTIONS[self.features[i]]}"
                    for i in picks
                )
                or "nothing marked"
            )

        return f"Raises the score: {strongest(1)}. Lowers it: {strongest(-1)}."
