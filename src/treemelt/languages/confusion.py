"""Language confusion: a line in another language than was asked for, or a word in another script.

The tests follow those of Marchisio et al. (arXiv 2406.20052), less code, names and quotations,
which rightly stay in their own language.
"""

from collections.abc import Iterator
from functools import cache

import regex

from treemelt.languages.frequencies import word_list
from treemelt.languages.identification import SURE, language_probabilities, likely_language
from treemelt.languages.language import language as language_of
from treemelt.languages.segmentation import words

MIN_LINE_WORDS = 5
MIN_CLAUSE_WORDS = 8
MIN_REPLY_WORDS = 3  # in a whole reply that is shorter than a line, and ends as a sentence does
MIN_ORDINARY_WORDS = 3  # of those; a line of capitalised words is a name or a title
MAX_EXPECTED_PROBABILITY = 0.05  # above this, a line may be in the expected language after all
MIN_LATIN_LETTERS = 4  # shorter Latin words in another script are mostly units and variables
# An English word is ordinary, and so no term of art, if commoner ones make up less of all text.
ORDINARY_RARITY = 0.97

_FENCED_CODE = regex.compile(r"^[ \t]*+(```|~~~).*?(?:^[ \t]*+\1|\Z)", regex.DOTALL | regex.M)
_NOT_THE_WRITERS_WORDS = regex.compile(
    r"""
      `[^`\n]{1,500}+` | \$[^$\n]{1,500}+\$ | (?:https?://|www\.)\S++     # code, formulas, links
    | \b[A-Z]\w{1,40}(?:Error|Exception|Warning):.*+                      # a program's message
    | ^[ \t]*+>.*+                                                        # a block quotation
    | "[^"\n]{1,500}+" | [“„][^“”\n]{1,500}+[”“] | «[^»\n]{1,500}+» | »[^«\n]{1,500}+«
    | 「[^」\n]{1,500}+」 | 『[^』\n]{1,500}+』 | 《[^》\n]{1,500}+》
    | (?<![*\w])\*[^*\s][^*\n]{0,200}+\*(?![*\w])                         # a title in italics
    """,
    regex.VERBOSE | regex.M,
)
_CODE_MARK = regex.compile(r"[{}=<>\\]|\w[(\[_]|\w\.[a-z]")
_CLAUSE_END = regex.compile(r"(?<=[.!?:])\s|[。！？：，]")
# Brackets, where a term is given in its original, and tags of markup.
_ASIDE = regex.compile(r"[(（\[][^()（）\[\]\n]{1,200}+[)）\]]|<[^<>\n]{1,200}+>")
# Latin words with only spaces between them, and the marks that would make them code or a link.
_LATIN_PHRASE = regex.compile(r"[\p{Latin}0-9]++(?:[ '’./@_=&+#-]{1,3}+[\p{Latin}0-9]++)*+[({<=]?")
_LOWER_CASE_PHRASE = regex.compile(r"[a-z]++(?: [a-z]++)*+")
# Japanese headings may be all kanji. A line of Chinese nearly always has one of its particles.
_KANJI_ALONE = regex.compile(r"(?:[^\p{L}]|(?![的是了在和们們这這为])\p{Han})*+")
_SPEECH_MARKS = ' \t"“”„«»「」'


def without_fenced_code(text: str) -> str:
    return str(_FENCED_CODE.sub("", text))


def _may_be_either(line: str, language: str) -> bool:
    """Whether Chinese or Japanese is expected, and the line could be in both."""
    return language in ("ja", "zh") and bool(_KANJI_ALONE.fullmatch(line))


def _is_foreign(line: str, language: str, min_words: int) -> bool:
    found = [word for word in words(line) if not word.isdigit()]
    ordinary = [word for word in found if not word[0].isupper()]
    if len(found) < min_words or len(ordinary) < MIN_ORDINARY_WORDS:
        return False
    # An English title leaves only its short words in lower case.
    if 2 * len(ordinary) <= len(found) and all(len(word) <= 4 for word in ordinary):
        return False
    if _may_be_either(line, language):
        return False
    if len(_CODE_MARK.findall(line)) * 5 >= len(found):
        return False
    # Names pull the identifier towards their own language, so it must agree without them.
    for reading in (found, ordinary):
        probabilities = language_probabilities(" ".join(reading))
        if probabilities.get(language, 0) > MAX_EXPECTED_PROBABILITY:
            return False
    return likely_language(language_probabilities(line)) is not None


def _is_short_and_foreign(reply: str, language: str) -> bool:
    """As "Sorry, I can't help." is, in German. So few words need a sure identifier."""
    found = [word for word in words(reply) if not word.isdigit()]
    is_sentence = reply.rstrip().endswith((".", "!", "。")) and not _CODE_MARK.search(reply)
    if not (MIN_REPLY_WORDS <= len(found) < MIN_LINE_WORDS and is_sentence):
        return False
    if sum(not word[0].isupper() for word in found) < 2 or _may_be_either(reply, language):
        return False
    probabilities = language_probabilities(reply, min_bytes=1)
    is_sure = max(probabilities.values(), default=0) > SURE
    return is_sure and probabilities.get(language, 0) <= MAX_EXPECTED_PROBABILITY


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line of prose, and what is left of it without code and quotations."""
    prose = without_fenced_code(text).strip()
    # A reply that is one quotation from end to end is still the writer's own.
    if not _NOT_THE_WRITERS_WORDS.sub("", prose).strip():
        prose = prose.strip(_SPEECH_MARKS)
    for line in prose.splitlines():
        yield line, _NOT_THE_WRITERS_WORDS.sub(" ", line)


def foreign_line(text: str, language: str) -> str | None:
    """The first line that is clearly not in `language`, an ISO 639-1 code; None if none is."""
    lines = list(_lines(text))
    if len(lines) == 1 and _is_short_and_foreign(lines[0][1], language):
        return lines[0][0]
    for line, own in lines:
        if _is_foreign(own, language, MIN_LINE_WORDS):
            return line
        # A paragraph is one line, and may change its language part-way.
        clauses = _CLAUSE_END.split(own)
        if len(clauses) > 1 and any(_is_foreign(c, language, MIN_CLAUSE_WORDS) for c in clauses):
            return line
    return None


@cache
def _script_patterns(language: str) -> tuple[regex.Pattern[str], regex.Pattern[str]]:
    """A letter of the language's own scripts, and a run of letters of any other but Latin."""
    own = "".join(rf"\p{{Script={script}}}" for script in language_of(language).scripts)
    other = rf"[^\P{{L}}{own}\p{{Latin}}\p{{Script=Common}}]"
    return regex.compile(f"[{own}]"), regex.compile(rf"(?:{other}\p{{M}}*+)++")


def _words_in_other_scripts(line: str, language: str) -> Iterator[str]:
    own_letter, other_run = _script_patterns(language)
    for run in other_run.findall(line):
        # A capital starts a name, and one or two Greek letters are a symbol.
        if not run[0].isupper() and not regex.fullmatch(r"\p{Greek}{1,2}", run):
            yield run
    if "Latn" in language_of(language).scripts or not own_letter.search(line):
        return
    # Names, brands and abbreviations are written in Latin letters in every language.
    for phrase in filter(_LOWER_CASE_PHRASE.fullmatch, _LATIN_PHRASE.findall(line)):
        for word in phrase.split():
            rarity = word_list("en").rarity.get(word, 1)
            if len(word) >= MIN_LATIN_LETTERS and rarity < ORDINARY_RARITY:
                yield word


def foreign_word(text: str, language: str, prompt: str = "") -> str | None:
    """The first word in a script that `language` does not use; None if there is none.

    A word that the prompt has is a quotation.
    """
    if text.isascii():
        return None
    lines = [_ASIDE.sub(" ", own) for _, own in _lines(text)]
    # Serbian and others have two scripts, so a text wholly in another is left to `foreign_line`.
    if not any(map(_script_patterns(language)[0].search, lines)):
        return None
    found = dict.fromkeys(w for line in lines for w in _words_in_other_scripts(line, language))
    quoted = prompt.lower()
    return next((word for word in found if word not in quoted), None)


def confusion(text: str, language: str, prompt: str = "") -> str | None:
    """The line or the word that shows language confusion; None if there is none."""
    return foreign_line(text, language) or foreign_word(text, language, prompt)


def shows_language(text: str, language: str) -> bool:
    """Whether finding no confusion means anything: "Paris" is too short to tell."""
    lines = [own for _, own in _lines(text)]
    if any(len(words(line)) >= MIN_LINE_WORDS for line in lines):
        return True
    return likely_language(language_probabilities(" ".join(lines))) == language
