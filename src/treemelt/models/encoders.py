"""Sentence embeddings and three-class sentiment, from the start of each text."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from treemelt.core.cores import usable_cores
from treemelt.core.errors import ModelError
from treemelt.models import hub

if TYPE_CHECKING:
    from treemelt.models.quantised_bert import QuantisedBert

ENCODER = "intfloat/e5-small-v2"
# Raise this when an embedding or the sentiment classifier changes: stored values are keyed by it.
VERSION = 2
WIDTH = 384
SENTIMENT_HEAD = Path(__file__).parent / "data" / "sentiment.json"
MAX_TOKENS = 128
SENTIMENTS = ("negative", "neutral", "positive")
_MAX_CHARACTERS = MAX_TOKENS * 12  # more than those tokens can take up
_BATCH_TOKENS = 1500


def _distinct_starts(texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct starts of the texts, and the index of each text's among them."""
    starts = np.array([text[:_MAX_CHARACTERS] for text in texts], object)
    distinct, index = np.unique(starts, return_inverse=True)
    return list(distinct), index


@cache
def _sentence_encoder() -> tuple[Any, "QuantisedBert"]:
    hub.revision(ENCODER)
    from huggingface_hub import hf_hub_download
    from safetensors import SafetensorError
    from tokenizers import Tokenizer

    from treemelt.models.quantised_bert import QuantisedBert

    names = "tokenizer.json", "config.json", "model.safetensors"
    try:
        vocabulary, config, weights = (Path(hf_hub_download(ENCODER, name)) for name in names)
        network = QuantisedBert(config, weights)
    except (OSError, SafetensorError) as error:
        raise ModelError(
            f"Cannot load {ENCODER!r} ({error!s:.200}). Check the network connection, and "
            "download it again."
        ) from error
    tokenizer = Tokenizer.from_file(str(vocabulary))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, network


def embed(texts: Sequence[str]) -> np.ndarray:
    """(texts, WIDTH) vectors of length 1."""
    tokenizer, network = _sentence_encoder()
    distinct, index = _distinct_starts(texts)

    def embed_one(text: str) -> np.ndarray:
        # The encoder was trained with this prefix.
        total = network(tokenizer.encode(f"query: {text}").ids).sum(0)
        return np.asarray(total / np.linalg.norm(total))

    with ThreadPoolExecutor(usable_cores()) as pool:
        vectors = np.array(list(pool.map(embed_one, distinct)), np.float32)
    return np.asarray(vectors.reshape(-1, WIDTH)[index])


def sentiment_of_embeddings(embeddings: np.ndarray) -> np.ndarray:
    """(texts,) -1, 0 or 1, by the shipped classifier; NaN for an embedding of NaN."""
    head = json.loads(SENTIMENT_HEAD.read_bytes())
    scores = embeddings @ np.array(head["weight"]).T + head["bias"]
    return np.where(np.isnan(scores[:, 0]), np.nan, scores.argmax(1) - 1)


@cache
def _classifier(name: str) -> tuple[Any, Any]:
    hub.revision(name)
    import transformers

    from treemelt.models.loading import load, load_weights
    from treemelt.models.packing import pack

    model = load_weights(transformers.AutoModelForSequenceClassification, name)
    # These use their linear layers only by calling them, so the layers can be replaced.
    if model.config.model_type in ("bert", "roberta", "distilbert"):
        pack(model)
    return load(transformers.AutoTokenizer, name), model


def _label_probabilities(name: str, texts: Sequence[str]) -> np.ndarray:
    """(texts, labels). Distinct texts run once, in batches of like length."""
    tokenizer, model = _classifier(name)
    distinct, index = _distinct_starts(texts)
    ids = tokenizer(distinct, truncation=True, max_length=MAX_TOKENS).input_ids
    order = np.argsort([len(row) for row in ids])
    batch_of = np.cumsum([len(ids[row]) for row in order]) // _BATCH_TOKENS
    parts = []
    for rows in np.split(order, np.flatnonzero(np.diff(batch_of)) + 1):
        inputs = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
        parts.append(model(**inputs)[0].softmax(-1).numpy())
    return np.asarray(np.concatenate(parts)[np.argsort(order)][index])


def classify_sentiment(name: str, texts: Sequence[str]) -> np.ndarray:
    """(texts,) -1, 0 or 1, by any classifier whose labels say which they are."""
    labels = [label.lower() for _, label in sorted(_classifier(name)[1].config.id2label.items())]
    stars = dict(zip("12345", (-1, -1, 0, 1, 1), strict=True))
    values = [
        next((value for value, word in enumerate(SENTIMENTS, -1) if word[:3] in label), None)
        if "star" not in label
        else stars.get(label[0])
        for label in labels
    ]
    if None in values:
        raise ModelError(
            f"The labels of {name!r} are {', '.join(labels[:6])}, which do not say which sentiment "
            "each is. Choose a classifier labelled negative, neutral and positive, or by stars."
        )
    chance = _label_probabilities(name, texts)
    return np.asarray((chance @ (np.array(values)[:, None] == [-1, 0, 1])).argmax(1) - 1)
