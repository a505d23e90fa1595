"""Dependency trees from a spaCy pipeline, for the sentences that our own splitter finds."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import regex

from treemelt.core.errors import InputError
from treemelt.languages.language import known_code
from treemelt.parsing.blocks import visible
from treemelt.parsing.sentences import sentence_spans, split_tokenized
from treemelt.trees.dependencies import Word
from treemelt.trees.forest import Forest

PREFIX = "spacy:"
CHARACTERS_AT_A_TIME = 20_000
# A run-on is cut after this many characters, at a space if it has one. The tokenizer for Japanese
# refuses over 48 kB.
LONGEST_SENTENCE = 5000
_PIECE = regex.compile(
    rf"\S(?:.{{0,{LONGEST_SENTENCE - 2}}}\S)?(?!\S)|\S{{1,{LONGEST_SENTENCE}}}", regex.DOTALL
)
_UNUSED = ["ner", "entity_ruler", "lemmatizer", "trainable_lemmatizer", "senter"]


class _Sentence(NamedTuple):
    document: int
    text: str
    start: int  # character offsets in the document, which are negative in its lead
    end: int
    plain: str  # as long as `text`, with spaces in place of markup


class SpacyParser:
    def __init__(self, name: str, pipeline: Any) -> None:
        self._pipeline, meta = pipeline, pipeline.meta
        self.name, self.version = name, str(meta["version"])
        # A pipeline goes by the same name in trees wherever its folder lies.
        self.label = f"{PREFIX}{meta['lang']}_{meta['name']}"
        if not (language := known_code(meta["lang"])):
            raise InputError(
                f"{name} is for {meta['lang']!r}, which treemelt cannot identify in a text. "
                "Parse the texts with it yourself, and ingest the trees as CoNLL-U."
            )
        if "parser" not in pipeline.pipe_names:
            raise InputError(f"{name} has no dependency parser. Name a pipeline that has one.")
        self.language = language
        self.relations = set(pipeline.get_pipe("parser").labels)

    def stream(
        self, texts: Iterable[str], tokenized: bool, leads: Iterable[str]
    ) -> Iterator[Forest]:
        """As the shipped parser's `stream`."""
        waiting: list[_Sentence] = []
        characters = 0
        for document, (text, lead) in enumerate(zip(texts, leads, strict=True)):
            whole, shift = lead + text, len(lead)
            for start, end, plain in self._spans(whole, tokenized):
                if end > shift:
                    own = whole[start:end]
                    waiting.append(_Sentence(document, own, start - shift, end - shift, plain))
                    characters += end - start
                if characters >= CHARACTERS_AT_A_TIME:
                    yield self._forest(waiting, tokenized)
                    waiting, characters = [], 0
        if waiting:
            yield self._forest(waiting, tokenized)

    def _spans(self, text: str, tokenized: bool) -> Iterator[tuple[int, int, str]]:
        if tokenized:
            yield from ((one.start, one.end, visible(one.text)) for one in split_tokenized(text))
            return
        for start, end, plain in sentence_spans(text, self.language):
            if len(plain) <= LONGEST_SENTENCE:
                yield start, end, plain
            else:
                yield from (
                    (start + m.start(), start + m.end(), m[0]) for m in _PIECE.finditer(plain)
                )

    def _forest(self, sentences: list[_Sentence], tokenized: bool) -> Forest:
        distinct = list(dict.fromkeys(one.plain for one in sentences))
        docs = self._pipeline.pipe(self._one_sentence(plain, tokenized) for plain in distinct)
        parsed = dict(zip(distinct, docs, strict=True))
        columns = dict(zip(_Sentence._fields, zip(*sentences, strict=True), strict=True))
        fixed = {"english": self.language == "en", "parser": self.label}
        return Forest.from_dependencies(
            (_words(parsed[one.plain], one) for one in sentences),
            columns | {name: [value] * len(sentences) for name, value in fixed.items()},
        )

    def _one_sentence(self, plain: str, tokenized: bool) -> Any:
        """A `Doc` that the parser may not split. spaCy would make a token of any second space."""
        from spacy.tokens import Doc

        if tokenized:
            doc = Doc(self._pipeline.vocab, plain.split())
        else:
            doc = self._pipeline.make_doc(" ".join(plain.split()))
        for token in doc:
            token.is_sent_start = token.i == 0
        return doc


def _words(doc: Any, sentence: _Sentence) -> list[Word]:
    words, cursor = [], 0
    for token in doc:
        # A token such as "z. B." holds a space, where the text may have any white space.
        starts = []
        for part in token.text.split(" "):
            starts.append(max(sentence.plain.find(part, cursor), cursor))
            cursor = starts[-1] + len(part)
        span = sentence.start + starts[0], sentence.start + cursor
        head = 0 if token.head.i == token.i else token.head.i + 1
        words.append(Word(token.text, *span, token.pos_ or "X", head, token.dep_))
    return words


@cache
def spacy_parser(name: str) -> SpacyParser:
    """The parser for `spacy:NAME`, where NAME is an installed pipeline or its folder."""
    model = name.removeprefix(PREFIX)
    if not find_spec("spacy"):
        raise InputError(f"{name} needs spaCy. Install treemelt[spacy], and then the pipeline.")
    import spacy

    folder = Path(model).expanduser()
    try:
        if (folder / "config.cfg").is_file():
            name, pipeline = f"{PREFIX}{folder.resolve()}", spacy.load(folder, exclude=_UNUSED)
        elif model in spacy.util.get_installed_models():
            pipeline = spacy.load(model, exclude=_UNUSED)
        else:
            raise InputError(
                f"spaCy has no pipeline {model!r} here. Install one, as with `python -m spacy "
                "download de_core_news_sm`, or name the folder that holds its config.cfg."
            )
    except InputError:
        raise
    except (ImportError, OSError, ValueError) as error:
        raise InputError(f"Cannot load {name}: {error!s:.400}") from error
    return SpacyParser(name, pipeline)
