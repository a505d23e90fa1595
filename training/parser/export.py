"""A trained network as the int8 ONNX file that ships, with its confidence calibrated."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer
from torch import Tensor, nn

from training.parser import treebanks
from training.parser.fit import restore
from training.parser.network import Network
from training.parser.treebanks import Example
from treemelt.parsing import network as shipped
from treemelt.parsing.parser import Parser
from treemelt.parsing.pieces import PieceEncoder


class OneSentence(nn.Module):
    """`Network` for a single sentence: no batch, no mask, and one product for q, k and v."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        table = network.encoder.get_input_embeddings().weight
        self.register_buffer("scale", table.abs().amax(1, keepdim=True) / 127)
        self.register_buffer("table", (table / self.scale).round().to(torch.int8))
        self.qkv = nn.ModuleList()
        for layer in network.encoder.encoder.layer:
            attention = layer.attention.self
            parts = attention.query, attention.key, attention.value
            factors = attention.attention_head_size**-0.5, 1, 1
            self.qkv.append(nn.Linear(table.shape[1], 3 * table.shape[1]))
            for name in ("weight", "bias"):
                scaled = [getattr(p, name) * f for p, f in zip(parts, factors, strict=True)]
                getattr(self.qkv[-1], name).data = torch.cat(scaled).detach()

    def forward(self, ids: Tensor, shapes: Tensor, first: Tensor, last: Tensor) -> tuple:
        encoder, heads = self.network.encoder, self.network.heads
        embeddings, count = encoder.embeddings, encoder.config.num_attention_heads
        x = self.table.index_select(0, ids).float() * self.scale.index_select(0, ids)
        x = x + self.network.shapes(shapes) + embeddings.token_type_embeddings.weight[0]
        x = embeddings.LayerNorm(x + embeddings.position_embeddings.weight[: ids.shape[0]])
        size = encoder.config.hidden_size
        for layer, qkv in zip(encoder.encoder.layer, self.qkv, strict=True):
            q, k, v = qkv(x).view(-1, 3 * count, size // count).transpose(0, 1).split(count)
            mixed = ((q @ k.transpose(1, 2)).softmax(-1) @ v).transpose(0, 1).reshape(-1, size)
            x = layer.attention.output(mixed, x)
            x = layer.output(layer.intermediate(x), x)

        fences = torch.arange(first.shape[0] - 1)
        starts, ends = (fences[:, None] < fences).nonzero().unbind(1)
        logits = heads(x.index_select(0, first), x.index_select(0, last), starts, ends)
        relations = heads.relate(logits["as_dependent"][:, None], logits["as_head"][None])
        # The root relation goes with head 0 and with no other; nor is a word its own head.
        root = torch.tensor([name == "root" for name in self.network.spec["labels"]["relations"]])
        arcs = logits["heads"] - 1e4 * (fences[1:, None] == fences)
        return (
            logits["chains"].softmax(-1),
            logits["tags"].softmax(-1),
            logits["classes"].argmax(-1),
            logits["misplaced"].sigmoid(),
            arcs.log_softmax(-1),
            (relations - 1e4 * root).argmax(-1),
        )


def export(network: Network, folder: Path) -> None:
    tokenizer = Tokenizer.from_pretrained(network.spec["encoder"])
    inputs = PieceEncoder(tokenizer)(["An", "unremarkable", "example", "."])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch) / "float.onnx"
        pieces, words = {0: "pieces"}, {0: "words"}
        torch.onnx.export(
            OneSentence(network).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            plain,
            input_names=list(inputs),
            dynamic_axes={"ids": pieces, "shapes": pieces, "first": words, "last": words},
            opset_version=20,
            dynamo=False,
        )
        # Only the wide products gain from int8; the output layers keep their precision.
        graph = onnx.load(plain).graph
        wide = {tensor.name for tensor in graph.initializer if np.prod(tensor.dims) > 100_000}
        narrow = [node.name for node in graph.node if not wide.intersection(node.input)]
        quantize_dynamic(
            plain,
            folder / "parser.onnx",
            op_types_to_quantize=["MatMul"],
            nodes_to_exclude=narrow + [f"{name}_MatMul" for name in narrow],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # 7 bits cannot saturate on processors without VNNI
        )


def calibrate(folder: Path, dev: list[Example]) -> dict[str, list[float]]:
    """Slope and intercept, in log odds, that make confidence match accuracy on `dev`."""
    text = "\n".join(" ".join(example.words) for example in dev)
    forest = Parser(shipped.Network(folder)).parse([text], tokenized=True)
    outcomes: dict[str, list[tuple[float, bool]]] = {"constituents": [], "tags": []}
    for tree, gold in zip(forest, dev, strict=True):
        for label, start, end, confidence in tree.constituents() if gold.spans else ():
            right = label in " ".join(gold.spans.get((start, end), ())).split()
            outcomes["constituents"].append((confidence, right))
        if gold.tags:
            confidences = tree.node_column("confidence")[tree.size == 1]
            outcomes["tags"] += zip(confidences, np.equal(tree.tags, gold.tags), strict=True)
    fitted = {}
    for kind, rows in outcomes.items():
        confidence, right = np.array(rows).T
        odds = torch.from_numpy(confidence).logit(1e-6).numpy()
        model = LogisticRegression(C=1e6).fit(odds[:, None], right)
        fitted[kind] = [round(model.coef_.item(), 4), round(model.intercept_.item(), 4)]
    return fitted


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="folder with treebanks/")
    options.add_argument("weights", type=Path, help="a .safetensors file from training")
    options.add_argument("--out", type=Path, default=shipped.WEIGHTS)
    arguments = options.parse_args()
    network, folder = restore(arguments.weights), arguments.out
    folder.mkdir(exist_ok=True)
    export(network, folder)

    def write_labels(calibration: dict[str, list[float]]) -> None:
        labels = network.spec["labels"] | {"calibration": calibration}
        (folder / "labels.json").write_text(json.dumps(labels) + "\n", encoding="utf-8")

    write_labels({"constituents": [1, 0], "tags": [1, 0]})
    # GUM's brackets are a parser's output, which is easier to agree with than people are.
    write_labels(calibrate(folder, treebanks.development(arguments.data)["masc"]))


if __name__ == "__main__":
    main()
