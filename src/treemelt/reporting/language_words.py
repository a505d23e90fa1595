"""Which languages a source is in and what that leaves unmeasured, for the terminal and the page."""

from collections.abc import Iterator

from treemelt.analysis.goals import main_language
from treemelt.analysis.languages import (
    confused,
    languages_of,
    prompt_languages,
    strays_wholly,
    why_unfit,
)
from treemelt.analysis.measured_run import Slice
from treemelt.analysis.syntax.conventions import parsers_of
from treemelt.languages.language import Language, language
from treemelt.languages.names import language_name
from treemelt.reporting.wording import count, listed, percent
from treemelt.trees.forest import PENN


def _of_parsers(part: Slice, foreign: list[Language]) -> Iterator[str]:
    parsers = parsers_of(part)
    if named := [parser for parser in parsers if parser != PENN]:
        yield (
            f"The trees from {listed(named)} have no parser confidence, GSFM or indices "
            "of English grammar."
        )
    if len(parsers) > 1:
        yield (
            f"The measures of grammar pool the trees of {len(parsers)} parsers, so read how they "
            "change and not their level."
        )
    if foreign:
        with_trees = (
            part.sentences.loc[part.sentences["parser"].isin(named), "row"] if named else []
        )
        parsed = set(prompt_languages(part)[with_trees])
        if names := [one.name for one in foreign if one.code not in {*parsed, *part.parsers.named}]:
            each = "it" if len(names) == 1 else "each"
            yield (
                f"Grammar is not measured in {listed(names)}: name a pipeline for {each} with "
                "--parser spacy:NAME."
            )


def parser_note(part: Slice) -> str:
    """The parsers that were named in vain, and the user's measures that a parser cannot give."""
    said = [
        f"The parser {part.parsers.named[code]} read nothing: it is for {language_name(code)}, "
        "and no text of this run was given to it."
        for code in part.parsers.idle
    ]
    for name in part.parsers.unfit:
        if reasons := why_unfit(part, name):
            where = " for some texts" if part.per_text(name).notna().any() else ""
            said += [f"The measure {name} is missing{where}.", *reasons]
    return " ".join(said)


def language_note(part: Slice) -> str:
    """Empty for English texts that stay in English, under the shipped parser."""
    shares = languages_of(part)
    found = [language(share.code) for share in shares]
    foreign = [one for one in found if not one.has_shipped_models]
    said = []
    if len(found) > 1:
        each = [
            f"{one.name} ({count(share.texts, 'text')})"
            for one, share in zip(found, shares, strict=True)
        ]
        said.append(f"The languages are {listed(each)}.")
    elif foreign:
        said.append(f"The language is {foreign[0].name}.")
    written = main_language(part)
    if shares and written and written not in [share.code for share in shares]:
        wanted = listed([one.name for one in found])
        said = [f"The prompts call for {wanted}, but most texts are in {language_name(written)}."]
    said += _of_parsers(part, foreign)
    if foreign:
        unread = listed([one.name for one in foreign])
        said.append(f"Meaning is not measured in {unread}, as the sentence encoder reads English.")
    if names := [one.name for one in foreign if one.why_no_non_words]:
        said.append(f"Non-words cannot be counted in {listed(names)}.")
    if names := [one.name for one in foreign if not one.has_word_list]:
        said.append(f"With no word list for {listed(names)}, most texts cannot be judged fluent.")
    if strays := int(confused(part).sum()):
        tested = int(part.texts["confusion_rate"].count())
        said.append(
            f"Of {count(tested, 'text')} tested, {strays:,} ({percent(strays / tested)}) had a "
            "line or a word in a wrong language."
        )
    if wholly := int(strays_wholly(part).sum()):
        said.append(
            f"The measures of grammar, meaning and non-words leave out {count(wholly, 'text')} "
            "written wholly in a wrong language."
        )
    return " ".join(said)
