"""The features by which a text is judged machine-like. None grows with the length of the text."""

import re
from itertools import islice

import numpy as np
import pandas as pd

from treemelt.measures import layout, shipped, syntax
from treemelt.measures.measure import Batch
from treemelt.parsing.parser import shipped_parser
from treemelt.parsing.sentences import is_english

MAX_WORDS = 200  # of each text are read
LIKELIHOOD = {
    "logprob": "predictability of its words",
    "entropy": "openness of the choices that it faced",
    "curvature": "preference for the likelier choice",
    "log_rank": "rank of its words among the alternatives",
    "top_1": "share of first-choice words",
    "beyond_10": "share of words outside the top 10",
    "beyond_100": "share of words outside the top 100",
    "shocks": "share of words far less likely than expected",
    "burstiness": "unevenness of surprise",
}
_SENTENCE_MEANS = {
    "gsfm_adjusted": "commonness of its sentence shapes",
    "unseen_shape_rate": "share of unseen sentence shapes",
    "mean_graph_distance_adjusted": "graph distance for its sentence length",
    "dependency_distance": "distance between related words",
    "parser_confidence": "ease of parsing",
    "tagger_confidence": "ease of tagging",
}
_PHRASES = {
    "S": "clauses", "SBAR": "subordinate clauses", "NP": "noun phrases", "VP": "verb phrases",
    "PP": "prepositional phrases", "ADJP": "adjective phrases", "ADVP": "adverb phrases",
    "WHNP": "relative pronouns", "PRN": "asides", "QP": "quantities", "FRAG": "fragments",
    "SQ": "questions", "punctuation": "punctuation", "other": "other word classes",
}  # fmt: skip
SYNTAX = _SENTENCE_MEANS | {
    "sentence_length": "sentence length",
    "length_spread": "variety of sentence length",
    "distance_spread": "variety of graph distance",
    "zigzag": "swing in graph distance from sentence to sentence",
    **{name: f"rate of {_PHRASES.get(name, name + 's')}" for name in layout.CENSUS},
}
DESCRIPTIONS = LIKELIHOOD | SYNTAX


def opening(text: str) -> str:
    """The first words, on one line: layout says more about a file than about its author."""
    return " ".join(match[0][:60] for match in islice(re.finditer(r"\S+", text), MAX_WORDS))


def syntax_features(texts: list[str]) -> pd.DataFrame:
    """`texts` are openings. Also gives `words` and `english`."""
    forest = shipped_parser().parse(texts)
    sources = {"trees": forest, "shape_table": shipped.shape_table()}
    batch = Batch(texts, np.full(len(texts), np.nan), ["length"] * len(texts), sources.__getitem__)
    names = [*_SENTENCE_MEANS, "sentence_length", "mean_graph_distance"]
    rows = layout.layout(batch)
    table = pd.DataFrame({name: getattr(syntax, name)(batch) for name in names}, rows["row"])[
        rows["counted"]
    ]
    table["sentence_length"] = np.log(table["sentence_length"])
    by_text, distance = table.groupby(level=0), table["mean_graph_distance"].groupby(level=0)
    found = by_text.mean().assign(
        length_spread=by_text["sentence_length"].std(),
        distance_spread=distance.std(),
        zigzag=distance.diff().abs().groupby(level=0).mean(),
    )
    return found.reindex(range(len(texts))).assign(
        **layout.census(batch),
        words=[sum(any(map(str.isalnum, word)) for word in text.split()) for text in texts],
        english=[is_english(text) for text in texts],
    )[[*SYNTAX, "words", "english"]]


def likelihood_features(texts: list[str], model: str, dtype: str | None = None) -> pd.DataFrame:
    from treemelt.models import statistics
    from treemelt.models.scorer import TextScorer

    scorer, rows = TextScorer(model, dtype=dtype), []
    readings = [reading for reading, _ in scorer.encode(texts)]
    for values in scorer.read(readings, statistics.trace(np.ones(len(texts))), 5):
        if not len(values):
            rows.append([np.nan] * len(LIKELIHOOD))
            continue
        logprob, _, entropy, variance, rank = values.T
        excess = logprob + entropy  # has mean 0 for the model's own samples (Bao et al. 2024)
        rows.append(
            [
                logprob.mean(),
                entropy.mean(),
                excess.mean() / np.sqrt(variance.mean()),
                np.log(rank).mean(),
                (rank == 1).mean(),
                (rank > 10).mean(),
                (rank > 100).mean(),
                (excess < -4).mean(),
                excess.std(),
            ]
        )
    return pd.DataFrame(rows, columns=list(LIKELIHOOD))
