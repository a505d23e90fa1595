"""Measures from the model's own probabilities."""

import numpy as np

from treemelt.measures.measure import Batch, Measure

POSITIVE = (0, np.inf)


def _token_mean(batch: Batch, field: str) -> np.ndarray:
    rows = [getattr(trace, field) if trace else () for trace in batch.traces]
    return np.array([np.mean(row, dtype=float) if len(row) else np.nan for row in rows])


def _over_temperature(batch: Batch, power: int) -> np.ndarray:
    """Logit variance over a power of T, which tends to 0 with T."""
    variance = _token_mean(batch, "logit_variance")
    return np.asarray(variance / np.where(batch.temperature > 0, batch.temperature, 1) ** power)


@Measure.define(needs={"traces"}, unit="nats per token", bounds=POSITIVE)
def entropy(batch: Batch) -> np.ndarray:
    """Mean entropy of the distributions that the tokens were drawn from: the entropy rate."""
    return _token_mean(batch, "entropy")


@Measure.define(needs={"traces"}, geometric=True, bounds=(1, np.inf))
def perplexity(batch: Batch) -> np.ndarray:
    """Perplexity of the text under the model at T = 1; a curve is the geometric mean over texts."""
    return np.asarray(np.exp(energy(batch)))


@Measure.define(needs={"traces"}, unit="nats per token", bounds=POSITIVE)
def energy(batch: Batch) -> np.ndarray:
    """Mean of -log p at T = 1 over the tokens."""
    return -_token_mean(batch, "logprob")


@Measure.define(needs={"traces"}, unit="per token", bounds=POSITIVE)
def step_heat_capacity(batch: Batch) -> np.ndarray:
    """Logit variance over T squared: the heat capacity of one step, averaged along the text."""
    return _over_temperature(batch, 2)


@Measure.define(needs={"traces"}, unit="per token", bounds=POSITIVE)
def fisher_information(batch: Batch) -> np.ndarray:
    """Logit variance over T to the fourth: how much each token says about the temperature."""
    return _over_temperature(batch, 4)


@Measure.define(per="sentence", needs={"trees", "scorer"}, unit="nats per token")
def context_gain(batch: Batch) -> np.ndarray:
    """How much likelier a sentence is after the text before it than alone, under the scorer."""
    return np.asarray(batch.fetch("context_gain"))
