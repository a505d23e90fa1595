"""Fit the shipped detector to the corpus, but for its test part."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from training.detector.corpus import REWRITES, corpus
from treemelt.detection.detector import SHIPPED, Detector, Validation, held_back
from treemelt.detection.features import CHOICES, STATES, features
from treemelt.detection.ridge import Ridge
from treemelt.detection.signs import Signs
from treemelt.stats.auroc import auroc
from treemelt.stats.intervals import share_interval

STYLE_PENALTY, PREDICTABILITY_PENALTY = 1.5, 0.003
# The most human texts that may be flagged, overall and in any domain, when their domain is unseen.
FALSE_POSITIVE_RATE, DOMAIN_RATE = 0.01, 0.02
FEWEST_IN_DOMAIN = 100  # fewer human texts cannot show a rate of 2%
_CHECKPOINT = 500  # texts


def with_features(table: pd.DataFrame, work: Path) -> pd.DataFrame:
    """Keeps the features in `work` as they are read, so an interrupted run goes on."""
    work.mkdir(parents=True, exist_ok=True)
    parts = [pd.read_parquet(path) for path in sorted(work.glob("features-*.parquet"))]
    unread = sorted(set(table["text"]).difference(*(part.index for part in parts)))
    for start in range(0, len(unread), _CHECKPOINT):
        texts = unread[start : start + _CHECKPOINT]
        parts.append(features(texts).set_axis(texts))
        parts[-1].to_parquet(work / f"features-{len(parts):04}.parquet")
    return table.join(pd.concat(parts), on="text")


def _fit_sign(table: pd.DataFrame, names: list[str], kinds: list[str], penalty: float) -> Ridge:
    """Tells human texts from those kinds. A domain weighs as the square root of its size."""
    table = table[table["kind"].isin(["human", *kinds])]
    mass = table.groupby(["domain", "machine"])["text"].transform("size") ** -0.5
    # The rewrites are of many topics. The replies have no human texts of their topics beside them.
    mass *= table["domain"].map({REWRITES: 4, "replies": 0.5}).fillna(1)
    mass *= np.where(table["words"] < 70, 0.6, 1)  # much of a short text is a person's prompt
    values, machine = table[names].to_numpy(float), table["machine"].to_numpy()
    return Ridge.blank(values).refit(values, machine, penalty, mass.to_numpy())


def fit(table: pd.DataFrame) -> Signs:
    table = table[table["declined"].isin(["", "too short"])]
    return Signs(
        _fit_sign(table, STATES, ["assistant"], STYLE_PENALTY),
        _fit_sign(table, CHOICES, ["base", "tuned"], PREDICTABILITY_PENALTY),
    )


def scored(signs: Signs, table: pd.DataFrame) -> pd.DataFrame:
    """The texts that get a verdict, with `score` and `doubtful` in place of their features."""
    table = table[table["declined"] == ""]
    described = table.drop(columns=STATES + CHOICES)
    return described.assign(score=signs(table), doubtful=signs.may_be_memorised(table))


def threshold(unseen: pd.DataFrame) -> float:
    """The lowest that keeps to both rates."""
    human = unseen[~unseen["machine"] & (unseen["edit"] == "")]
    human = human.assign(score=held_back(human["score"], human["doubtful"], 0))
    limits = [human["score"].quantile(1 - FALSE_POSITIVE_RATE)]
    for _, own in human.groupby("domain"):
        if len(own) >= FEWEST_IN_DOMAIN:
            limits.append(own["score"].quantile(1 - DOMAIN_RATE))
    return float(max(limits))


def validation(unseen: pd.DataFrame, limit: float) -> Validation:
    """Of the assistants' texts against people's."""
    table = unseen[unseen["kind"].isin(["human", "assistant"])]
    score = held_back(table["score"], table["doubtful"], limit)
    machine, documents = table["machine"].to_numpy(), table["document"].to_numpy(str)
    return Validation(
        auroc=auroc(score, machine, documents)._asdict(),
        recall=share_interval(score[machine] > limit, documents[machine])._asdict(),
        human_texts=int((~machine).sum()),
        machine_texts=int(machine.sum()),
        left_out=0,
    )


def arguments(description: str | None) -> argparse.Namespace:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("data", type=Path, help="folder with detection/, texts/ and treebanks/")
    options.add_argument("work", type=Path, help="folder for cached features")
    return options.parse_args()


def main() -> None:
    given = arguments(__doc__)
    table = corpus(given.data)
    table = with_features(table[~table["test"]], given.work)
    unseen = pd.concat(
        scored(fit(table[table["fold"] != fold]), own) for fold, own in table.groupby("fold")
    )
    limit = threshold(unseen)
    detector = Detector(fit(table), limit, FALSE_POSITIVE_RATE, validation(unseen, limit))
    detector.save(SHIPPED)
    print(len(table), "texts; threshold", limit, detector.validation)


if __name__ == "__main__":
    main()
