"""Fit the shipped detector, and score it with whole domains and generators left out."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from training.texts import rows
from treemelt.analysis.detection import MIN_WORDS, PENALTY, SHIPPED, Detector
from treemelt.measures.evidence_of_origin import (
    DESCRIPTIONS,
    LIKELIHOOD,
    MAX_WORDS,
    SYNTAX,
    likelihood_features,
    opening,
    syntax_features,
)
from treemelt.stats.classifier import Linear, placements
from treemelt.stats.intervals import share_interval

SCORER = "HuggingFaceTB/SmolLM2-135M"
PROMPTS = {"fast-detect-gpt": 600, "rewrites": 380, "outfox": 160}  # at most, from each corpus
# The threshold lets through this share of the human texts of the hardest unseen domain.
FALSE_POSITIVE_RATE = 0.005


def corpus(data: Path) -> pd.DataFrame:
    """A human and a machine text for each prompt, cut to one length, which varies by prompt."""
    rng, pairs = np.random.default_rng(0), []
    for name, most in PROMPTS.items():
        table = pd.DataFrame(rows(data / f"detection/{name}.jsonl.gz")).sample(
            frac=1, random_state=0
        )
        table["generator"] = table["generator"].replace({"GPT-3-Turbo": "gpt-3.5-turbo"})
        table["domain"] = "rewrites" if name == "rewrites" else table["domain"]
        found = []
        for _, own in table.groupby("prompt_id", sort=False):
            humans, machines = own[own["label"] == "human"], own[own["label"] == "machine"]
            for index in range(min(len(humans), len(machines))):
                pair = pd.concat([humans.iloc[[index]], machines.iloc[[index]]])
                words = pair["text"].str.split()
                length = min(*words.str.len(), rng.integers(MIN_WORDS + 10, MAX_WORDS + 1))
                if length >= MIN_WORDS:
                    found.append(pair.assign(text=words.str[:length].str.join(" ")))
        pairs += found[:most]
    return pd.concat(pairs, ignore_index=True).assign(machine=lambda t: t["label"] == "machine")


def with_features(table: pd.DataFrame, cache: Path) -> pd.DataFrame:
    texts = [opening(text) for text in table["text"]]
    if not cache.exists():  # the costly part, which does not change with the parser
        likelihood_features(texts, SCORER, "bfloat16").to_parquet(cache)
    return pd.concat([table, pd.read_parquet(cache), syntax_features(texts)], axis=1)


def fit(table: pd.DataFrame, names: list[str]) -> Linear:
    """Each domain weighs the same."""
    weight = 1 / table.groupby("domain")["text"].transform("size").to_numpy()
    return Linear.fit(table[names].to_numpy(float), table["machine"].to_numpy(), PENALTY, weight)


def threshold(table: pd.DataFrame, names: list[str]) -> float:
    tops = []
    for domain, own in table.groupby("domain"):
        human = own.loc[~own["machine"], names].to_numpy(float)
        tops.append(
            np.quantile(
                fit(table[table["domain"] != domain], names)(human), 1 - FALSE_POSITIVE_RATE
            )
        )
    return float(max(tops))


def left_out(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A row per machine text, judged by a model that saw neither its domain nor its generator."""
    found = []
    for (domain, generator), own in table[table["machine"]].groupby(["domain", "generator"]):
        train = table[(table["domain"] != domain) & (table["generator"] != generator)]
        train = train[train.groupby("domain")["machine"].transform("any")]
        model, cautious = fit(train, names), threshold(train, names)
        human = model(
            table.loc[(table["domain"] == domain) & ~table["machine"], names].to_numpy(float)
        )
        scores = model(own[names].to_numpy(float))
        columns = {
            "auroc": placements(scores, human),
            "recall at 1%": scores > np.quantile(human, 0.99),
            "caught": scores > cautious,
            "human flagged": (human > cautious).mean(),
        }
        found.append(own[["domain", "generator", "prompt_id"]].assign(**columns))
    return pd.concat(found)


def summary(found: pd.DataFrame) -> dict:
    rewritten = found["domain"] == "rewrites"
    return {
        part: {
            name: np.round(
                share_interval(own[name].to_numpy(float), own["prompt_id"].to_numpy()), 3
            ).tolist()
            for name in ("auroc", "recall at 1%", "caught")
        }
        for part, own in (("written", found[~rewritten]), ("rewritten", found[rewritten]))
    }


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="folder with detection/")
    options.add_argument("work", type=Path, help="folder for cached features")
    arguments = options.parse_args()
    table = with_features(corpus(arguments.data), arguments.work / "likelihood.parquet")
    validation = {}
    for kind, names in {"syntax": SYNTAX, "likelihood": LIKELIHOOD, "both": DESCRIPTIONS}.items():
        found = left_out(table, list(names))
        validation[kind] = summary(found)
    print(found.groupby(["domain", "generator"]).mean(numeric_only=True).round(3))
    names = list(DESCRIPTIONS)
    detector = Detector(
        SCORER, names, fit(table, names), threshold(table, names), FALSE_POSITIVE_RATE, validation
    )
    detector.save(SHIPPED)

    essays = [opening(row["text"]) for row in rows(arguments.data / "detection/non-native.jsonl")]
    features = pd.concat([likelihood_features(essays, SCORER), syntax_features(essays)], axis=1)
    print(len(table), json.dumps(validation), detector.judge(features)["verdict"].value_counts())


if __name__ == "__main__":
    main()
