import numpy as np
from pytest import approx
from scipy.special import expit
from scipy.stats import binom

from treemelt.physics import correlations, walks
from treemelt.physics.thermodynamics import (
    LADDER,
    greedy_temperature,
    heat_capacity_terms,
    likeliest_temperature,
)

# A two-level system with a gap of 1.
LOG_Z, MEAN_GAP = np.logaddexp(0, -1 / LADDER), expit(-1 / LADDER)


def test_two_level_thermometer_and_its_coverage():
    assert likeliest_temperature(200, 1000 * LOG_Z, 1000 * MEAN_GAP).value == approx(
        1 / np.log(4), rel=2e-3
    )
    assert likeliest_temperature(0, 1000 * LOG_Z, 1000 * MEAN_GAP).value == 0
    excited = np.arange(1, 120)
    found = [likeliest_temperature(count, 300 * LOG_Z, 300 * MEAN_GAP) for count in excited]
    chance = binom.pmf(excited, 300, expit(-1 / 0.7))
    assert chance @ [low <= 0.7 <= high for _, low, high in found] == approx(0.95, abs=0.02)


def test_two_level_freezing():
    assert greedy_temperature(40 * LOG_Z, 0.5) == approx(-1 / np.log(2 ** (1 / 40) - 1), rel=1e-3)


def test_two_level_heat_capacity_is_schottkys_whatever_the_prompts_add():
    temperature, steps, prompt = 0.5, 10, np.arange(40_000) % 10_000
    p = expit(-1 / temperature)
    excited = np.random.default_rng(0).binomial(steps, p, len(prompt))
    surprise = -(excited - steps * p) / temperature
    terms = heat_capacity_terms(excited + 100.0 * prompt, surprise, prompt, temperature)
    assert terms.mean() == approx(
        steps * p * (1 - p) / temperature**2, rel=0.04
    )  # 4 standard errors


def test_independent_steps_diffuse_and_their_embeddings_saturate():
    vectors, lags = np.random.default_rng(0).normal(size=(40, 64, 16)), np.array([1, 2, 4, 8, 16])
    raw, walk = walks.displacements(vectors, lags)
    assert walks.exponent_terms(walk, lags).mean() == approx(1, abs=0.03)
    assert walks.exponent_terms(raw, lags).mean() == approx(0, abs=0.01)
    assert raw[0, 2] == approx(((vectors[0, 4:] - vectors[0, :-4]) ** 2).sum(1).mean())
    assert walks.position_correlations(vectors)[3] == approx(np.corrcoef(vectors[3]))
    assert walks.replica_correlations(vectors[[0, 0]]) == approx([1, 1])
    assert walks.replica_displacement(vectors[:2])[0] == approx(
        ((vectors[0] - vectors[1]) ** 2).sum(1)
    )


def markov_chain(texts, length, stay=0.8):
    flips = np.random.default_rng(0).random((texts, length)) > np.r_[0.5, [stay] * (length - 1)]
    return flips.cumsum(1) % 2


def test_a_markov_chain_matches_its_markov_null_and_not_its_shuffle():
    tokens, rng, lags = markov_chain(400, 64), np.random.default_rng(1), np.array([1, 2, 4, 8])

    def exponent(states):
        return walks.exponent_terms(walks.displacements(np.eye(2)[states], lags)[1], lags).mean()

    assert exponent(tokens.ravel()[walks.markov_null(tokens, rng)]) == approx(
        exponent(tokens), abs=0.03
    )
    assert exponent(tokens.ravel()[walks.shuffled_null(tokens, rng)]) < exponent(tokens) - 0.2


def test_correlations_of_a_markov_chain_decay_and_prompts_add_none():
    tokens, prompt = markov_chain(3000, 32), np.arange(3000) % 2
    fluctuation = correlations.fluctuations(tokens + 2 * prompt[:, None], prompt, 4)
    assert correlations.by_distance(fluctuation).mean(0)[:6] == approx(
        0.5 * 0.6 ** np.arange(6), abs=0.01
    )
    integral = 2 * 32 * tokens.mean(1).var()
    assert correlations.power_spectrum(fluctuation)[:, 0].mean() == approx(integral, rel=0.01)
