"""One step of sampling in slow motion: the next token's distribution after each setting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from treemelt.core.sampler import Sampler
from treemelt.core.stacks import TEMPERATURE
from treemelt.core.sweep import Condition
from treemelt.models.local import LocalModel
from treemelt.models.samplers import History, SamplerChain, as_served


@dataclass(frozen=True)
class Stage:
    """What one setting, or the temperature, does. Arrays are (vocabulary,) probabilities."""

    name: str
    value: float
    before: np.ndarray
    after: np.ndarray

    @property
    def cut(self) -> np.ndarray:
        """Whether each token becomes impossible here."""
        return np.asarray((self.before > 0) & (self.after == 0))


@torch.inference_mode()
def stages(
    model: LocalModel,
    chain: SamplerChain,
    condition: Condition,
    prompt: Sequence[int],
    written: Sequence[int],
) -> list[Stage]:
    """The stages in the order that they act, from the model's own distribution to the one drawn.

    Each is found by running the sampling chain itself with only the settings up to that one.
    """
    model.require_causal("Sampling")
    tokens = [*prompt, *written]
    logits = model.last_logits(model.tensor([tokens]), 1, use_cache=False)[0][:, 0]
    history = History(np.array(tokens), len(prompt))
    sampler = as_served(condition.sampler, model.module.generation_config, chain.stack)
    values = sampler.settings | {TEMPERATURE: condition.temperature}

    def distribution(acting: dict[str, float]) -> np.ndarray:
        temperature = torch.tensor([float(acting.get(TEMPERATURE, 1))])
        partial = Sampler.from_row(acting | {"xtc_threshold": values.get("xtc_threshold")})
        weight = chain.distribution(logits, temperature, partial, [history]).weight[0]
        chances = weight.cpu().numpy().astype(float)
        return np.asarray(chances / chances.sum())

    found: list[Stage] = []
    acting: dict[str, float] = {}
    before = distribution(acting)
    for name in chain.stack.order:
        if name in values:
            acting[name] = values[name]
            found.append(Stage(name, values[name], before, distribution(acting)))
            before = found[-1].after
    return found
