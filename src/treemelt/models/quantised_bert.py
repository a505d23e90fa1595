"""A BERT checkpoint as an ONNX graph with int8 weights, built without torch."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own fused operators
# Weights keep to 7 bits, as products of 8 can saturate on a processor without VNNI.
_LARGEST_WEIGHT = 64


class _Graph:
    """Collects operators. Each method gives the name of its output."""

    def __init__(self, weights: Mapping[str, np.ndarray], config: Mapping[str, Any]) -> None:
        self.weights, self.config = weights, config
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def linear(self, x: str, name: str) -> str:
        """Each output has a scale of its own, and the input is quantised as it comes."""
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        scale = abs(weight).max(1) / _LARGEST_WEIGHT
        steps = (weight.T / scale).round().astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, steps, scale, "", bias, domain=_RUNTIME)

    def normalise(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.add("LayerNormalization", x, gain, bias, epsilon=self.config["layer_norm_eps"])

    def residual(self, x: str, branch: str, name: str) -> str:
        total = self.add("Add", x, self.linear(branch, f"{name}.dense"))
        return self.normalise(total, f"{name}.LayerNorm")

    def layer(self, x: str, name: str) -> str:
        parts = [self.linear(x, f"{name}.attention.self.{n}") for n in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        mixed = self.add("MultiHeadAttention", *parts, num_heads=heads, domain=_RUNTIME)
        x = self.residual(x, mixed, f"{name}.attention.output")
        wide = self.add("Gelu", self.linear(x, f"{name}.intermediate.dense"), domain=_RUNTIME)
        return self.residual(x, wide, f"{name}.output")

    def serialise(self) -> bytes:
        """The whole encoder. Shape: (1, tokens, width) summed embeddings to final states."""
        x = self.normalise("embedded", "embeddings.LayerNorm")
        for number in range(self.config["num_hidden_layers"]):
            x = self.layer(x, f"encoder.layer.{number}")
        shape: list[int | str] = [1, "tokens", self.config["hidden_size"]]
        given, result = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name in ("embedded", x)
        )
        graph = helper.make_graph(self.nodes, "bert", [given], [result], self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()
        )


class QuantisedBert:
    """Each text gets a pass of its own, so its quantisation cannot depend on a batch."""

    def __init__(self, config: Path, checkpoint: Path) -> None:
        weights = load_file(checkpoint)
        self._words = weights["embeddings.word_embeddings.weight"]
        self._places = (
            weights["embeddings.position_embeddings.weight"]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # threads go to whole texts
        options.enable_mem_pattern = False  # it would keep a plan for every length
        graph = _Graph(weights, json.loads(config.read_bytes())).serialise()
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, ids: Sequence[int]) -> np.ndarray:
        """The final state of each token. Shape: (tokens, width)."""
        embedded = self._words[list(ids)] + self._places[: len(ids)]
        return np.asarray(self._session.run(None, {"embedded": embedded[None]})[0][0])
