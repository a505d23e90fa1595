"""Fit the sentiment classifier on DynaSent, and score it beside VADER on the held-out part."""

import argparse
import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from training.texts import rows
from treemelt.models import encoders

PENALTY = 0.002  # sklearn's C, chosen by cross-validation within the fitting part


def read(path: Path) -> tuple[list[str], np.ndarray]:
    found = rows(path)
    return [row["text"] for row in found], np.array(
        [encoders.SENTIMENTS.index(row["label"]) - 1 for row in found]
    )


def fit(vectors: np.ndarray, labels: np.ndarray) -> dict[str, list]:
    """The weights and biases of a linear classifier, as the package stores them."""
    vectors = vectors.astype(float)
    centre, scale = vectors.mean(0), vectors.std(0)
    model = LogisticRegression(C=PENALTY).fit((vectors - centre) / scale, labels)
    weight = (model.coef_ / scale).round(4)
    bias = (model.intercept_ - weight @ centre).round(4)
    return {"weight": weight.tolist(), "bias": bias.tolist()}


def print_score(name: str, labels: np.ndarray, guess: np.ndarray) -> None:
    resamples = np.random.default_rng(0).integers(len(labels), size=(500, len(labels)))
    draws = [f1_score(labels[at], guess[at], average="macro") for at in resamples]
    low, high = 100 * np.quantile(draws, [0.025, 0.975])
    score = 100 * f1_score(labels, guess, average="macro")
    print(f"{name}: macro-F1 {score:.1f} ({low:.1f} to {high:.1f})")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="folder with sentiment/")
    folder = options.parse_args().data / "sentiment"
    texts, labels = read(folder / "fit.jsonl.gz")
    encoders.SENTIMENT_HEAD.write_text(json.dumps(fit(encoders.embed(texts), labels)) + "\n")

    texts, labels = read(folder / "check.jsonl.gz")
    print_score("treemelt", labels, encoders.sentiment_of_embeddings(encoders.embed(texts)))
    vader = SentimentIntensityAnalyzer()
    compound = np.array([vader.polarity_scores(text)["compound"] for text in texts])
    print_score("VADER", labels, np.sign(compound) * (abs(compound) >= 0.05))


if __name__ == "__main__":
    main()
