"""How well each temperature's texts can be told from human ones."""

import numpy as np
import pandas as pd

from treemelt.analysis.evidence import Evidence, Finding, clusters, interval, spaced
from treemelt.analysis.goals import FAMILIES
from treemelt.stats.classifier import auroc, held_out_scores
from treemelt.stats.features import Inconclusive

MIN_TEXTS, MAX_TEXTS = 10, 600
_FEATURES = [name for names in FAMILIES.values() for name in names]


def _features(evidence: Evidence) -> pd.DataFrame:
    return pd.DataFrame({name: evidence.per_text(name) for name in _FEATURES})


def distinguishability(evidence: Evidence, references: dict[str, Evidence]) -> Finding:
    """Held-out AUROC of a classifier fitted at each temperature: 0.5 is indistinguishable."""
    human = np.vstack([_features(reference) for reference in references.values()])
    human_cluster = clusters(pd.concat(reference.texts for reference in references.values()))[0]
    written = evidence.texts.query("status == 'ok'")
    features, rows = _features(evidence), []
    for at in spaced(evidence.temperatures):
        # A copy of a text in the training fold would give it away.
        texts = written[written["temperature"] == at].drop_duplicates("text")[:MAX_TEXTS]
        if min(len(texts), len(human)) >= MIN_TEXTS:
            cluster = np.concatenate([clusters(texts)[0], human_cluster])
            machine = np.arange(len(cluster)) < len(texts)
            both = np.vstack([features.loc[texts.index], human])
            estimate = auroc(held_out_scores(both, machine, cluster, penalty=5), machine, cluster)
            rows.append({"temperature": at, "n": len(texts)} | interval(estimate))
    if not rows:
        raise Inconclusive(
            f"This needs {MIN_TEXTS} distinct texts at a temperature. Add texts (--samples)."
        )
    return {"curve": rows}
