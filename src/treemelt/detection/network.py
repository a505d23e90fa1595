"""The language model that the detector reads with, run in integers by ONNX Runtime.

Its published weights are rounded as they load. A few channels of this model are hundreds of times
larger than the rest, and rounding would erase the others. So every vector is first rotated, which
spreads those channels out, and the weights are rotated to match (QuaRot: Ashkboos et al. 2024).
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from scipy.linalg import hadamard
from tokenizers import Tokenizer

from treemelt.models import hub
from treemelt.models.onnx_graph import FLOAT, INT32, RUNTIME, Graph, session

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TOKENS = 512
# The shape of that model, from its config.json.
_LAYERS, _WIDTH, _INNER_WIDTH, _HEADS, _KEY_HEADS, _HEAD_WIDTH = 30, 576, 1536, 9, 3, 64
_ROPE_BASE, _EPSILON, _START_TOKEN = 100_000.0, 1e-5, 0
_ROTATION = (hadamard(_HEAD_WIDTH) / np.sqrt(_HEAD_WIDTH)).astype(np.float32)


def rotate(rows: np.ndarray) -> np.ndarray:
    """Mixes each run of 64 channels, keeping lengths and dot products. It is its own inverse."""
    return np.asarray(rows.reshape(-1, _HEAD_WIDTH) @ _ROTATION).reshape(rows.shape)


class _Llama(Graph):
    """A string names one of the graph's (1, tokens, channels) values."""

    largest_weight = 63  # as when the shipped detector was fitted

    def __init__(self, weight: Callable[[str], np.ndarray]) -> None:
        super().__init__()
        self.weight = weight
        frequencies = _ROPE_BASE ** (-np.arange(0, _HEAD_WIDTH, 2) / _HEAD_WIDTH)
        angles = np.outer(np.arange(MAX_TOKENS + 1), frequencies)
        self._rope = [self.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def normalise(self, value: str, width: int = _WIDTH) -> list[str]:
        """Each token's vector at a root mean square of 1, and the factor that brought it there."""
        ones = np.ones(width, np.float32)
        return self.add_with_outputs(
            2, "SimplifiedLayerNormalization", value, ones, epsilon=_EPSILON
        )

    def linear(self, rotated: str, weight: np.ndarray) -> str:
        """Applies (outputs, inputs) weights. Tokens share a scale, so normalise them first."""
        return self.rounded_product(rotated, rotate(weight))

    def add_to_stream(self, stream: str, rotated: str, weight: np.ndarray) -> str:
        normal, factor = self.normalise(rotated, weight.shape[1])
        change = self.add("Div", self.linear(normal, rotate(weight.T).T), factor)
        return self.add("Add", stream, change)

    def attention(self, stream: str, layer: str) -> str:
        gain = self.weight(f"{layer}.input_layernorm")
        query, key, value = (self.weight(f"{layer}.self_attn.{n}_proj") * gain for n in "qkv")
        packed = self.linear(self.normalise(stream)[0], np.vstack([query, key, rotate(value.T).T]))
        absent = ["", "", "", ""]  # separate keys and values, and earlier ones
        heads = self.add_with_outputs(
            3,
            "GroupQueryAttention",
            *[packed, *absent, "last", "length", *self._rope],
            num_heads=_HEADS,
            kv_num_heads=_KEY_HEADS,
            do_rotary=1,
            domain=RUNTIME,
        )[0]
        return self.add_to_stream(stream, heads, self.weight(f"{layer}.self_attn.o_proj"))

    def feed_forward(self, stream: str, layer: str) -> str:
        gain, normal = self.weight(f"{layer}.post_attention_layernorm"), self.normalise(stream)[0]
        gate = self.linear(normal, self.weight(f"{layer}.mlp.gate_proj") * gain)
        up = self.linear(normal, self.weight(f"{layer}.mlp.up_proj") * gain)
        gate = self.add("QuickGelu", gate, alpha=1.0, domain=RUNTIME)  # at 1, this is SiLU
        inner = self.add("Mul", gate, up)
        inner = self.add("Reshape", inner, np.array([-1, _HEAD_WIDTH], np.int64))
        inner = self.add("MatMul", inner, _ROTATION)
        inner = self.add("Reshape", inner, np.array([1, -1, _INNER_WIDTH], np.int64))
        return self.add_to_stream(stream, inner, self.weight(f"{layer}.mlp.down_proj"))


def _serialised_model(weight: Callable[[str], np.ndarray], layers: Sequence[int]) -> bytes:
    """From rotated embeddings to the normalised states after those layers, then the logits."""
    graph, stream, outputs = _Llama(weight), "embeddings", []
    for layer in range(_LAYERS):
        stream = graph.feed_forward(graph.attention(stream, f"layers.{layer}"), f"layers.{layer}")
        if layer + 1 in layers:
            outputs.append(graph.normalise(stream)[0])
    # What all words share changes no probability, and would only use up the integers' range.
    words = weight("embed_tokens")
    words -= words.mean(0)
    words *= weight("norm")
    outputs.append(graph.linear(graph.normalise(stream)[0], words))
    inputs: dict[str, tuple[int, list[int | str]]] = {
        "embeddings": (FLOAT, [1, "tokens", _WIDTH]),
        "last": (INT32, [1]),
        "length": (INT32, []),
    }
    return graph.serialise(inputs, outputs)


class Network:
    """Each text gets a pass of its own, so no score depends on the other texts of a call."""

    def __init__(self, layers: Sequence[int]) -> None:
        hub.revision(MODEL)  # says what to do if the model cannot be had
        checkpoint = Path(hf_hub_download(MODEL, "model.safetensors"))
        tensors = dict(safetensors.deserialize(checkpoint.read_bytes()))

        def weight(name: str) -> np.ndarray:
            tensor = tensors[f"model.{name}.weight"]
            # They are stored in bfloat16, which is the upper half of a float32.
            bits = np.left_shift(np.frombuffer(tensor["data"], np.uint16), 16, dtype=np.uint32)
            return bits.view(np.float32).reshape(tensor["shape"])

        self._session = session(_serialised_model(weight, layers))
        self._embeddings = weight("embed_tokens")
        self._tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # "<|im_end|>" in a text is only text

    def tokens(self, text: str) -> np.ndarray:
        return np.array(self._tokenizer.encode(text, add_special_tokens=False).ids[:MAX_TOKENS])

    def __call__(self, tokens: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each layer's (tokens, width) rotated states, and the logits that predict each token."""
        ids = np.append(_START_TOKEN, tokens)
        inputs = {
            "embeddings": rotate(self._embeddings[ids])[None],
            "last": np.array([len(ids) - 1], np.int32),
            "length": np.array(len(ids), np.int32),
        }
        *states, logits = self._session.run(None, inputs)
        return [state[0, 1:] for state in states], logits[0, :-1]
