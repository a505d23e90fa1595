"""A file of running text, such as plain text, Word or PDF, or of trees."""

import re
from pathlib import Path

from treemelt.core.errors import InputError
from treemelt.readers import files, office, treebanks
from treemelt.trees.forest import Forest

DOCUMENTS = (".txt", ".md", ".markdown", ".text", ".ptb", ".docx", ".pdf", ".conllu")
_TREE = r"\(\s*+(?:[A-Z][A-Z\d=-]*+\s*+)?\(\s*+[A-Z]"
_TREES = re.compile(rf"\s*+{_TREE}")
_TREE_LINE = re.compile(f"^{_TREE}", re.MULTILINE)
_TREEBANK_BANNER = re.compile(r"^\*x\*.*", re.MULTILINE)
_GUTENBERG_START = re.compile(
    r"^(?:\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*\*\*"
    r"|\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG.*|\*END\* ?THE SMALL PRINT.*)"
    r"(?:\s*(?:Produced|E-?text prepared) by(?:.+\n)+)?",
    re.MULTILINE | re.IGNORECASE,
)
_GUTENBERG_END = re.compile(
    r"^(?:\*\*\* ?END OF TH(?:E|IS)|End of(?: the| this)?) Project Gutenberg", re.M | re.I
)


def without_boilerplate(text: str) -> str:
    """The body of a Project Gutenberg book; any other text as it is."""
    start, end = _GUTENBERG_START.search(text), _GUTENBERG_END.search(text)
    if not start and not end:
        return text
    begin = start.end() if start else 0
    end = _GUTENBERG_END.search(text, begin)
    return text[begin : end.start() if end else None].strip()


def text_or_trees(text: str) -> str | Forest:
    """The trees, if the text opens as one does; otherwise the text."""
    return Forest.from_brackets(text) if _TREES.match(text) else text


def _refuse_trees_under_text(text: str) -> None:
    """A title or a comment above the trees would have their brackets parsed as English."""
    if (tree := _TREE_LINE.search(text, 0, 2000)) and text[-50:].rstrip("` \n").endswith("))"):
        line = text.count("\n", 0, tree.start()) + 1
        raise InputError(
            f"Line {line}: trees begin here, under other text. Keep only the trees, "
            "or name the file .md to have it all read as prose."
        )


def read_document(path: str | Path, encoding: str | None = None) -> str | Forest:
    kind = files.kind(path)
    if kind == ".docx":
        return office.read_docx(path)
    if kind == ".pdf":
        return office.read_pdf(path)
    if kind == ".conllu":
        documents = treebanks.read_conllu(path, encoding)
        if documents[0].has_trees:
            return treebanks.as_forest(documents)
        # A blank line ends a sentence, so the file's own boundaries are kept.
        return "\n\n".join(sentence.text for one in documents for sentence in one.sentences)
    files.refuse_unknown_format(path)
    text = files.read_text(path, encoding)
    if text.startswith("{\\rtf"):
        raise files.unknown_format(path, "RTF")
    if kind != ".md" and treebanks.OPENING.match(text):
        raise InputError(f"{path} holds CoNLL-U. Give it as a file whose name ends in .conllu.")
    try:
        if kind == ".ptb":
            return Forest.from_brackets(_TREEBANK_BANNER.sub("", text))
        document = text_or_trees(without_boilerplate(text))
        if isinstance(document, str) and kind == ".txt":
            _refuse_trees_under_text(document)
        return document
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_lines(path: str | Path, encoding: str | None = None) -> list[str]:
    """A file's lines, paragraphs in Word or sentences in a treebank, without blank ones."""
    if files.kind(path) == ".pdf":
        raise InputError(
            f"{path} is a PDF, whose lines end at the margin. Save it as .txt, with a text a line."
        )
    document = read_document(path, encoding)
    lines = document.split("\n") if isinstance(document, str) else [tree.text for tree in document]
    return [line.strip() for line in lines if line.strip()]
