"""What gives a source away: its indices against another's, and what classifiers make of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from treemelt.analysis.comparison import Verdict, measure_verdicts
from treemelt.analysis.languages import why_no_sentences
from treemelt.analysis.measured_run import TEMPERATURE, Slice, Subsample
from treemelt.analysis.syntax.conventions import parsers_of, why_trees_differ
from treemelt.analysis.syntax.resemblance import FOLDS, MIN_TEXTS, held_out_scores
from treemelt.analysis.syntax.typical import Example, Subtree, index_examples, typical_subtrees
from treemelt.analysis.unavailable import Unavailable, attempt
from treemelt.measures.indices import INDICES
from treemelt.stats.auroc import auroc
from treemelt.stats.effect_sizes import effect_sizes
from treemelt.stats.features import Inconclusive
from treemelt.stats.intervals import Estimate
from treemelt.trees.convolution import TreeNetwork
from treemelt.trees.forest import PENN, Forest

REPORT_NODES = 25_000  # of each side that a report's classifiers see, which bounds their cost


class Side(NamedTuple):
    """Texts to compare. The shipped references have measures but no trees."""

    name: str
    part: Slice
    forest: Forest | None = None  # counted sentences; `document` is an index label of the texts

    @classmethod
    def of(cls, name: str, part: Slice, subsample: Subsample) -> "Side":
        forest = subsample.forest[subsample.counted]
        return cls(name, part, _renumbered(forest, pd.Series(subsample.part.texts.index)))


@dataclass(frozen=True)
class Feature:
    name: str
    own: float  # the mean over the source's texts
    other: float
    effect: Estimate  # Cohen's d, positive where the source has more
    clear: bool  # `compare` finds this difference between the same texts
    examples: list[Example]


@dataclass(frozen=True)
class Classifiers:
    """Both are fitted to the same texts, and tested on those of held-out prompts."""

    linear: Estimate  # AUROC of a logistic regression on the indices
    network: Estimate  # AUROC of the graph convolution, by the mean log odds of a text's nodes
    texts: int
    own_subtrees: list[Subtree]
    other_subtrees: list[Subtree]


@dataclass(frozen=True)
class Giveaways:
    source: str
    against: str
    own_texts: int
    other_texts: int
    left_out: int  # texts that failed, degenerated, were hot, were copies or had no whole sentence
    features: list[Feature]  # the largest effect first
    classifiers: Classifiers | Unavailable


def human_source(slices: Mapping[str, Slice], of: Slice) -> str | None:
    """The first source of the run that people wrote, unless they wrote this one."""
    human = [own for own, part in slices.items() if part.texts["origin"].iloc[0] == "human"]
    return human[0] if human and of.texts["origin"].iloc[0] != "human" else None


def _renumbered(forest: Forest, numbers: pd.Series) -> Forest:
    document = numbers.loc[forest.sentences["document"]].to_numpy()
    return replace(forest, sentences=forest.sentences | {"document": document})


def _ordinary(part: Slice) -> pd.Series:
    """The texts that show a source's style, and not what heat or a loop does to it."""
    texts = part.texts
    if not set(INDICES) <= set(texts):
        raise Inconclusive("This reference has no indices. Give --human.")
    usable = ~part.degenerate & ~part.design.copy
    usable &= part.written & texts["mean_sentence_length"].notna()
    cool = usable & ~(texts[TEMPERATURE] > 1)
    return cool if cool.any() else usable


def _text_table(sides: tuple[Side, Side]) -> pd.DataFrame:
    """The ordinary texts of both sides. A prompt that both answered is one `cluster`."""
    if why := why_trees_differ(sides[0].part, sides[1].part):
        raise Inconclusive(f"{why} Give the human texts to --human, which parses them alike.")
    tables = []
    for own, (_, part, _) in zip((True, False), sides, strict=True):
        cluster = pd.Series(part.design.clusters, part.texts.index).map(f"{own} {{}}".format)
        if part.design.over == "prompts":
            cluster = ("prompt " + part.texts["prompt"].astype("string")).fillna(cluster)
        kept = part.texts.assign(own=own, cluster=cluster, row=part.texts.index)[_ordinary(part)]
        tables.append(kept[["own", "cluster", "row", "text", *INDICES]])
    if min(map(len, tables)) < MIN_TEXTS:
        too_few = (
            f"This needs {MIN_TEXTS} texts of each side with whole, parsed sentences. Add texts."
        )
        raise Inconclusive(
            why_no_sentences(sides[0].part, why_no_sentences(sides[1].part, too_few))
        )
    table = pd.concat(tables, ignore_index=True)
    if (parsers := parsers_of(sides[0].part)) and PENN not in parsers:
        table = table.drop(columns=[n for n, index in INDICES.items() if "phrases" in index.needs])
    return table.assign(cluster=pd.factorize(table["cluster"])[0])


def _trees(side: Side, rows: pd.Series) -> Forest:
    """The counted sentences of these texts. A tree's `document` is an index label of `rows`."""
    if side.forest is None:
        return Forest.concat([])
    forest = side.forest[np.isin(side.forest.sentences["document"], rows)]
    return _renumbered(forest, pd.Series(rows.index, rows))


def _features(
    table: pd.DataFrame, sides: list[tuple[str, Forest]], verdicts: Mapping[str, Verdict]
) -> list[Feature]:
    indices, own = table.filter(INDICES), table["own"].to_numpy()
    effects = effect_sizes(indices.to_numpy(float), own, table["cluster"].to_numpy())
    margin = effects.margin()
    own_means, other_means = indices[own].mean(), indices[~own].mean()
    examples = [index_examples(name, forest) for name, forest in sides]
    features = []
    for column in np.argsort(-np.nan_to_num(abs(effects.value)), kind="stable"):
        name, d = indices.columns[column], float(effects.value[column])
        direction = "higher" if own_means[name] > other_means[name] else "lower"
        richer, poorer = examples if not d < 0 else examples[::-1]
        features.append(
            Feature(
                name,
                float(own_means[name]),
                float(other_means[name]),
                Estimate(d, d - float(margin[column]), d + float(margin[column])),
                clear=verdicts[name] == direction,
                examples=richer.get(name) or poorer.get(name, []),
            )
        )
    return features


def _classified(table: pd.DataFrame, forests: list[Forest], most_nodes: float) -> Forest:
    """The trees of distinct texts, with whole prompts dropped at random to fit `most_nodes`."""
    if not all(map(len, forests)):
        raise Inconclusive(
            "The classifiers need the trees of both sides. Give --human, or ingest human texts."
        )
    forest = Forest.concat(forests)
    document = forest.sentences["document"]
    nodes = np.bincount(document, forest.node_count(), len(table))
    # A copy of a text among the training texts would give it away.
    texts = table.assign(nodes=nodes)[(nodes > 0) & ~table.duplicated(["own", "text"])]
    lot = np.random.default_rng(0).permutation(table["cluster"].max() + 1)[texts["cluster"]]
    # Every prompt gives its first text before any gives its second.
    turn = texts.groupby(["own", "cluster"]).cumcount()
    by_side = texts.iloc[np.lexsort([lot, turn])].groupby("own")
    kept = (by_side["nodes"].cumsum() <= most_nodes) | (by_side.cumcount() < MIN_TEXTS)
    clusters = texts.loc[kept.index[kept]].groupby("own")["cluster"].nunique()
    if len(clusters) < 2 or clusters.min() < FOLDS:
        raise Inconclusive(f"The classifiers need {FOLDS} prompts or texts of each side. Add some.")
    return forest[np.isin(document, kept.index[kept])]


def _classifiers(table: pd.DataFrame, forest: Forest, names: list[str]) -> Classifiers:
    rows, text = np.unique(forest.sentences["document"], return_inverse=True)
    texts = table.loc[rows]
    own, cluster = texts["own"].to_numpy(), pd.factorize(texts["cluster"])[0]
    node_text = np.repeat(text, forest.node_count())
    log_odds = np.zeros(len(node_text))
    for fold in range(FOLDS):
        held = cluster % FOLDS == fold
        if held.any() and len(set(own[~held])) == 2:
            network = TreeNetwork.fit(forest[~held[text]], own[text][~held[text]])
            log_odds[held[node_text]] = network.log_odds(forest[held[text]])
    by_network = np.bincount(node_text, log_odds) / np.bincount(node_text)
    by_indices = held_out_scores(texts.filter(INDICES).to_numpy(float), own, cluster)
    is_own = own[node_text]
    return Classifiers(
        auroc(by_indices, own, cluster),
        auroc(by_network, own, cluster),
        len(texts),
        typical_subtrees(names[0], forest[own[text]], log_odds[is_own]),
        typical_subtrees(names[1], forest[~own[text]], -log_odds[~is_own]),
    )


def _with_trees(own: Side, other: Side) -> tuple[pd.DataFrame, list[Forest]]:
    table = _text_table((own, other))
    rows = table["row"]
    return table, [_trees(own, rows[table["own"]]), _trees(other, rows[~table["own"]])]


def giveaways(own: Side, other: Side, most_nodes: float = REPORT_NODES) -> Giveaways:
    table, forests = _with_trees(own, other)
    names = [own.name, other.name]
    verdicts = measure_verdicts(*(side.part.where(_ordinary(side.part)) for side in (other, own)))
    return Giveaways(
        own.name,
        other.name,
        own_texts=int(table["own"].sum()),
        other_texts=int((~table["own"]).sum()),
        left_out=len(own.part.texts) + len(other.part.texts) - len(table),
        features=_features(table, list(zip(names, forests, strict=True)), verdicts),
        classifiers=attempt(
            lambda: _classifiers(table, _classified(table, forests, most_nodes), names)
        ),
    )


def fit_network(own: Side, other: Side, most_nodes: float) -> TreeNetwork:
    """The network of `giveaways`, trained with no text held out."""
    table, forests = _with_trees(own, other)
    forest = _classified(table, forests, most_nodes)
    return TreeNetwork.fit(forest, table["own"].to_numpy()[forest.sentences["document"]])
