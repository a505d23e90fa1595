"""Does a text look machine-written? A score, a threshold and a verdict."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from treemelt.core.errors import InputError
from treemelt.core.plain import to_json
from treemelt.detection.features import CHOICES, MIN_WORDS, STATES
from treemelt.detection.ridge import Ridge
from treemelt.detection.signs import Signs
from treemelt.readers import files
from treemelt.stats.auroc import auroc
from treemelt.stats.intervals import share_interval
from treemelt.store.atomic import write_file

SHIPPED = Path(__file__).parent / "data" / "detector.json"
FORMAT = 3  # of a saved detector; it rises whenever the features change
FEWEST_TO_FIT = 20
_FOLDS = 5
_HELD_BACK = (
    "That is not enough to flag it: a person's text can be as predictable, if it repeats itself or "
    "the model knows it by heart."
)
CAUTION = '"not flagged" does not mean that a person wrote it, and no score is proof of authorship.'


class Validation(TypedDict):
    """Results on held-out texts. The two estimates have a `value`, a `low` and a `high`."""

    auroc: dict[str, float]
    recall: dict[str, float]
    human_texts: int
    machine_texts: int
    left_out: int  # texts that would get no verdict, and so took no part


def held_back(score: np.ndarray, doubtful: np.ndarray, threshold: float) -> np.ndarray:
    """The scores, with none above the threshold for a text that may only be memorised."""
    return np.where(doubtful, np.minimum(score, threshold), score)


def _ridge(fields: dict[str, Any], features: list[str]) -> Ridge:
    """From its saved form. Raises ValueError unless there is a number for each feature."""
    columns = [fields[name] for name in ("centre", "scale", "weight")]
    centre, scale, weight = np.array(columns, float).reshape(3, len(features))
    return Ridge(centre, scale, weight, float(fields["bias"]))


@dataclass(frozen=True)
class Detector:
    signs: Signs
    threshold: float
    false_positive_rate: float  # that the threshold was set for
    validation: Validation

    @classmethod
    def load(cls, path: str | Path = SHIPPED) -> "Detector":
        text = files.read_text(path)
        try:
            fields = json.loads(text)
            signs = fields["signs"]
            if fields.get("format") != FORMAT:
                raise InputError(
                    f"{path} was fitted by another release of treemelt, on other features. "
                    "Fit it again to the same texts: `treemelt detect --fit HUMAN MACHINE`."
                )
            return cls(
                Signs(_ridge(signs["style"], STATES), _ridge(signs["predictability"], CHOICES)),
                float(fields["threshold"]),
                float(fields["false_positive_rate"]),
                fields["validation"],
            )
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is not a detector. Make one with `treemelt detect --fit`."
            ) from None

    def save(self, path: str | Path) -> None:
        write_file(Path(path), to_json({"format": FORMAT} | asdict(self)).encode() + b"\n")

    def adapt(
        self, table: pd.DataFrame, machine: np.ndarray, cluster: np.ndarray, rate: float
    ) -> "Detector":
        """Fitted to these texts. Its threshold is from human texts that were held out."""
        usable = (table["declined"] == "").to_numpy(bool)
        humans, machines = np.bincount(machine[usable], minlength=2).tolist()
        if min(humans, machines) < FEWEST_TO_FIT:
            raise InputError(
                f"Fitting needs {FEWEST_TO_FIT} texts of English prose, of {MIN_WORDS} words or "
                f"more, on each side; there are {humans} human and {machines} machine ones. "
                "Add texts."
            )
        table, machine, cluster = table[usable], machine[usable], cluster[usable]
        scores, doubtful = np.empty(len(table)), np.empty(len(table), bool)
        fold = np.unique(cluster, return_inverse=True)[1] % _FOLDS
        for held in (fold == number for number in np.unique(fold)):
            if np.bincount(machine[~held], minlength=2).min() < FEWEST_TO_FIT // 4:
                raise InputError("Nearly all the texts of one side open alike. Add varied ones.")
            signs = self.signs.adapt(table[~held], machine[~held])
            scores[held], doubtful[held] = signs(table[held]), signs.may_be_memorised(table[held])
        # A new human text exceeds the k-th highest of n with probability k / (n + 1).
        rank = max(int(rate * (humans + 1)), 1)
        threshold = float(np.sort(scores[~machine])[-rank])
        scores = held_back(scores, doubtful, threshold)
        validation = Validation(
            auroc=auroc(scores, machine, cluster)._asdict(),
            recall=share_interval(scores[machine] > threshold, cluster[machine])._asdict(),
            human_texts=humans,
            machine_texts=machines,
            left_out=int((~usable).sum()),
        )
        signs = self.signs.adapt(table, machine)
        return Detector(signs, threshold, rank / (humans + 1), validation)

    def judge(self, table: pd.DataFrame) -> pd.DataFrame:
        """The verdict on each row of `features`. A text that was not read has no score."""
        raw = self.signs(table)
        score = held_back(raw, self.signs.may_be_memorised(table), self.threshold)
        verdict = np.where(score > self.threshold, "machine-like", "not flagged")
        evidence = []
        for row, signs in enumerate(self.signs.evidence(table)):
            if table["declined"].iloc[row] == "not prose":
                signs = "It is not running prose, so its score means little."
            elif np.isnan(score[row]):
                signs = ""
            elif score[row] < raw[row]:
                signs += f" {_HELD_BACK}"
            evidence.append(f"{signs} {table['disguises'].iloc[row]}".strip())
        return pd.DataFrame(
            {
                "score": score,
                "verdict": np.where(table["declined"] == "", verdict, table["declined"]),
                "words": table["words"].to_numpy(int),
                "evidence": evidence,
                "threshold": self.threshold,
                "false_positive_rate": self.false_positive_rate,
            }
        )
