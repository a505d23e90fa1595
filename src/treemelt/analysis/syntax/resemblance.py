"""How well the texts at each point can be told from human ones."""

import numpy as np
import pandas as pd

from treemelt.analysis.goals import FAMILIES, main_language
from treemelt.analysis.measured_run import References, Slice
from treemelt.stats.auroc import auroc
from treemelt.stats.curve import Point
from treemelt.stats.features import Inconclusive

MIN_TEXTS, MAX_TEXTS = 10, 600
FOLDS = 5
_CLIP = 4  # standard deviations, so that no single odd feature decides
_FEATURES = [name for names in FAMILIES.values() for name in names]


def _features(part: Slice) -> np.ndarray:
    return np.column_stack([part.per_text(name).to_numpy(float) for name in _FEATURES])


def held_out_scores(features: np.ndarray, machine: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Each text's log odds under a logistic regression that was fitted without its cluster."""
    from sklearn.linear_model import LogisticRegression

    table = pd.DataFrame(features)
    standard = ((table - table.mean()) / table.std()).fillna(0).clip(-_CLIP, _CLIP).to_numpy()
    model = LogisticRegression(C=0.2, class_weight="balanced", solver="newton-cholesky")
    scores = np.zeros(len(features))
    for fold in range(FOLDS):
        held = cluster % FOLDS == fold
        if held.any() and len(set(machine[~held])) == 2:
            scores[held] = model.fit(standard[~held], machine[~held]).decision_function(
                standard[held]
            )
    return scores


def distinguishability(part: Slice, references: References) -> list[Point]:
    """Held-out AUROC of a classifier fitted at each point: 0.5 is indistinguishable."""
    if main_language(part) not in map(main_language, references.values()):
        raise Inconclusive("This needs human prose in the language of the texts. Give --human.")
    human = np.vstack([_features(reference) for reference in references.values()])
    documents = pd.concat([reference.texts["prompt"] for reference in references.values()])
    human_cluster = pd.factorize(documents)[0]
    if human_cluster.max() < FOLDS:  # passages of a few long documents
        human_cluster = np.arange(len(human))
    if len(human) < MIN_TEXTS:
        raise Inconclusive(
            f"This needs {MIN_TEXTS} human passages as long as these texts, and there are "
            f"{len(human)}. Give more text to --human."
        )
    features, points = _features(part), []
    # A measure that only one side has, as when their parsers differ, is of no use to either.
    shared = np.isfinite(features).any(axis=0) & np.isfinite(human).any(axis=0)
    features, human = (np.where(shared, side, np.nan) for side in (features, human))
    parsed = part.in_portion("trees")
    for x, at_point in part.shown_points().items():
        rows = at_point[parsed[at_point]]
        texts = part.texts.iloc[rows]
        # A copy of a text in the training fold would give it away.
        used = rows[(texts["status"] == "ok") & ~texts["text"].duplicated()][:MAX_TEXTS]
        if len(used) >= MIN_TEXTS:
            cluster = np.concatenate([part.design.clusters[used], human_cluster])
            machine = np.arange(len(cluster)) < len(used)
            scores = held_out_scores(np.vstack([features[used], human]), machine, cluster)
            failed = int((texts["status"] != "ok").sum())
            points.append(Point(x, *auroc(scores, machine, cluster), len(used), failed))
    if not points:
        where = " at one temperature" if len(part.grid) > 1 else ""
        raise Inconclusive(f"This needs {MIN_TEXTS} distinct texts{where}. Add texts (--samples).")
    return points
