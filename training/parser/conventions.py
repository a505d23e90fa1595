"""One bracketing convention for all treebanks: Penn Treebank II, with today's tag set."""

import re

from nltk import Tree

NOT_WORDS = {"-NONE-", "SU", "CODE"}
# Noun-phrase internals and document structure, which Penn Treebank II leaves flat.
SPLICED = {"NML", "NX", "TITLE", "HEADING", "CAPTION", "EDITED", "ROOT", "NNS"}
SPELLINGS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
TAGS = {"-LSB-": "-LRB-", "-RSB-": "-RRB-", "XX": "FW", "NP": "NN"}


def is_tag(node: Tree) -> bool:
    return isinstance(node[0], str)


def reconcile(tree: Tree) -> Tree | None:
    """The tree in our convention, or None where it is not one sentence."""
    if any(node.label() == "CIT" for node in tree.subtrees()):
        return None
    tops = _clean(tree, parent="")
    return tops[0] if len(tops) == 1 and not is_tag(tops[0]) else None


def _clean(node: Tree, parent: str) -> list[Tree]:
    label = node.label() if node.label().startswith("-") else re.split("[-=]", node.label())[0]
    if is_tag(node):
        word = re.sub("-[LR][RSC]B-", lambda match: SPELLINGS[match[0]], node[0])
        if label in NOT_WORDS or (label == "." and "/" in word):  # MASC's utterance marks
            return []
        if label == "TO" and parent in ("PP", "WHPP"):
            label = "IN"
        return [Tree(TAGS.get(label, label), [word])]

    children = [kept for child in node for kept in _clean(child, label)]
    if not children or label in SPLICED:
        return children
    if label == "NP":
        children = _flatten_lone_adjectives(children)
        # GUM's parser often wrote a relative pronoun as a plain NP.
        if parent in ("SBAR", "SBARQ", "WHPP") and children[0].label() in ("WDT", "WP", "WP$"):
            label = "WHNP"
    if len(children) == 1 and children[0].label() == label:  # left behind by a trace
        return children
    return [Tree(label, children)]


def _flatten_lone_adjectives(children: list[Tree]) -> list[Tree]:
    """One word before a noun gets no phrase of its own."""
    if not is_tag(children[-1]) or not children[-1].label().startswith("NN"):
        return children
    return [
        child[0] if child.label() == "ADJP" and len(child) == 1 and is_tag(child[0]) else child
        for child in children
    ]


def join_hyphens(node: Tree) -> Tree:
    """`well - known` as one word, as older treebanks and many tokenisers have it."""
    if is_tag(node):
        return node
    children: list[Tree] = []
    for child in map(join_hyphens, node):
        children.append(child)
        three = children[-3:]
        if len(three) == 3 and all(map(is_tag, three)) and three[1] == Tree("HYPH", ["-"]):
            children[-3:] = [Tree(child.label(), ["".join(part[0] for part in three)])]
    if node.label() == "NP":
        children = _flatten_lone_adjectives(children)
    return Tree(node.label(), children)


def chains(tree: Tree) -> dict[tuple[int, int], str]:
    """Each bracketed span of words with its labels, outermost first, as in "S VP"."""
    found: dict[tuple[int, int], str] = {}

    def walk(node: Tree, start: int) -> int:
        if is_tag(node):
            return start + 1
        end = start
        for child in node:
            end = walk(child, end)
        found[start, end] = f"{node.label()} {found.get((start, end), '')}".strip()
        return end

    walk(tree, 0)
    return found
