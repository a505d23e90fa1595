"""The labels of a pattern that trees lack: slips, and labels of the other kind of tree."""

from collections.abc import Iterator
from difflib import get_close_matches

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
    vocabularies = [np.array(own.split(), object) for own in (_PENN_LABELS, _DEPENDENCY_LABELS)]
    for described, is_arc in _descriptions(pattern.root):
        of_penn, of_dependencies = (fitting(described, own).any() for own in vocabularies)
        if not is_arc and of_penn != of_dependencies:
            usable &= index.is_dependency == of_dependencies
    return usable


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
