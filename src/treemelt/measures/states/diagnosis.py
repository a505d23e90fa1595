"""The state of a text, from its loops and its salad."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress
from typing import Literal, get_args

from treemelt.core.sample import Trace
from treemelt.languages import segmentation
from treemelt.languages.confusion import confusion, shows_language, without_fenced_code
from treemelt.languages.identification import (
    SURE,
    is_english,
    language_probabilities,
    likely_language,
)
from treemelt.measures.states.debris import REPLACEMENT, Damage, find_debris
from treemelt.measures.states.json_strings import is_json, json_strings, opens_as_json
from treemelt.measures.states.loops import Loop, find_loop
from treemelt.measures.states.notation import in_notation
from treemelt.measures.states.reading import SAMPLE_TOKENS, Reading, choose_reading
from treemelt.measures.states.salad import (
    FEW_WORDS,
    LONG_PASSAGE,
    MIN_SHARE,
    describe_salad,
    find_salad,
    is_doubtful,
)

State = Literal["fluent", "looping", "melted", "unjudged"]
STATES: tuple[State, ...] = get_args(State)
# Raise this whenever a label may change: stored values are keyed by it.
VERSION = 7

LEAD_CHARACTERS = 200  # of the prompt, which help to tell the language of a short continuation
CONFUSION_CHARACTERS = 200  # of a line in a wrong language, which are kept as evidence
MIN_SALAD_BEFORE_LOOP = 20  # tokens
MIN_PROSE_SHARE = 0.5  # prose has about 0.8, and code and sums about 0.35


@dataclass(frozen=True)
class Diagnosis:
    state: State
    onset: int | None  # the character at which a looping or melted text goes wrong
    evidence: str  # empty for a fluent text
    language: str | None  # an ISO 639-1 code, for prose whose language is clear
    expected_language: str | None = None
    read_as: str = "en"  # the language whose word list and parser the measures use
    # The line or word in a wrong language; "" if there is none, and None if that was not tested.
    confusion: str | None = None


def diagnose_texts(
    texts: Sequence[str],
    *,
    traces: Sequence[Trace | None] | None = None,
    finishes: Sequence[str | None] | None = None,
    leads: Sequence[str] | None = None,
    prompts: Sequence[str | None] | None = None,
    language: str | Sequence[str | None] | None = None,
) -> list[Diagnosis]:
    """A diagnosis of each text. One that both loops and melts has the state that came first.

    `traces` are those of sampling. `leads` are the prompts that the texts continue, or "" for
    replies. `language` is the one expected, of all the texts or of each. A text is read in it if
    its own is not clear. Foreign words that the `prompts` hold are not confusion.
    """
    count = len(texts)
    return [
        _diagnose(*about_one)
        for about_one in zip(
            texts,
            [None] * count if traces is None else traces,
            [None] * count if finishes is None else finishes,
            [""] * count if leads is None else leads,
            [None] * count if prompts is None else prompts,
            [language] * count if language is None or isinstance(language, str) else language,
            strict=True,
        )
    ]


def is_looping(text: str) -> bool:
    """Whether a text, or the start of one, has a loop. It loads no model and no word list."""
    return find_loop(text, segmentation.tokens(text)) is not None


def _diagnose(
    text: str,
    trace: Trace | None,
    finish: str | None,
    lead: str,
    prompt: str | None,
    expected: str | None,
) -> Diagnosis:
    probabilities = language_probabilities(lead[-LEAD_CHARACTERS:] + text)
    found = _state(text, trace, finish, probabilities, expected)
    wrong = None
    if expected and text.strip():
        wrong = (confusion(text, expected, prompt or "") or "")[:CONFUSION_CHARACTERS]
        if not wrong and not shows_language(text, expected):
            wrong = None
    # Salad is in no language, so it is held against the one that it should have been in.
    if expected and found.state == "melted":
        read_as = expected
    else:
        read_as = _read_as(text, probabilities, expected)
    return replace(found, expected_language=expected, read_as=read_as, confusion=wrong)


def _read_as(text: str, probabilities: dict[str, float], expected: str | None) -> str:
    """The text's own language if that is sure, or else the one expected, or else English."""
    likeliest, probability = next(iter(probabilities.items()), ("en", 0.0))
    if probability > SURE:
        return likeliest
    if expected not in (None, "en"):
        return str(expected)
    return "en" if is_english(text) else likeliest


def _state(
    text: str,
    trace: Trace | None,
    finish: str | None,
    probabilities: dict[str, float],
    expected: str | None,
) -> Diagnosis:
    tokens = segmentation.tokens(text)
    loop = find_loop(text, tokens, finish)
    if not tokens and not loop:
        return Diagnosis("unjudged", None, "the text is empty", None)
    well_formed = is_json(text)
    is_prose = not well_formed and _is_prose(text, tokens)
    language = likely_language(probabilities) if is_prose else None

    if loop:  # only salad that comes before it matters
        tokens = tokens[: bisect_right(list(accumulate(map(len, tokens))), loop.onset)]
    reading = choose_reading(tokens, probabilities, expected)
    found = []
    if not well_formed:
        found += [_salad(tokens, reading, trace, loop), find_debris(text, tokens)]
    if well_formed or opens_as_json(text):
        found.append(_damage_in_strings(text, expected, loop))
    damage = min(filter(None, found), default=None)
    if damage and (not loop or damage.onset <= loop.onset):
        return Diagnosis("melted", damage.onset, damage.evidence, language)
    if loop:
        return Diagnosis("looping", loop.onset, loop.evidence, language)
    doubt = None if well_formed else _why_unjudged(text, tokens, reading, trace)
    return Diagnosis("unjudged" if doubt else "fluent", None, doubt or "", language)


def _salad(
    tokens: list[str], reading: Reading, trace: Trace | None, loop: Loop | None = None
) -> Damage | None:
    """The salad among tokens that end where the `loop` starts, if there is one."""
    salad = find_salad(tokens, reading, trace)
    # The first copy of a loop is often odd in itself, so short salad must be salad without it.
    if salad and loop and salad.end - salad.start < MIN_SALAD_BEFORE_LOOP:
        before = bisect_right(list(accumulate(map(len, tokens))), loop.first_copy)
        salad = find_salad(tokens[:before], reading, trace)
    if not salad:
        return None
    onset = sum(map(len, tokens[: salad.start + 1])) - len(tokens[salad.start].lstrip())
    return Damage(onset, describe_salad(tokens[salad.start : salad.end], salad.language))


def _damage_in_strings(text: str, expected: str | None, loop: Loop | None) -> Damage | None:
    """The first melted string of JSON, each being judged as a text of its own."""
    first, melted, read = None, 0, 0
    for string in json_strings(text[: loop.first_copy] if loop else text):
        tokens = segmentation.tokens(string.value)
        damage = find_debris(string.value, tokens)
        # Titles, names and tags are short, and as odd as salad.
        if len(tokens) >= FEW_WORDS:
            reading = choose_reading(tokens, language_probabilities(string.value), expected)
            damage = _salad(tokens, reading, None) or damage
        elif not damage:
            continue
        read += len(tokens)
        if damage:
            melted += len(tokens)
            first = first or Damage(string.offset(damage.onset), f"in a string, {damage.evidence}")
    # Among many strings, one may pass the threshold by chance.
    return first if melted >= min(MIN_SHARE * read, LONG_PASSAGE) else None


def _why_unjudged(
    text: str, tokens: list[str], reading: Reading, trace: Trace | None
) -> str | None:
    """Why a text that neither loops nor melts cannot be called fluent, if it cannot."""
    if not reading.readable:
        # The arguments of a command are in no word list, and need not be.
        worded = list(compress(tokens, ~in_notation(tokens, reading.language)))
        probabilities = language_probabilities("".join(worded))
        if len(worded) == len(tokens) or not choose_reading(worded, probabilities).readable:
            return "no loop, but no word list knows its words"
    if 2 * text.count(REPLACEMENT) >= len(text.strip()):
        return "it has little but broken characters (U+FFFD)"
    if is_doubtful(tokens, reading, trace):
        return "it may be salad, but is too short to tell"
    return None


def _is_prose(text: str, tokens: list[str]) -> bool:
    """Whether the text, less any fenced code, is mostly words that stand apart from marks."""
    if "```" in text:
        tokens = segmentation.tokens(without_fenced_code(text))
    sample = tokens[:SAMPLE_TOKENS]
    # Scripts beyond ASCII count as they are, since some of them have no spaces.
    words = sum(not t.isascii() or (t[0].isspace() and t[-1].isalpha()) for t in sample[1:])
    return bool(sample) and words + sample[0][-1].isalpha() >= MIN_PROSE_SHARE * len(sample)
