"""The training loop, with checkpoints that a rerun continues from."""

import json
import random
import time
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_model, save_model
from torch import Tensor
from torch.nn import functional as F

from training.parser.batches import UNKNOWN, Batcher, shuffled
from training.parser.label import development_scores
from training.parser.network import Network
from training.parser.treebanks import Example

LOSS_WEIGHTS = {"tags": 0.5, "classes": 0.3, "heads": 0.7, "relations": 0.5}
HEAD_RATE = 1.5e-3
CHECKPOINT_SECONDS = 300


def save(network: Network, path: Path) -> None:
    save_model(network, str(path), {"spec": json.dumps(network.spec)})


def restore(path: Path) -> Network:
    with safe_open(path, "pt") as file:
        network = Network(**json.loads(file.metadata()["spec"]))
    load_model(network, path)
    return network.eval()


def summed_loss(network: Network, inputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(inputs)
        logits["relations"] = network.relations(logits, targets["heads"].clamp(min=0))
    loss = -(logits["chains"].float().log_softmax(-1) * targets["chains"]).sum()
    for name, weight in LOSS_WEIGHTS.items():
        flat = logits[name].float().flatten(0, 1)
        loss += weight * F.cross_entropy(flat, targets[name].flatten(), reduction="sum")
    real = targets["misplaced"] != UNKNOWN
    return loss + 0.5 * F.binary_cross_entropy_with_logits(
        logits["misplaced"][real].float(), targets["misplaced"][real].float(), reduction="sum"
    )


def fit(
    network: Network,
    epochs: list[list[Example]],
    dev: dict[str, list[Example]],
    out: Path,
    *,
    rate: float,
    pieces: int,
    salad_share: float = 0.0,
) -> None:
    """Train on each list of examples in turn, `pieces` pieces a step, and save to `out`."""
    rng, batcher = random.Random(0), Batcher(network)
    steps = []
    for examples in epochs:
        salad = [shuffled(e, rng) for e in examples if rng.random() < salad_share]
        mixed = examples + [e for e in salad if len(e.words) > 3]
        rng.shuffle(mixed)
        # Two groups a step, so that no step sees one sentence length alone.
        groups = list(batcher.groups(mixed, pieces // 2))
        rng.shuffle(groups)
        steps += zip(groups[::2], groups[1::2], strict=False)

    encoder = [p for p in network.encoder.parameters() if p.requires_grad]
    heads = [*network.heads.parameters(), *network.shapes.parameters()]
    optimiser = torch.optim.AdamW(
        [{"params": encoder}, {"params": heads}], betas=(0.9, 0.98), fused=True
    )
    checkpoint, done = out.with_suffix(".checkpoint"), 0
    if checkpoint.exists():
        weights, moments, done = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)

    def report(step: int) -> None:
        scores = {name: development_scores(network, bank) for name, bank in dev.items()}
        print(time.strftime("%X"), out.stem, f"step {step}/{len(steps)}", scores, flush=True)

    saved = time.monotonic()
    for step in range(done, len(steps)):
        network.train()
        schedule = min((step + 1) / min(150, len(steps) / 10), 1, 1.3 * (1 - step / len(steps)))
        for group, peak in zip(optimiser.param_groups, (rate, HEAD_RATE), strict=True):
            group["lr"] = peak * schedule
        for group in steps[step]:
            (
                summed_loss(network, batcher.inputs(group), batcher.targets(group)) / pieces
            ).backward()
        torch.nn.utils.clip_grad_norm_(encoder + heads, 2.0, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            torch.save((network.state_dict(), optimiser.state_dict(), step + 1), f"{checkpoint}~")
            Path(f"{checkpoint}~").replace(checkpoint)
            report(step + 1)
            saved = time.monotonic()
    save(network, out)
    checkpoint.unlink(missing_ok=True)
    report(len(steps))
