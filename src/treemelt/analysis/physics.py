"""Heat capacity, correlations and displacement along texts, against temperature."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Detail, Finding, clusters, interval, prompt_codes, spaced
from treemelt.physics import correlations, walks
from treemelt.physics.thermodynamics import heat_capacity_terms
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Estimate, critical, mean_interval, skewed_interval
from treemelt.trees.shapes import CLASS_NAMES

MIN_LENGTH, MAX_LENGTH = 8, 128  # of the prefixes that are compared
FEWEST_WALKS, WALKS = 4, 24  # texts per temperature
MATRIX_POSITIONS = 32


def _by_temperature(texts: pd.DataFrame) -> Iterator[tuple[float, np.ndarray]]:
    temperature = texts["temperature"].to_numpy()
    for at in spaced(np.unique(temperature[np.isfinite(temperature)])):
        yield at, np.flatnonzero(temperature == at)


def _mean(values: np.ndarray, low: float = -np.inf, high: float = np.inf) -> Finding:
    return interval(Estimate(*np.clip(mean_interval(values[np.isfinite(values)]), low, high)))


def _widened(terms: np.ndarray, prompt: np.ndarray) -> np.ndarray:
    """Terms that compare replicates, spread so that an interval over texts has the right width.

    A prompt's n replicates are worth n - 1, since they are measured against each other.
    """
    n, worth = len(terms), max(len(terms) - len(np.unique(prompt)), 2)
    factor = np.sqrt(n / worth) * critical(worth) / critical(n)
    return np.asarray(terms.mean(0) + (terms - terms.mean(0)) * factor)


def covariance_terms(terms: np.ndarray, texts: pd.DataFrame) -> np.ndarray:
    """Per-text terms of a covariance within each prompt, ready for resampling."""
    terms, prompt = terms.copy(), prompt_codes(texts)
    if clusters(texts)[1] == "texts":
        for own in texts.groupby("temperature").indices.values():
            terms[own] = _widened(terms[own], prompt[own])
    return terms


def _covariance(terms: np.ndarray, texts: pd.DataFrame) -> Finding:
    known = np.isfinite(terms)
    found = skewed_interval(covariance_terms(terms[known], texts[known]), clusters(texts[known])[0])
    return interval(found if known.sum() > 2 else Estimate(found.value, np.nan, np.nan))


def _band(values: np.ndarray) -> Finding:
    """(texts, points) values as a mean and its bounds at each point."""
    return interval(Estimate(*np.array([mean_interval(column) for column in values.T]).T))


def _common_length(lengths: np.ndarray) -> int:
    """A length that most of the texts reach, so that every temperature is cut alike."""
    length = int(min(np.quantile(lengths, 0.2), MAX_LENGTH)) if len(lengths) else 0
    if length < MIN_LENGTH:
        raise Inconclusive(
            f"This needs texts of {MIN_LENGTH} tokens or more. Use longer texts (--max-tokens)."
        )
    return length


def heat_capacity(detail: Detail, exact: bool) -> Finding:
    """dE/dT of whole texts, per token."""
    if not exact:
        raise Inconclusive("This needs a local model sampled with pure temperature.")
    sums = np.array(
        [
            (-t.logprob.sum(), (t.drawn_logprob + t.entropy).sum(), len(t.logprob))
            if t
            else (np.nan,) * 3
            for t in detail.traces
        ]
    )
    rows = []
    for at, own in _by_temperature(detail.texts):
        if at > 0:
            texts, (energy, surprise, tokens) = detail.texts.iloc[own], sums[own].T
            terms = heat_capacity_terms(energy, surprise, prompt_codes(texts), at) / tokens.mean()
            counts = {"n": int(np.isfinite(terms).sum()), "missing": int(np.isnan(terms).sum())}
            rows.append({"temperature": at} | _covariance(terms, texts) | counts)
    if not any(row["n"] for row in rows):
        raise Inconclusive(
            "This needs two texts or more for each prompt above T = 0. Add texts (--samples)."
        )
    return {"curve": rows}


def class_fluctuations(detail: Detail, words: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The replicated texts that reach a common length, and their word classes' fluctuations."""
    lengths = np.bincount(words["text"], minlength=len(detail.texts))
    length, texts = _common_length(lengths), detail.texts
    cell = texts.groupby(["temperature", prompt_codes(texts)]).ngroup().where(lengths >= length)
    used = np.flatnonzero(cell.notna() & cell.duplicated(keep=False))
    if not len(used):
        raise Inconclusive("This needs two texts or more for each prompt. Add texts (--samples).")
    codes = pd.Index(CLASS_NAMES).get_indexer(words["word_class"])
    classes = codes[(lengths.cumsum() - lengths)[used, None] + np.arange(length)]
    return used, correlations.fluctuations(classes, cell.to_numpy()[used], len(CLASS_NAMES))


def word_class_correlations(detail: Detail, words: pd.DataFrame) -> Finding:
    used, fluctuations = class_fluctuations(detail, words)
    length, rows = fluctuations.shape[1], []
    for at, own in _by_temperature(detail.texts):
        if (here := np.isin(used, own)).any():
            fluctuation, texts = fluctuations[here], detail.texts.iloc[used[here]]
            spectrum = correlations.power_spectrum(fluctuation)
            rows.append(
                {"temperature": at, "n": len(texts), "missing": len(own) - len(texts)}
                | {"by_distance": _band(correlations.by_distance(fluctuation)[:, : length // 2])}
                | {"spectrum": _band(spectrum)}
                | {"integral": _covariance(spectrum[:, 0], texts)}
            )
    return {"words": length, "temperatures": rows}


def embedding_walks(
    detail: Detail, embed: Callable[[int, int], np.ndarray], layer: str, budget: float = np.inf
) -> Finding:
    """`embed(text, length)` gives the (length, width) vectors of a text's first tokens.

    To keep within a `budget` of tokens, it follows fewer texts, and then less of each.
    """
    lengths = np.array([len(trace.token_ids) if trace else 0 for trace in detail.traces])
    share = budget / max(len(list(_by_temperature(detail.texts))), 1)
    length = int(np.clip(share / FEWEST_WALKS, MIN_LENGTH, _common_length(lengths)))
    count = int(np.clip(share / length, FEWEST_WALKS, WALKS))
    lags = np.unique(np.geomspace(1, length // 2, 10).astype(int))
    prompt, rng, rows = prompt_codes(detail.texts), np.random.default_rng(0), []
    for at, own in _by_temperature(detail.texts):
        long_enough = own[lengths[own] >= length]
        # Replicates of a few prompts, rather than one text from each of many.
        rank = pd.Series(long_enough).groupby(prompt[long_enough]).cumcount().to_numpy()
        used = long_enough[np.lexsort((prompt[long_enough], rank // max(count // 4, 2)))][:count]
        if len(used):
            tokens = np.stack([detail.traces[text].token_ids[:length] for text in used])
            vectors = np.stack([embed(text, length) for text in used])
            counts = {"temperature": at, "n": len(used), "missing": len(own) - len(long_enough)}
            rows.append(
                counts
                | _along(tokens, vectors, lags, rng)
                | _across(tokens, vectors, prompt[used], lags)
            )
    return {"layer": layer, "tokens": length, "lags": lags, "temperatures": rows}


def _along(
    tokens: np.ndarray, vectors: np.ndarray, lags: np.ndarray, rng: np.random.Generator
) -> Finding:
    matrix, flat = walks.position_correlations(vectors), vectors.reshape(tokens.size, -1)
    raw, walk = walks.displacements(vectors, lags)
    found = {
        "matrix": matrix.mean(0)[:MATRIX_POSITIONS, :MATRIX_POSITIONS].astype(float).round(3),
        "position_correlation": _mean(
            matrix[:, ~np.eye(tokens.shape[1], dtype=bool)].mean(1), -1, 1
        ),
        "displacement": _band(raw),
        "walk": _band(walk),
        "displacement_exponent": _mean(walks.exponent_terms(raw, lags)),
        "walk_exponent": _mean(walks.exponent_terms(walk, lags)),
    }
    for name, null in (("shuffled", walks.shuffled_null), ("markov", walks.markov_null)):
        null_walk = walks.displacements(flat[null(tokens, rng)], lags)[1]
        excess = walks.exponent_terms(walk, lags) - walks.exponent_terms(null_walk, lags)
        found |= {f"{name}_walk": _band(null_walk), f"exponent_over_{name}": _mean(excess)}
    return found


def _across(
    tokens: np.ndarray, vectors: np.ndarray, prompt: np.ndarray, lags: np.ndarray
) -> Finding:
    groups = [own for name in np.unique(prompt) if (own := prompt == name).sum() > 1]
    if not groups:
        return {}

    def of_pairs(measure: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
        # Each text also moves its partners' values, which doubles the error.
        found = [measure(values[own]) for own in groups]
        doubled = np.concatenate([2 * own - own.mean(0) for own in found])
        return _widened(doubled, prompt[np.any(groups, 0)])

    walk = of_pairs(walks.replica_displacement, vectors.cumsum(1))
    return {
        "replica_correlation": _mean(of_pairs(walks.replica_correlations, vectors), -1, 1),
        "replica_overlap": _mean(of_pairs(walks.replica_overlaps, tokens), 0, 1),
        "replica_displacement": _band(of_pairs(walks.replica_displacement, vectors)),
        "replica_walk": _band(walk),
        "replica_walk_exponent": _mean(walks.exponent_terms(walk[:, lags - 1], lags)),
    }
