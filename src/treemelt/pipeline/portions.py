"""Which texts of a large ingested source the parser and the sentence encoder read.

Those two cost far more than any other measure, so past a budget they read a random portion of each
condition. Texts that the run sampled itself are always all read, as writing them took longer.
"""

import numpy as np
import pandas as pd

from treemelt.measures.measure import PORTION_WEIGHTS, Costly
from treemelt.measures.sets import SET_SIZE

# The characters of one source that each reads, and the texts that a condition keeps at least.
PARSED_CHARACTERS, MIN_PARSED_TEXTS = 10_000_000, 100
ENCODED_CHARACTERS, MIN_ENCODED_TEXTS = 250_000, 24
_ENCODED_SHARE = 0.07  # of the characters parsed, where that is more; it adds a tenth to their time
_ENCODED_OF_A_TEXT = 600  # characters, which make about the tokens that the encoder reads
_LARGEST_SHARE = 0.5  # a larger portion would save too little to be worth its missing values
_CONDITION = ["source", "sampler", "temperature"]


def portion_weights(texts: pd.DataFrame, own_source: str | None) -> pd.DataFrame:
    """How many texts each one stands for: 0 if it is not read, or else 1 over its chance.

    There is a column of `PORTION_WEIGHTS` for each of the two that leaves any text out.
    """
    length = texts["text"].str.len().fillna(0).where(texts["source"] != own_source, 0)
    in_condition = texts.groupby(_CONDITION, dropna=False)["id"].transform("size")

    def of_source(characters: pd.Series) -> pd.Series:
        return characters.groupby(texts["source"]).transform("sum")

    def chance(cost: pd.Series, budget: int | pd.Series, min_texts: int) -> pd.Series:
        affordable = budget / of_source(cost)
        share = np.maximum(affordable, min_texts / in_condition)
        return share.mask(share > _LARGEST_SHARE, 1)

    parsed = chance(length, PARSED_CHARACTERS, MIN_PARSED_TEXTS)
    budget = (_ENCODED_SHARE * of_source(length * parsed)).clip(lower=ENCODED_CHARACTERS)
    encoded = chance(length.clip(upper=_ENCODED_OF_A_TEXT), budget, MIN_ENCODED_TEXTS)
    # Whatever is encoded is also parsed, so that a measure may need both.
    chances: dict[Costly, pd.Series] = {"trees": parsed, "embeddings": np.minimum(parsed, encoded)}
    weights = pd.DataFrame(index=texts.index)
    if (chances["embeddings"] < 1).any():
        lots = _lots(texts)
        for need, own in chances.items():
            if (lots >= own).any():
                weights[PORTION_WEIGHTS[need]] = (1 / own).where(lots < own, 0)
    return weights


def _lots(texts: pd.DataFrame) -> pd.Series:
    """A number from 0 to 1 for each text, which is uniform and owes nothing to what it says.

    Replicates that diversity pairs share a lot. The lots of a prompt's pairs are evenly spaced
    (systematic sampling), and so are the starts of the prompts, in an order that is the same in
    every run. So a portion covers as many prompts as it can, and the same ones all along a curve.
    """
    ordered = texts[[*_CONDITION, "prompt", "id", "replicate"]].sort_values(
        "replicate", kind="stable"
    )
    cells = ordered.groupby([*_CONDITION, "prompt"], dropna=False)["id"]
    pairs = (cells.transform("size") // SET_SIZE).clip(lower=1)
    pair = np.minimum(cells.cumcount() // SET_SIZE, pairs - 1)  # an odd last one joins the last
    prompt = _hash(ordered["prompt"].astype("string").fillna(""))
    rank = prompt.groupby(ordered["source"]).rank("dense")
    start = (rank - 0.5) / rank.groupby(ordered["source"]).transform("max")
    # Pairs are shuffled, since a file's first rows may differ from its last.
    shuffled = _hash(pd.DataFrame({"prompt": prompt, "pair": pair}))
    place = shuffled.groupby(cells.ngroup()).rank("dense") - 1
    return ((place + start) / pairs).reindex(texts.index)


def _hash(keys: pd.Series | pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(keys, index=False)
