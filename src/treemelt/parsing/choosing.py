"""The parser for each text: the one that the user named for its language, or the shipped one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from treemelt.core.errors import InputError
from treemelt.languages.identification import language_among
from treemelt.languages.names import language_name
from treemelt.parsing.spacy_parser import PREFIX, SpacyParser, spacy_parser
from treemelt.trees.forest import PENN, Forest

if TYPE_CHECKING:
    from treemelt.parsing.parser import Parser

ParserNames = str | Sequence[str] | None
KEEP_THEIR_TREES = "Texts that come with trees keep them, and are not given to --parser."


@dataclass(frozen=True)
class Parsers:
    """The parsers that the user named. Each is loaded only when a text needs it."""

    # By ISO 639-1 code, each parser's `name` and `version`, as a run's manifest holds them.
    named: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def adding(self, names: ParserNames) -> "Parsers":
        """With these too, each in place of the one that its language had. It loads them."""
        given: dict[str, Mapping[str, str]] = {}
        for name in dict.fromkeys([names] if isinstance(names, str) else names or ()):
            if name == PENN:
                code, about = "en", {}
            elif isinstance(name, str) and name.startswith(PREFIX):
                parser = spacy_parser(name)
                code, about = parser.language, {"name": parser.name, "version": parser.version}
            else:
                raise InputError(
                    f"There is no parser {name!r}. Write spacy:NAME, as in spacy:de_core_news_sm."
                )
            if given.setdefault(code, about) != about:
                raise InputError(f"Two parsers are named for {language_name(code)}. Keep one.")
        return Parsers({code: about for code, about in {**self.named, **given}.items() if about})

    def parse(
        self,
        texts: Sequence[str],
        leads: Sequence[str] | None = None,
        languages: Sequence[str | None] | None = None,
    ) -> Forest:
        return Forest.concat(self.stream(texts, False, leads, languages))

    def stream(
        self,
        texts: Sequence[str],
        tokenized: bool = False,
        leads: Sequence[str] | None = None,
        languages: Sequence[str | None] | None = None,
    ) -> Iterator[Forest]:
        """As the shipped parser's `stream`. A text whose language is not given is identified."""
        leads, known = leads or [""] * len(texts), languages or [None] * len(texts)

        def named_language(row: int) -> str | None:
            if not self.named:
                return None
            code = known[row] or language_among(leads[row] + texts[row], [*self.named, "en"])
            return code if code in self.named else None

        written = [row for row, text in enumerate(texts) if text]
        for code, group in groupby(written, named_language):
            rows = list(group)
            own, own_leads = [texts[row] for row in rows], [leads[row] for row in rows]
            for forest in self._parser(code).stream(own, tokenized, own_leads):
                yield forest.renumbered(np.array(rows))

    def _parser(self, code: str | None) -> "Parser | SpacyParser":
        if code is None:
            from treemelt.parsing.parser import shipped_parser

            return shipped_parser()
        name, version = self.named[code]["name"], self.named[code]["version"]
        if (parser := spacy_parser(name)).version != version:
            raise InputError(
                f"This run's trees are from version {version} of {name}, and {parser.version} is "
                f"installed. Give --parser {name} again, to parse all its texts with that."
            )
        return parser
