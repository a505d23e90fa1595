"""What the label on a tree says of the parser that made it."""

import json

from treemelt.core.errors import InputError
from treemelt.languages.language import known_code
from treemelt.parsing.choosing import Parsers
from treemelt.parsing.spacy_parser import PREFIX, spacy_parser
from treemelt.trees.forest import PENN


def pipeline_language(label: str) -> str | None:
    """The language of a spaCy pipeline, whose label starts with it. None for any other parser."""
    if not label.startswith(PREFIX):
        return None
    return known_code(label.removeprefix(PREFIX).partition("_")[0])


def declared_relations(parsers: Parsers, label: str) -> set[str]:
    """Every relation that a parser can give. A file declares none, nor a pipeline that is gone."""
    if label == PENN:
        from treemelt.parsing.network import WEIGHTS

        return set(json.loads((WEIGHTS / "labels.json").read_bytes())["relations"])
    if not (named := parsers.named.get(pipeline_language(label) or "")):
        return set()
    try:
        return spacy_parser(named["name"]).relations
    except InputError:
        return set()
