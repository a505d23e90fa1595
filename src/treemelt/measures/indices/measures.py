"""The indices as measures. All but MTLD are a ratio of two counts over a text's sentences."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from treemelt.core.errors import InputError
from treemelt.core.keys import digest
from treemelt.measures.indices.structures import StructureCounts
from treemelt.measures.measure import Batch, Measure
from treemelt.measures.sentence_roles import sentence_roles
from treemelt.trees.search.absent import searchable, unfit_parsers
from treemelt.trees.search.matching import count_matches
from treemelt.trees.search.pattern import parse_pattern

VERSION = 3  # Raise this when any pattern or count changes: the stored table is keyed by it.
RATE_WORDS, RATE_UNIT = 1000, "per 1,000 words"
MTLD_THRESHOLD = 0.72
_POSITIVE = (0, np.inf)


class Ratio(NamedTuple):
    """`of` and `per` name counts of `StructureCounts`."""

    of: str
    per: str
    unit: str
    caption: str
    factor: int = 1

    @property
    def needs_phrases(self) -> bool:
        """Whether it counts anything that only a constituency tree of English shows."""
        return not {self.of, self.per} <= {"letter", "word", "sentence"}


def _lu(of: str, per: str, caption: str) -> Ratio:
    unit = f"{of}s per {per}".replace("t_unit", "T-unit").replace("_", " ")
    return Ratio(of, per, unit, caption)


def _biber(of: str, caption: str) -> tuple[str, Ratio]:
    return f"{of}_rate", Ratio(of, "word", RATE_UNIT, caption, RATE_WORDS)


LU = {
    "mean_sentence_length": _lu(
        "word", "sentence", "Words per sentence (MLS), without punctuation. Each text counts once."
    ),
    "mean_t_unit_length": _lu("word", "t_unit", "Words per T-unit (MLT)."),
    "mean_clause_length": _lu("word", "clause", "Words per clause (MLC)."),
    "clauses_per_sentence": _lu("clause", "sentence", "Clauses per sentence (C/S)."),
    "clauses_per_t_unit": _lu("clause", "t_unit", "Clauses per T-unit (C/T)."),
    "complex_t_unit_ratio": _lu(
        "complex_t_unit", "t_unit", "The share of T-units that hold a dependent clause (CT/T)."
    ),
    "dependent_clauses_per_clause": _lu(
        "dependent_clause", "clause", "The share of clauses that are dependent (DC/C)."
    ),
    "dependent_clauses_per_t_unit": _lu(
        "dependent_clause", "t_unit", "Dependent clauses per T-unit (DC/T)."
    ),
    "coordinate_phrases_per_clause": _lu(
        "coordinate_phrase", "clause", "Coordinate phrases per clause (CP/C)."
    ),
    "coordinate_phrases_per_t_unit": _lu(
        "coordinate_phrase", "t_unit", "Coordinate phrases per T-unit (CP/T)."
    ),
    "t_units_per_sentence": _lu("t_unit", "sentence", "T-units per sentence (T/S)."),
    "complex_nominals_per_clause": _lu(
        "complex_nominal", "clause", "Complex nominals per clause (CN/C)."
    ),
    "complex_nominals_per_t_unit": _lu(
        "complex_nominal", "t_unit", "Complex nominals per T-unit (CN/T)."
    ),
    "verb_phrases_per_t_unit": _lu("verb_phrase", "t_unit", "Verb phrases per T-unit (VP/T)."),
}
DEPTHS = {
    "yngve_depth": Ratio(
        "yngve", "word", "per word", "Constituents that are promised but not yet begun at a word."
    ),
    "frazier_depth": Ratio(
        "frazier", "word", "per word", "Phrases that a word opens, with 1.5 for a sentence node."
    ),
}
BIBER = dict(
    [
        ("mean_word_length", Ratio("letter", "word", "characters", "Characters per word.")),
        _biber("nominalisation", "Nouns in -tion, -ment, -ness or -ity."),
        _biber("other_noun", "Nouns other than nominalisations, names included."),
        _biber("attributive_adjective", "Adjectives before their noun: the big horse."),
        _biber("preposition", "Prepositions."),
        _biber("adverb", "Adverbs other than not."),
        _biber("present_participial_clause", "Adverbial -ing clauses: She left, slamming it."),
        _biber("past_participial_clause", "Adverbial -ed clauses: Built in a week, it fell."),
        _biber("present_participial_modifier", "An -ing phrase after a noun: the man waving."),
        _biber("past_participial_modifier", "An -ed phrase after a noun: the route chosen."),
        _biber("agentless_passive", "Passives with be and no by-phrase: It was eaten."),
        _biber("by_passive", "Passives with be and a by-phrase: It was eaten by mice."),
        _biber("that_complement", "That-clauses after a verb or adjective: I said that he went."),
        _biber("that_subject_relative", "Relatives with that as subject: the dog that bit me."),
        _biber("wh_relative", "Relative clauses with who, whom, whose or which."),
        _biber("infinitive", "Infinitives with to."),
        _biber("phrasal_coordination", "A conjunction between two words of a class: salt and oil."),
        _biber("clausal_coordination", "A conjunction that joins clauses, or opens a sentence."),
        _biber("main_verb_be", "Be as a main verb: It is late."),
        _biber("past_tense", "Verbs in the past tense."),
        _biber("first_person", "First-person pronouns."),
        _biber("contraction", "Contracted verbs and n't."),
        _biber("negation", "Not and n't."),
        _biber("downtoner", "Adverbs that weaken a claim, such as barely, nearly and slightly."),
    ]
)
RATIOS = LU | DEPTHS | BIBER


class _TextCounts:
    """Counts summed over the sentences of each text that count towards its syntax."""

    def __init__(self, batch: Batch) -> None:
        self.of_sentences, self._texts = StructureCounts(batch.forest), len(batch.texts)
        self._counted = sentence_roles(batch)["counted"]
        self._text = batch.forest.sentences["document"]
        self._has_phrases = batch.forest.is_penn

    def quotient(self, above: np.ndarray, below: np.ndarray) -> np.ndarray:
        top, bottom = (
            np.bincount(self._text, counts * self._counted, self._texts)
            for counts in (above, below)
        )
        return np.asarray(top / np.where(bottom > 0, bottom, np.nan))

    def value(self, ratio: Ratio) -> np.ndarray:
        counts = self.of_sentences
        below = counts[ratio.per]
        if ratio.needs_phrases:
            below = np.where(self._has_phrases, below, 0)
        return self.quotient(ratio.factor * counts[ratio.of], below)


def _ratio_measure(name: str, ratio: Ratio) -> Measure:
    def values(batch: Batch) -> np.ndarray:
        return _TextCounts(batch).value(ratio)

    values.__doc__ = ratio.caption
    needs = {"trees", "phrases"} if ratio.needs_phrases else {"trees"}
    return Measure(name, values, "text", frozenset(needs), ratio.unit, VERSION, _POSITIVE)


def _factor_length(words: Sequence[str]) -> float:
    """The mean length of a stretch in which the share of distinct words falls to 0.72."""
    factors, length = 0.0, 0
    seen: set[str] = set()
    for word in words:
        seen.add(word)
        length += 1
        if len(seen) <= MTLD_THRESHOLD * length:
            factors, length = factors + 1, 0
            seen.clear()
    if length:  # The last stretch counts for the part of the way that it has fallen.
        factors += (1 - len(seen) / length) / (1 - MTLD_THRESHOLD)
    return len(words) / factors if factors else np.nan


@Measure.define(unit="words", version=VERSION, bounds=_POSITIVE)
def mtld(batch: Batch) -> list[float]:
    """Lexical diversity (McCarthy and Jarvis 2010). It is missing if no word repeats."""
    texts = ([word for word in words if word[0].isalnum()] for words in batch.words)
    return [(_factor_length(words) + _factor_length(words[::-1])) / 2 for words in texts]


INDICES = {name: _ratio_measure(name, ratio) for name, ratio in RATIOS.items()} | {"mtld": mtld}


def index_table(batch: Batch) -> dict[str, np.ndarray]:
    """Every index of each text. They share their counts, so a run stores them as one table."""
    counts = _TextCounts(batch)
    return {name: counts.value(ratio) for name, ratio in RATIOS.items()} | {"mtld": mtld(batch)}


def pattern_measure(pattern: str, name: str = "pattern_rate") -> Measure:
    """A measure of each text: the nodes that match a Tregex pattern, per 1,000 words."""
    parsed = parse_pattern(pattern)
    if not str(name).isidentifier():
        raise InputError(f"{name!r} cannot name a measure. Use letters, digits and underscores.")

    def rate(batch: Batch) -> np.ndarray:
        index, counts = batch.forest.node_index, _TextCounts(batch)
        words = np.where(searchable(parsed, index), counts.of_sentences["word"], 0)
        if not words.any():
            return np.full(len(batch.texts), np.nan)
        return counts.quotient(RATE_WORDS * count_matches(index, parsed), words)

    rate.__doc__ = f"Matches of the pattern {pattern}"
    # The pattern's hash is the version, so that stored values belong to one pattern.
    version = int(digest(VERSION, pattern), 16)
    unfit = partial(unfit_parsers, parsed)
    needs = frozenset({"trees"})
    return Measure(name, rate, "text", needs, RATE_UNIT, version, _POSITIVE, unfit_parsers=unfit)


def pattern_measures(options: Sequence[str]) -> list[Measure]:
    """From options of the form `name=PATTERN`, with the name in lower case, or a bare `PATTERN`."""
    measures = []
    for number, option in enumerate(options, start=1):
        if named := re.fullmatch(r"([a-z][a-z0-9_]*)=(?!=)(.*)", option, re.DOTALL):
            measures.append(pattern_measure(named[2], named[1]))
        else:
            measures.append(pattern_measure(option, f"pattern_{number}"))
    if len({measure.name for measure in measures}) < len(measures):
        raise InputError("Two patterns have one name. Give each its own.")
    return measures
