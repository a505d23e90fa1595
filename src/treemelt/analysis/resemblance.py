"""How well each temperature's texts can be told from human ones."""

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Evidence, Finding, clusters, interval, spaced
from treemelt.analysis.goals import FAMILIES
from treemelt.stats.classifier import held_out_scores, placements
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import share_interval

MIN_TEXTS, MAX_TEXTS = 10, 600
_FEATURES = [name for names in FAMILIES.values() for name in names]


def _features(evidence: Evidence) -> pd.DataFrame:
    return pd.DataFrame({name: evidence.per_text(name) for name in _FEATURES})


def distinguishability(evidence: Evidence, references: dict[str, Evidence]) -> Finding:
    """Held-out AUROC of a classifier fitted at each temperature: 0.5 is indistinguishable."""
    human = np.vstack([_features(reference) for reference in references.values()])
    human_cluster = np.concatenate(
        [clusters(reference.texts)[0] for reference in references.values()]
    )
    written = evidence.texts.query("status == 'ok'")
    features, rows = _features(evidence), []
    for at in spaced(evidence.temperatures):
        # A copy of a text in the training fold would give it away.
        texts = written[written["temperature"] == at].drop_duplicates("text")[:MAX_TEXTS]
        if min(len(texts), len(human)) >= MIN_TEXTS:
            cluster = clusters(texts)[0]
            machine = np.arange(len(texts) + len(human)) < len(texts)
            both = np.vstack([features.loc[texts.index], human])
            scores = held_out_scores(
                both, machine, np.concatenate([cluster, human_cluster]), penalty=5
            )
            estimate = share_interval(placements(scores[machine], scores[~machine]), cluster)
            rows.append({"temperature": at, "n": len(texts)} | interval(estimate))
    if not rows:
        raise Inconclusive(
            f"This needs {MIN_TEXTS} distinct texts at a temperature. Raise --samples."
        )
    return {"curve": rows}
