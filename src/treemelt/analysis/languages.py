"""The languages of a slice: which it has, what they rule out, and where the model mixes them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from treemelt.analysis.measured_run import References, Slice
from treemelt.analysis.syntax.conventions import like_parsed, parsers_of
from treemelt.languages.language import language
from treemelt.languages.names import language_name
from treemelt.measures.measure import NEEDS_PHRASES
from treemelt.stats.comparisons import beaten
from treemelt.stats.estimator import SHARE
from treemelt.stats.features import Inconclusive
from treemelt.trees.forest import PENN

MIN_SHARE = 0.05  # of the texts; a language that is rarer than this is taken for a stray
CONFUSION_MARGIN = 0.05  # over the point with the least; a smaller excess does not matter
NEARLY_ALL = 0.9


@dataclass(frozen=True)
class LanguageShare:
    code: str
    texts: int


@dataclass(frozen=True)
class Coverage:
    """Languages, by name, that an answer rests on, and those with no human text to judge by."""

    rests_on: list[str]
    left_out: list[str]


def _column(part: Slice, name: str) -> pd.Series:
    return part.texts.reindex(columns=[name])[name].astype(object)


def _read_as(part: Slice) -> pd.Series:
    """The language that each text was measured in. The shipped references give only their own."""
    return _column(part, "read_as").fillna(_column(part, "language"))


def prompt_languages(part: Slice) -> pd.Series:
    """For each text, the language that its prompt stands for; missing where there is none.

    That is the one expected, or else the commonest among the prompt's fluent texts. So a text
    that melts or strays stays with its prompt, and counts against it.
    """
    texts = part.texts
    fluent = _column(part, "language").where(texts["state"] == "fluent")
    counts = pd.DataFrame({"prompt": texts["prompt"], "code": fluent}).value_counts().reset_index()
    commonest = counts.drop_duplicates("prompt").set_index("prompt")["code"]
    own = _read_as(part).where(part.written & texts["prompt"].isna())
    of_prompt = commonest.reindex(texts["prompt"]).set_axis(texts.index).astype(object)
    return _column(part, "expected_language").fillna(of_prompt).fillna(own)


def languages_of(part: Slice) -> list[LanguageShare]:
    """Commonest first. A language that is rare, and that no prompt calls for, is left out."""
    codes = prompt_languages(part)
    # With no prompt to go by, salad is read as English. That is no sign of English.
    sound = codes[part.texts["state"] != "melted"].value_counts(normalize=True)
    kept = {*sound.index[sound >= MIN_SHARE], *_column(part, "expected_language").dropna()}
    return [LanguageShare(str(c), int(n)) for c, n in codes.value_counts().items() if c in kept]


def language_groups(part: Slice) -> dict[str, Slice]:
    """The texts of each language, by its name; nothing if there is only one."""
    if len(found := languages_of(part)) < 2:
        return {}
    codes = prompt_languages(part)
    return {language_name(one.code): part.where(codes == one.code) for one in found}


def is_foreign(part: Slice) -> bool:
    """Whether most of the texts are of prompts in other languages than English."""
    found = languages_of(part)
    english = sum(one.texts for one in found if one.code == "en")
    return 2 * english < sum(one.texts for one in found)


def references_in(code: str, references: References) -> References:
    """The human passages that are in one language."""
    chosen = {name: _read_as(human) == code for name, human in references.items()}
    return {
        name: human if chosen[name].all() else human.where(chosen[name])
        for name, human in references.items()
        if chosen[name].mean() >= MIN_SHARE
    }


def fitting_references(part: Slice, references: References) -> References:
    """Without the references that have none of the slice's languages: they are no standard."""
    codes = [one.code for one in languages_of(part)] or ["en"]
    fitting = {name for code in codes for name in references_in(code, references)}
    return {name: human for name, human in references.items() if name in fitting}


def _languages_by_text(part: Slice) -> tuple[list[str], pd.Series]:
    """The slice's languages, and each text's. Texts of no language go with the commonest."""
    codes = [one.code for one in languages_of(part)] or ["en"]
    of_text = prompt_languages(part)
    return codes, of_text.where(of_text.isin(codes), codes[0])


def having_references(part: Slice, references: References) -> tuple[Slice, Coverage | None]:
    """The texts that the goal `human` can judge, and their languages if others are left out."""
    codes, of_text = _languages_by_text(part)
    covered = [code for code in codes if references_in(code, references)]
    if covered == codes or codes[0] not in covered:
        return part, None
    left_out = [language_name(code) for code in codes if code not in covered]
    return part.where(of_text.isin(covered)), Coverage(list(map(language_name, covered)), left_out)


def with_references(part: Slice, references: References) -> Iterator[tuple[Slice, References]]:
    """The texts of each language that has human text, beside that text.

    The commonest language must have some.
    """
    codes, of_text = _languages_by_text(part)
    if not references_in(codes[0], references):
        name = language_name(codes[0])
        raise Inconclusive(
            f"The texts are in {name}, and the human reference is not. Give texts that people "
            f"wrote in {name} with --human, or choose another goal, such as --goal diverse."
        )
    for code in codes:
        if human := references_in(code, references):
            own = part if len(codes) == 1 else part.where(of_text == code)
            yield own, like_parsed(own, human)


def strays_wholly(part: Slice) -> pd.Series:
    """Which texts are read in another language than their prompt calls for."""
    expected = _column(part, "expected_language")
    return expected.notna() & (expected != _read_as(part))


def why_unfit(part: Slice, name: str) -> list[str]:
    """Why some of the slice's trees cannot give a pattern's rate or `own_gsfm`, for each parser."""
    unfit = part.parsers.unfit.get(name, {})
    return [why for parser, why in unfit.items() if (part.sentences["parser"] == parser).any()]


def why_unmeasured(part: Slice, name: str) -> str | None:
    """Why a measure has no value in any of the slice's languages, if that is the reason."""
    if name == "confusion_rate" and _column(part, "expected_language").isna().all():
        return "No prompt's language is clear. Add a `language` column to the prompts."
    found = [language(one.code) for one in languages_of(part)]
    if name not in part.measures:
        return None
    measure, parsers = part.measures[name], parsers_of(part)
    if parsers and set(parsers) <= set(part.parsers.unfit.get(name, ())):
        return " ".join(why_unfit(part, name))
    if measure.reads_trees and parsers and PENN not in parsers:
        return NEEDS_PHRASES if "phrases" in measure.needs else None
    has_parser = any(one.code in part.parsers.named for one in found)
    if not found or any(one.has_shipped_models for one in found):
        return why_all_stray(part, name, part.written)
    if measure.reads_trees and has_parser:
        return (
            NEEDS_PHRASES if "phrases" in measure.needs else why_all_stray(part, name, part.written)
        )
    names = " or ".join(one.name for one in found)
    if measure.reads_trees:
        advice = f" Name a pipeline for {names} with --parser spacy:NAME."
        if "phrases" in measure.needs:
            advice = ""
        return f"The shipped parser reads English, and not {names}.{advice}"
    if measure.needs & {"embeddings", "sentiment"}:
        return f"The sentence encoder reads English, and not {names}."
    if name == "non_word_rate" and all(one.why_no_non_words for one in found):
        return f"Non-words cannot be counted: {found[0].why_no_non_words}."
    return why_all_stray(part, name, part.written)


def why_all_stray(part: Slice, name: str, chosen: pd.Series) -> str | None:
    """That the measure leaves out every one of the chosen texts for straying, if it does."""
    measure = part.measures[name]
    if not (measure.reads or "languages" in measure.needs) or not chosen.any():
        return None
    if not strays_wholly(part)[chosen].all() or part.per_text(name)[chosen].notna().any():
        return None
    return (
        "Every text here is wholly in another language than its prompt's, and so is left out. "
        "If the prompts want that language, say so in their `language` column."
    )


def why_no_sentences(
    part: Slice, otherwise: str = "No text has a whole sentence. Add longer texts."
) -> str:
    """That no parser reads the slice's languages, if that is why an analysis of trees has none."""
    return why_unmeasured(part, "tree_depth") or otherwise


def confused(part: Slice) -> pd.Series:
    """Which texts have a line or a word in a wrong language."""
    return _column(part, "confusion_rate") == 1


def confused_points(part: Slice) -> list[float]:
    """Where the model clearly strays from the language more often than at some other point.

    Confusion that is the same at every point is no setting's fault, and rules none out.
    """
    if not confused(part).any():
        return []
    # A loop seldom strays, and must not set the standard for the points that have real text.
    rate = part.texts["confusion_rate"].where(part.texts["state"] != "looping")
    curve = part.estimate(rate, SHARE).known()
    if len(curve) < 2:
        return []
    excess = curve.value > curve.value.min() + CONFUSION_MARGIN
    return list(curve.x[excess & beaten(curve.map(np.negative))].tolist())


def require_right_language(part: Slice) -> None:
    """Declines where no point keeps to the language, as there is then no good text to choose."""
    fluent = part.texts["state"] == "fluent"
    rates = confused(part)[fluent].groupby(part.x).mean()
    if len(rates) and rates.min() > NEARLY_ALL:
        name = language_name(part.texts.loc[confused(part), "expected_language"].mode().iloc[0])
        raise Inconclusive(
            f"At every temperature, nearly all the texts stray from {name}. If the prompts want "
            "another language, say which in their `language` column."
        )
