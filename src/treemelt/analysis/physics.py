"""Heat capacity, correlations and displacement along texts, against temperature."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Detail, Finding, clusters, interval, prompt_codes, spaced
from treemelt.physics import correlations, walks
from treemelt.physics.thermodynamics import heat_capacity_terms
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Estimate, mean_interval
from treemelt.trees.shapes import CLASS_NAMES

MIN_LENGTH, MAX_LENGTH = 8, 128  # of the prefixes that are compared
WALKS = 24  # texts per temperature
MATRIX_POSITIONS = 32


def _by_temperature(texts: pd.DataFrame) -> Iterator[tuple[float, np.ndarray]]:
    temperature = texts["temperature"].to_numpy()
    for at in spaced(np.unique(temperature[np.isfinite(temperature)])):
        yield at, np.flatnonzero(temperature == at)


def _mean(values: np.ndarray, cluster: np.ndarray | None = None) -> Finding:
    known = np.isfinite(values)
    return interval(mean_interval(values[known], None if cluster is None else cluster[known]))


def _band(values: np.ndarray) -> Finding:
    """(texts, points) values as a mean and its bounds at each point."""
    return interval(Estimate(*np.array([mean_interval(column) for column in values.T]).T))


def _common_length(lengths: np.ndarray) -> int:
    """A length that most of the texts reach, so that every temperature is cut alike."""
    length = int(min(np.quantile(lengths, 0.2), MAX_LENGTH)) if len(lengths) else 0
    if length < MIN_LENGTH:
        raise Inconclusive(f"This needs texts of {MIN_LENGTH} tokens or more. Raise --max-tokens.")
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
            rows.append({"temperature": at} | _mean(terms, clusters(texts)[0]) | counts)
    if not any(row["n"] for row in rows):
        raise Inconclusive(
            "This needs two texts or more for each prompt above T = 0. Raise --samples."
        )
    return {"curve": rows}


def word_class_correlations(detail: Detail, words: pd.DataFrame) -> Finding:
    lengths = np.bincount(words["text"], minlength=len(detail.texts))
    length = _common_length(lengths)
    starts, codes = (
        lengths.cumsum() - lengths,
        pd.Index(CLASS_NAMES).get_indexer(words["word_class"]),
    )
    prompt, rows = prompt_codes(detail.texts), []
    for at, own in _by_temperature(detail.texts):
        used = own[lengths[own] >= length]
        used = used[np.bincount(prompt[used], minlength=1)[prompt[used]] > 1]
        if len(used):
            classes = codes[starts[used, None] + np.arange(length)]
            fluctuation = correlations.fluctuations(classes, prompt[used], len(CLASS_NAMES))
            spectrum = correlations.power_spectrum(fluctuation)
            rows.append(
                {"temperature": at, "n": len(used), "missing": len(own) - len(used)}
                | {"by_distance": _band(correlations.by_distance(fluctuation)[:, : length // 2])}
                | {"spectrum": _band(spectrum)}
                | {"integral": _mean(spectrum[:, 0], clusters(detail.texts.iloc[used])[0])}
            )
    if not rows:
        raise Inconclusive("This needs two texts or more for each prompt. Raise --samples.")
    return {"words": length, "temperatures": rows}


def embedding_walks(detail: Detail, embed: Callable[[int, int], np.ndarray], layer: str) -> Finding:
    """`embed(text, length)` gives the (length, width) vectors of a text's first tokens."""
    lengths = np.array([len(trace.token_ids) if trace else 0 for trace in detail.traces])
    length, prompt = _common_length(lengths), prompt_codes(detail.texts)
    lags, rng, rows = (
        np.unique(np.geomspace(1, length // 2, 10).astype(int)),
        np.random.default_rng(0),
        [],
    )
    for at, own in _by_temperature(detail.texts):
        long_enough = own[lengths[own] >= length]
        # Replicates of a few prompts, rather than one text from each of many.
        rank = pd.Series(long_enough).groupby(prompt[long_enough]).cumcount().to_numpy()
        used = long_enough[np.lexsort((prompt[long_enough], rank // 6))][:WALKS]
        if len(used):
            tokens = np.stack([detail.traces[text].token_ids[:length] for text in used])
            vectors = np.stack([embed(text, length) for text in used])
            counts = {"temperature": at, "n": len(used), "missing": len(own) - len(long_enough)}
            rows.append(
                counts | _along(tokens, vectors, lags, rng) | _across(tokens, vectors, prompt[used])
            )
    return {"layer": layer, "tokens": length, "lags": lags, "temperatures": rows}


def _along(
    tokens: np.ndarray, vectors: np.ndarray, lags: np.ndarray, rng: np.random.Generator
) -> Finding:
    matrix, flat = walks.position_correlations(vectors), vectors.reshape(tokens.size, -1)
    raw, walk = walks.displacements(vectors, lags)
    found = {
        "matrix": matrix.mean(0)[:MATRIX_POSITIONS, :MATRIX_POSITIONS].astype(float).round(3),
        "position_correlation": _mean(matrix[:, ~np.eye(tokens.shape[1], dtype=bool)].mean(1)),
        "displacement": _band(raw),
        "walk": _band(walk),
        "displacement_exponent": _mean(walks.exponent(raw, lags)),
        "walk_exponent": _mean(walks.exponent(walk, lags)),
    }
    for name, null in (("shuffled", walks.shuffled_null), ("markov", walks.markov_null)):
        null_walk = walks.displacements(flat[null(tokens, rng)], lags)[1]
        excess = walks.exponent(walk, lags) - walks.exponent(null_walk, lags)
        found |= {f"{name}_walk": _band(null_walk), f"exponent_over_{name}": _mean(excess)}
    return found


def _across(tokens: np.ndarray, vectors: np.ndarray, prompt: np.ndarray) -> Finding:
    groups = [own for name in np.unique(prompt) if (own := prompt == name).sum() > 1]
    if not groups:
        return {}

    def of_pairs(values: list[np.ndarray]) -> Finding:
        # Each text also moves its partners' values, which doubles the error.
        return _mean(np.concatenate([own.mean() + 2 * (own - own.mean()) for own in values]))

    return {
        "replica_correlation": of_pairs(
            [walks.replica_correlations(vectors[own]) for own in groups]
        ),
        "replica_overlap": of_pairs([walks.replica_overlaps(tokens[own]) for own in groups]),
        "replica_displacement": _band(
            np.vstack([walks.replica_displacement(vectors[own]) for own in groups])
        ),
    }
