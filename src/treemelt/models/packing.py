"""The same float32 arithmetic, laid out for a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

_TYPICAL_ROWS = 128


class PackedLinear(nn.Module):
    """A linear layer whose weights oneDNN reorders once, rather than at every call."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _TYPICAL_ROWS)
        self.bias = None if bias is None else bias.detach().clone()
        self.activation = (
            "none",
            "",
        )  # oneDNN's name for what it applies to the output, and its form

    def forward(self, x: Tensor) -> Tensor:
        name, form = self.activation
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, name, [], form)
        return y


def pack(model: Any) -> None:
    if not torch.backends.mkldnn.is_available():  # as on Apple's processors
        return
    for name in [name for name, _ in model.named_modules()]:
        layer = model.get_submodule(name)
        if type(layer) is nn.Linear:
            model.set_submodule(name, PackedLinear(layer.weight, layer.bias))
        elif type(layer) is Conv1D:
            model.set_submodule(name, PackedLinear(layer.weight.T, layer.bias))
        elif type(layer) is NewGELUActivation:  # the same formula in one pass instead of eight
            model.set_submodule(name, nn.GELU("tanh"))
    for block in model.modules():
        # GELU costs a twentieth of GPT-2's time on its own, and nearly nothing within the product.
        if type(block).__name__ == "GPT2MLP" and type(block.act) is nn.GELU:
            block.c_fc.activation, block.act = ("gelu", block.act.approximate), nn.Identity()
