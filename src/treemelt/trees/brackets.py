"""Penn Treebank bracket notation, in and out."""

import re
from collections.abc import Iterator, Sequence
from typing import NoReturn

from treemelt.core.errors import InputError

WRAPPERS = {"", "ROOT", "TOP"}
TRACE = "-NONE-"

_TOKEN = re.compile(
    r"\(\s*(?P<tag>[^\s()]+)(?:\s+(?P<word>[^\s()]+))?\s*\)"
    r"|\(\s*(?P<label>[^\s()]*)|(?P<close>\))|(?P<stray>[^\s()]+)"
)
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])(?:-[A-Z]+|[-=]\d+){1,12}$")
_ESCAPES = {
    "-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "-LSB-": "[", "-RSB-": "]",
    "\\/": "/", "\\*": "*",
}  # fmt: skip
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))

Parts = tuple[list[str], list[int], list[str]]  # labels and sizes in preorder; a word per leaf


def read_brackets(text: str) -> Iterator[Parts]:
    """Each tree in the text, without traces, function tags and the outer wrapper."""
    labels: list[str] = []
    sizes: list[int] = []
    words: list[str] = []
    unclosed: list[int] = []
    tree_start = 0

    def refuse(position: int, cause: str) -> NoReturn:
        line = text.count("\n", 0, position) + 1
        raise InputError(f"Line {line}: {cause} Write trees as (S (NP (PRP I)) (VP (VBD ran))).")

    for match in _TOKEN.finditer(text):
        tag, word, label, close, stray = match.groups()
        if not unclosed:
            tree_start = match.start()
        if label is not None:
            if unclosed and label in ("ROOT", "TOP") and labels[0] in ("ROOT", "TOP") and words:
                refuse(tree_start, "this tree is not closed before the next one starts.")
            unclosed.append(len(labels))
            labels.append(_FUNCTION_TAGS.sub("", label))
            sizes.append(0)
        elif stray:
            refuse(match.start(), f"{stray[:40]!r} has no tag and brackets of its own.")
        elif close:
            if not unclosed:
                refuse(match.start(), "a bracket closes that was never opened.")
            node = unclosed.pop()
            sizes[node] = len(labels) - node
            if sizes[node] == 1:  # it held only traces
                del labels[node], sizes[node]
        elif tag != TRACE:
            labels.append(tag)
            sizes.append(1)
            words.append(_ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], word or ""))
        if not unclosed:
            if not labels:
                refuse(tree_start, "this tree is empty.")
            top = labels[0] in WRAPPERS and len(sizes) > 1 and sizes[1] == sizes[0] - 1
            yield [name or "X" for name in labels[top:]], sizes[top:], words
            labels, sizes, words = [], [], []
    if unclosed:
        refuse(tree_start, f"this tree lacks {len(unclosed)} closing bracket(s).")


def write_brackets(labels: Sequence[str], sizes: Sequence[int], words: Sequence[str]) -> str:
    parts, ends, leaves = [], [], iter(words)
    for node, (label, size) in enumerate(zip(labels, sizes, strict=True)):
        word = next(leaves).replace("(", "-LRB-").replace(")", "-RRB-") if size == 1 else ""
        word = word.replace(" ", "_")  # a treebank may have a word such as "10 000"
        parts.append(f" ({label} {word}".rstrip())
        if word.endswith("\\"):  # Some readers would take it to escape the bracket after it.
            parts.append(" ")
        ends.append(node + size)
        while ends and ends[-1] == node + 1:
            parts.append(")")
            ends.pop()
    return "".join(parts)[1:]
