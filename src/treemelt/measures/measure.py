"""The declaration of a measure, and the batch of texts that it is computed on."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from treemelt.core.errors import InputError
from treemelt.languages.segmentation import split_words as split_words
from treemelt.stats.estimator import SHARE, Scale

if TYPE_CHECKING:
    from treemelt.core.sample import Trace
    from treemelt.languages.language import Language
    from treemelt.measures.states import Diagnosis
    from treemelt.trees.forest import Forest

Per = Literal["sentence", "text", "set"]
Relations = Callable[[str], set[str]]  # from a parser's label to the relations that it declares
# A measure that needs "phrases" reads constituency trees of English, and is missing on others.
NEEDS = frozenset(
    {"trees", "phrases", "traces", "embeddings", "sentiment", "scorer", "states", "languages"}
)
NEEDS_PHRASES = (
    "This needs constituency trees of English, such as the shipped parser's. Other languages and "
    "dependency trees cannot give it."
)
# The parser and the encoder may read only a portion of a large source. These columns of a run's
# texts then say how many texts each one stands for, which is 0 if it was not read.
Costly = Literal["trees", "embeddings"]
PORTION_WEIGHTS: dict[Costly, str] = {"trees": "parser_weight", "embeddings": "encoder_weight"}


@dataclass
class Batch:
    """Some texts. Whatever else a measure `needs` is fetched when it is first used."""

    texts: list[str]
    temperature: np.ndarray  # NaN where unknown
    finish: list[str | None]
    fetch: Callable[[str], Any] = field(repr=False)

    @cached_property
    def words(self) -> list[list[str]]:
        return [split_words(text) for text in self.texts]

    @cached_property
    def forest(self) -> Forest:
        """Every sentence; `forest.sentences["document"]` says which text each is from."""
        return self.fetch("trees")  # type: ignore[no-any-return]

    @cached_property
    def has_other_trees(self) -> np.ndarray:
        """(texts,) True where the trees are not Penn trees of English. A text's are all alike."""
        documents = self.forest.sentences["document"][~self.forest.is_penn]
        return np.isin(np.arange(len(self.texts)), documents)

    @cached_property
    def traces(self) -> list[Trace | None]:
        return self.fetch("traces")  # type: ignore[no-any-return]

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """Each text's state, where it goes wrong and the evidence."""
        return self.fetch("states")  # type: ignore[no-any-return]

    @cached_property
    def languages(self) -> list[Language]:
        """The language that each text is read in."""
        from treemelt.languages.language import language

        return [language(diagnosis.read_as) for diagnosis in self.diagnoses]

    @cached_property
    def strays_wholly(self) -> np.ndarray:
        """(texts,) True where a text is read in another language than its prompt calls for."""
        return np.array(
            [one.expected_language not in (None, one.read_as) for one in self.diagnoses], bool
        )

    def in_english(self, values: np.ndarray) -> np.ndarray:
        """A row for each text, with NaN for those that the sentence encoder is not for."""
        return np.where(self.suits_encoder, values.T, np.nan).T

    @cached_property
    def suits_encoder(self) -> np.ndarray:
        """(texts,) True for an English text, unless its prompt calls for another language."""
        english = np.array([language.has_shipped_models for language in self.languages], bool)
        return np.asarray(english & ~self.strays_wholly)

    @cached_property
    def embeddings(self) -> np.ndarray:
        """(texts, width) sentence embeddings, of length 1; NaN outside English."""
        return np.asarray(self.fetch("embeddings"))

    @cached_property
    def sentiment(self) -> np.ndarray:
        """(texts,) -1, 0 or 1; NaN where the classifier cannot read the language."""
        return np.asarray(self.fetch("sentiment"))


@dataclass(frozen=True)
class Measure:
    """A function from a batch to a value per sentence or per text, with NaN where it has none.

    With `per="set"` the batch is a pair of replicates cut to one length, and each gets a value.
    """

    name: str
    function: Callable[[Batch], Any] = field(repr=False)
    per: Per = "text"
    needs: frozenset[str] = frozenset()
    unit: str = ""
    version: int = 1  # raise it when the function changes, so that stored values are not reused
    bounds: tuple[float, float] = (-np.inf, np.inf)
    # Its kind decides how values become a curve. With none of these, it is a plain mean.
    share: bool = False  # values are 0 or 1
    fraction: bool = False  # values lie from 0 to 1, and are often exactly one of those
    geometric: bool = False  # averaged over its logarithm
    by_words: bool = False  # a text's sentences are weighted by their words, and texts equally
    # From all of a run's trees, the parsers whose trees cannot give it, each with the reason.
    unfit_parsers: Callable[[Forest, Relations], dict[str, str]] | None = field(
        default=None, repr=False
    )

    def __post_init__(self) -> None:
        if self.per not in ("sentence", "text", "set") or not self.needs <= NEEDS:
            raise InputError(
                f'The measure {self.name!r} is misdeclared. `per` is "sentence", "text" or "set", '
                f"and `needs` is drawn from {', '.join(sorted(NEEDS))}."
            )
        if not self.name.isidentifier():
            raise InputError(f"{self.name!r} cannot name a measure. Use a named function.")

    @classmethod
    def define(
        cls, per: Per = "text", needs: Iterable[str] = (), **fields: Any
    ) -> Callable[[Callable[[Batch], Any]], Measure]:
        """Declares a function as a measure, with its name and docstring."""
        needed = frozenset([needs] if isinstance(needs, str) else needs)
        return lambda function: cls(function.__name__, function, per, needed, **fields)

    @property
    def caption(self) -> str:
        return " ".join((inspect.getdoc(self.function) or self.name).split())

    @property
    def scale(self) -> Scale:
        if self.share:
            return SHARE
        if self.fraction:
            return Scale("fraction", (0, 1))
        return Scale("geometric" if self.geometric else "mean", self.bounds)

    @property
    def reads_trees(self) -> bool:
        return self.per == "sentence" or not self.needs.isdisjoint({"trees", "phrases"})

    @property
    def reads(self) -> Costly | None:
        """The costly input whose portion of the texts it has values for, if it has one."""
        if self.needs & {"embeddings", "sentiment"}:
            return "embeddings"
        return "trees" if self.reads_trees else None

    @property
    def built_in(self) -> bool:
        """Only these are stored: a user's function can change with no new version."""
        return getattr(self.function, "__module__", "").startswith("treemelt.")

    def __call__(self, batch: Batch) -> np.ndarray:
        values = np.asarray(self.function(batch), float)
        wanted = len(batch.forest) if self.per == "sentence" else len(batch.texts)
        if values.shape != (wanted,):
            raise InputError(
                f"The measure {self.name!r} gave values of shape {values.shape} for {wanted} "
                f"{'sentences' if self.per == 'sentence' else 'texts'}. Return one number for each."
            )
        if "phrases" not in self.needs:
            return values
        if self.per == "sentence":
            return np.where(batch.forest.is_penn, values, np.nan)
        return np.where(batch.has_other_trees, np.nan, values)
