"""A BERT checkpoint as an ONNX graph with int8 weights, built without torch."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from treemelt.models.onnx_graph import FLOAT, RUNTIME, Graph, session


class _Bert(Graph):
    """Each method adds operators, and gives the name of their output."""

    def __init__(self, weights: Mapping[str, np.ndarray], config: Mapping[str, Any]) -> None:
        super().__init__()
        self.weights, self.config = weights, config

    def linear(self, x: str, name: str) -> str:
        return self.rounded_product(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def normalise(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.add("LayerNormalization", x, gain, bias, epsilon=self.config["layer_norm_eps"])

    def residual(self, x: str, branch: str, name: str) -> str:
        total = self.add("Add", x, self.linear(branch, f"{name}.dense"))
        return self.normalise(total, f"{name}.LayerNorm")

    def layer(self, x: str, name: str) -> str:
        parts = [self.linear(x, f"{name}.attention.self.{n}") for n in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        mixed = self.add("MultiHeadAttention", *parts, num_heads=heads, domain=RUNTIME)
        x = self.residual(x, mixed, f"{name}.attention.output")
        wide = self.add("Gelu", self.linear(x, f"{name}.intermediate.dense"), domain=RUNTIME)
        return self.residual(x, wide, f"{name}.output")

    def encoder(self) -> bytes:
        """The whole encoder. Shape: (1, tokens, width) summed embeddings to final states."""
        x = self.normalise("embedded", "embeddings.LayerNorm")
        for number in range(self.config["num_hidden_layers"]):
            x = self.layer(x, f"encoder.layer.{number}")
        return self.serialise({"embedded": (FLOAT, [1, "tokens", self.config["hidden_size"]])}, [x])


class QuantisedBert:
    """Each text gets a pass of its own, so its quantisation cannot depend on a batch."""

    def __init__(self, config: Path, checkpoint: Path) -> None:
        weights = load_file(checkpoint)
        self._words = weights["embeddings.word_embeddings.weight"]
        self._places = (
            weights["embeddings.position_embeddings.weight"]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self._session = session(_Bert(weights, json.loads(config.read_bytes())).encoder())

    def __call__(self, ids: Sequence[int]) -> np.ndarray:
        """The final state of each token. Shape: (tokens, width)."""
        embedded = self._words[list(ids)] + self._places[: len(ids)]
        return np.asarray(self._session.run(None, {"embedded": embedded[None]})[0][0])
