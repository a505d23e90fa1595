"""Quality: whether a text is fluent, and also holds together.

Truncation keeps hot text grammatical after it has stopped making sense. Such text is fluent by
its words, but a language model finds it far more surprising than it finds a person's writing.
"""

import numpy as np
import pandas as pd

from treemelt.analysis.languages import confused
from treemelt.analysis.measured_run import TEMPERATURE, Slice
from treemelt.core.sampler import PURE

# Nats per token. Human news and stories cost this much on average under GPT-2 large.
SURPRISE_LIMIT = 3.5
# A scorer that did not write the texts may find them all surprising, so the limit is at least
# this many nats above the median of the point that it finds least so.
SCORER_ALLOWANCE = 1.0


def _surprise(part: Slice) -> pd.Series:
    """Of each fluent text, in nats per token at T = 1. NaN where nothing scored it."""
    energy = part.texts.reindex(columns=["energy"])["energy"]
    return energy.where(part.texts["state"] == "fluent")


def incoherent(part: Slice) -> pd.Series:
    """Which texts are fluent by their words, but too surprising to make sense."""
    surprise, limit = _surprise(part), SURPRISE_LIMIT
    if not part.has_sampling_traces:
        limit = np.fmax(limit, surprise.groupby(part.x).median().min() + SCORER_ALLOWANCE)
    return surprise > limit


def quality(part: Slice) -> pd.Series:
    """1 for a fluent, coherent text in the right language, else 0; NaN if it cannot be judged."""
    judged = part.texts["state"] != "unjudged"
    return part.texts["fluent_rate"].where(judged).mask(incoherent(part) | confused(part), 0)


def good_texts(has_strays: bool) -> str:
    """What `quality` counts, in words. Language goes unmentioned where every text keeps to it."""
    return f"fluent and coherent texts{' in the right language' if has_strays else ''}"


def incoherent_points(part: Slice) -> list[float]:
    """Where most of the fluent texts are incoherent."""
    shares = incoherent(part)[_surprise(part).notna()].groupby(part.x).mean()
    return list(shares.index[shares > 0.5])


def unchecked_points(part: Slice) -> list[float]:
    """Where truncation could hide incoherence above T = 1, and nothing scored the texts."""
    if "energy" in part.texts and part.texts["energy"].notna().any():
        return []
    texts = part.texts
    truncated = texts["sampler"].notna() & (texts["sampler"] != PURE)
    return list(part.x[truncated & (texts[TEMPERATURE] > 1)].unique())
