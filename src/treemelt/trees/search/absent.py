"""The labels of a pattern that trees lack: slips, and labels of the other kind of tree."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial

import numpy as np

from treemelt.trees.forest import Forest
from treemelt.trees.search.nodes import NodeIndex, fitting
from treemelt.trees.search.pattern import (
    AllOf,
    AnyOf,
    Condition,
    Labels,
    Maybe,
    Node,
    Not,
    Pattern,
    Related,
)

_RELATIONS_NAMED = 12  # to a user whose pattern has one that the parser lacks
# The labels that only one kind of tree has. Penn's tags for punctuation are words too.
_PENN_LABELS = (
    "S SBAR SBARQ SINV SQ ADJP ADVP CONJP FRAG LST NAC NML NP NX PP PRN PRT QP RRC UCP VP WHADJP "
    "WHADVP WHNP WHPP CC CD DT EX FW HYPH IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB "
    "RBR RBS RP TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB"
)
_DEPENDENCY_LABELS = (
    "ADJ ADP ADV AUX CCONJ DET NOUN NUM PART PRON PROPN PUNCT SCONJ VERB acl advcl advmod amod "
    "appos ccomp conj csubj dobj iobj nmod nsubj nummod obj obl xcomp"
)


def _descriptions(part: Node | Condition | None) -> Iterator[tuple[Labels, bool]]:
    """Each description in a pattern, and whether it is of a dependency relation."""
    match part:
        case Node(labels=labels, condition=condition):
            yield labels, False
            yield from _descriptions(condition)
        case Related(target=target, through=through, arc=arc):
            if arc:
                yield arc, True
            yield from _descriptions(through)
            yield from _descriptions(target)
        case AllOf(parts) | AnyOf(parts):
            for one in parts:
                yield from _descriptions(one)
        case Not(inner) | Maybe(inner):
            yield from _descriptions(inner)


def searchable(pattern: Pattern, index: NodeIndex) -> np.ndarray:
    """(trees,) False where the pattern asks for what that kind of tree never has.

    Such a tree is missing from a rate, and is not one that is free of matches.
    """
    usable = np.ones(index.tree_count, bool)
    if pattern.uses_dependencies:
        usable &= index.has_dependencies
    for wants_dependency_trees in _kinds_wanted(pattern):
        usable &= index.is_dependency == wants_dependency_trees
    return usable


def _kinds_wanted(pattern: Pattern) -> Iterator[bool]:
    """For each label that only one kind of tree has, whether that is the dependency tree."""
    vocabularies = [np.array(own.split(), object) for own in (_PENN_LABELS, _DEPENDENCY_LABELS)]
    for described, is_arc in _descriptions(pattern.root):
        of_penn, of_dependencies = (fitting(described, own).any() for own in vocabularies)
        if not is_arc and of_penn != of_dependencies:
            yield bool(of_dependencies)


def unfit_parsers(
    pattern: Pattern, forest: Forest, declared: Callable[[str], set[str]]
) -> dict[str, str]:
    """The parsers whose labels the pattern cannot match, each with the reason.

    A parser has the relations that its trees here show, and those that it has `declared`. So a
    rare relation that happens not to occur has a rate of zero, and another scheme's has none.
    """
    parsers, found = forest.sentences["parser"], {}
    known = {*forest.words["relation"].tolist(), *_DEPENDENCY_LABELS.split()}
    relation_names = {name for name in known if name.islower()}
    for parser in sorted(set(parsers) - {""}):
        own = forest[parsers == parser]
        if why := _why_unfit(pattern, own, relation_names, partial(declared, parser)):
            found[parser] = f"The trees of {parser} {why}"
    return found


def _why_unfit(
    pattern: Pattern, forest: Forest, relation_names: set[str], declared: Callable[[], set[str]]
) -> str | None:
    """The end of a sentence about one parser's trees. `relation_names` are of any scheme."""
    relations, is_dependency = (
        set(forest.words["relation"].tolist()) - {""},
        forest.is_dependency[0],
    )
    if pattern.uses_dependencies and not relations:
        return "have no dependencies, which the pattern uses."
    if any(wanted != is_dependency for wanted in _kinds_wanted(pattern)):
        kind = "dependency" if is_dependency else "constituency"
        return f"are {kind} trees, which lack the pattern's labels."

    def lacks(described: Labels, is_arc: bool) -> bool:
        if is_arc:
            return not (_fits(described, relations) or _fits(described, declared()))
        # A node's name may be any word, so only one that is known as a relation is held to this.
        if described.expressions or not set() < described.literals <= relation_names:
            return False
        if _fits(described, set(forest.words["text"].tolist())):
            return False
        return not is_dependency or lacks(described, True)

    if not (lacking := _first_lacking(pattern.root, lacks)):
        return None
    names = [*sorted(lacking.literals), *(f"/{one.pattern}/" for one in lacking.expressions)]
    counts = Counter(forest.words["relation"].tolist())
    commonest = ", ".join(name for name, _ in counts.most_common(_RELATIONS_NAMED))
    return f"have no label {' or '.join(names)}. Their commonest relations are {commonest}."


def _fits(described: Labels, vocabulary: set[str]) -> bool:
    return bool(fitting(described, np.array(list(vocabulary), object)).any())


def _first_lacking(
    part: Node | Condition | None, lacks: Callable[[Labels, bool], bool]
) -> Labels | None:
    """A description that trees lack, unless it is optional or has an alternative that they have."""
    inner: Sequence[Node | Condition | None] = ()
    match part:
        case Node(labels=labels, condition=condition):
            if lacks(labels, False):
                return labels
            inner = [condition]
        case Related(target=target, through=through, arc=arc):
            if arc and lacks(arc, True):
                return arc
            inner = [through, target]
        case AnyOf(parts):
            each = [_first_lacking(one, lacks) for one in parts]
            return each[0] if all(each) else None
        case AllOf(parts):
            inner = parts
        case Not(negated):  # it would hold of every node, which says as little as holding of none
            inner = [negated]
    return next(filter(None, (_first_lacking(one, lacks) for one in inner)), None)


def _hint(absent: str, known: set[str]) -> str:
    if (basic := absent.partition("-")[0]) in known and absent.isupper():
        return f" Function tags and indices are stripped on reading, so write {basic}."
    recased = [one for one in (absent.upper(), absent.lower()) if one in known]
    reordered = [one for one in sorted(known) if sorted(one) == sorted(absent)]
    near = recased or reordered or get_close_matches(absent, sorted(known), 1, 0.75)
    return f" Did you mean {near[0]}?" if near else ""


def absent_labels(pattern: Pattern, forest: Forest) -> list[str]:
    """A sentence for each name that one parser's trees lack, unless an alternative to it occurs."""
    parsers = forest.sentences["parser"]
    if len(names := sorted(set(parsers))) < 2:
        return _absent_labels(pattern, forest, "these trees")
    each = (_absent_labels(pattern, forest[parsers == n], f"the trees of {n}") for n in names)
    return [sentence for said in each for sentence in said]


def _absent_labels(pattern: Pattern, forest: Forest, where: str) -> list[str]:
    labels = {*forest.label.tolist(), *forest.tags.tolist()}
    relations = set(forest.words["relation"].tolist())
    nodes = labels | set(forest.words["text"].tolist()) | {"ROOT", "_ROOT_"}
    said = []
    for described, is_arc in _descriptions(pattern.root):
        if described.expressions or described.literals & (relations if is_arc else nodes):
            continue
        kind = "relation" if is_arc else "label or word"
        for absent in sorted(described.literals):
            hint = _hint(absent, relations if is_arc else labels)
            said.append(f"The {kind} {absent!r} never occurs in {where}.{hint}")
    return list(dict.fromkeys(said))
