"""Finding the answer in a reply, as a JSON value or a short text.

Each function returns one spelling for all equal answers, or None. None of them sees the answer
key, so a reply gains nothing by mentioning many candidates, and a majority vote stays blind.
Patterns bound their repeats, which keeps the time linear on looping text. numerals.py
and choices.py do the same for numbers and letters.
"""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Reply(NamedTuple):
    text: str
    prompt: str = ""
    continues: bool = False  # it carries on from the prompt, and may run on past its answer
    cut_off: bool = False  # it reached the length limit


_NEXT_QUESTION = re.compile(r"\n(?:Q|Question|Problem) ?\d{0,3}:")
_BOXED = re.compile(r"\\boxed ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){0,400})\}")
_ANNOUNCEMENT = re.compile(
    r"""(?=[Aa#<])
    (?: (?:[Aa]nswer|ANSWER) [*"]{0,2} \ ? (?: is\b:? | would\ be\b | : | = | \((?=["']) )
      | (?: (?<=\#\ ) | (?<=\*\*) | (?<=Final\ ) ) Answer \*{0,2} \ ? \n
      | \#{4} (?=\ ?\S+\ ?$) (?!\ ?Answer)
      | <answer> )
    [*\s✅]{0,8}""",
    re.VERBOSE | re.MULTILINE,
)
# "Answer", as in "the answer is" or "Answer:", in German, French, Spanish, Portuguese, Italian,
# Russian, Indonesian, Chinese, Japanese and Korean.
_ANNOUNCED_ABROAD = re.compile(
    r"""(?: (?: Antwort | [Rr]éponse | [Rr]espuesta | [Rr][ie]sposta | [Оо]твет
              | [Jj]awaban(?:nya)? )
            (?: \ (?:correc?t[ea]|corretta|finale?) )? \*{0,2}
            (?: \ (?:ist|lautet|est|es|é|è|adalah)\b\ ?:? | \ ?: )
          | 答案 \*{0,2} [是为為:：] [:：]? | 答え [は:：] | 정답 [은:] )
    [*\s✅]{0,8}""",
    re.VERBOSE,
)
_BEST_OPTION = re.compile(
    r"\b(?:best|correct|right) (?:choice|option)\*{0,2}(?: is\b:?|:)[*\s✅]{0,8}", re.IGNORECASE
)
_DISOWNED = re.compile(r"\b(?:wrong|incorrect|tempting|naive|intuitive|mistaken) \Z", re.IGNORECASE)
_AFTER_A_QUESTION = re.compile(r"^A: ?", re.MULTILINE)
_SECOND_OPTION = re.compile(r"^[B-E]: ", re.MULTILINE)
BOLD = re.compile(r"(?<!\w)\*\*(?![\s.,:;])([^*\n]{1,80})(?<!\s)\*\*")
RETRACTION = re.compile(r"\b(?:[Ww]ait[,.!]|Actually\b|Correction\b|I mean\b|[Oo]n second thought)")
_STATEMENT = re.compile(r"[^\n<]{0,300}")
_FENCE = re.compile(r"^[ \t]{0,8}```([^`\n]{0,20})\n(.*?)(?:^[ \t]{0,8}```|\Z)", re.M | re.DOTALL)


def fenced_blocks(text: str) -> list[tuple[str, str]]:
    """The language and contents of each Markdown code block. The last may be left open."""
    return [(language.strip().lower(), code) for language, code in _FENCE.findall(text)]


def own_answer(reply: Reply) -> Reply:
    """The reply up to where a base model goes on to invent the next question."""
    if reply.continues and (question := _NEXT_QUESTION.search(reply.text)):
        return reply._replace(text=reply.text[: question.start()], cut_off=False)
    return reply


def _by_priority(found: Sequence[T], reply: Reply) -> Sequence[T]:
    """A chat model's last word counts. A base model's first does, since it does not stop."""
    return found if reply.continues else found[::-1]


def statements(reply: Reply) -> list[str]:
    """What the reply puts in a box or announces as its answer, the most binding first."""
    text = reply.text
    starts = [
        match.end()
        for match in _ANNOUNCEMENT.finditer(text)
        if not _DISOWNED.search(text[max(0, match.start() - 12) : match.start()])
    ]
    if (
        "choice" in (lowered := text.lower()) or "option" in lowered
    ):  # This spares most replies a slow search.
        starts += [match.end() for match in _BEST_OPTION.finditer(text)]
    if not starts:
        starts = [match.end() for match in _ANNOUNCED_ABROAD.finditer(text)]
    # "A:" answers a "Q:". It may also head the first of a list of options.
    if (reply.continues or not starts) and not _SECOND_OPTION.search(text):
        starts += [match.end() for match in _AFTER_A_QUESTION.finditer(text)]
    rests = (_STATEMENT.match(text, start) for start in sorted(starts))
    announced = [rest[0] for rest in rests if rest and rest[0].strip()]
    return [*_by_priority(_BOXED.findall(reply.text), reply), *_by_priority(announced, reply)]


def _json_number(written: str) -> int | float:
    value = float(written)
    return int(value) if value.is_integer() else value


# Python reads NaN and Infinity, which are not JSON. `int` refuses them.
_JSON = json.JSONDecoder(parse_float=_json_number, parse_constant=int)
_JSON_OPENING = re.compile(r"[{\[]")
_JSON_ATTEMPTS = 20


def sole_json(text: str) -> str | None:
    """The value with sorted keys and no spaces, if the whole text is JSON."""
    try:
        return json.dumps(
            _JSON.decode(text), sort_keys=True, separators=(",", ":"), ensure_ascii=False
        )
    except (ValueError, RecursionError):
        return None


def find_json(reply: Reply) -> str | None:
    blocks = [code for _, code in fenced_blocks(reply.text)]
    for whole in (reply.text, *_by_priority(blocks, reply)):
        if value := sole_json(whole):
            return value
    found, position = [], 0
    for _ in range(_JSON_ATTEMPTS):
        if not (opening := _JSON_OPENING.search(reply.text, position)):
            break
        try:
            position = _JSON.raw_decode(reply.text, opening.start())[1]
            found.append(reply.text[opening.start() : position])
        except json.JSONDecodeError as error:
            position = max(error.pos, opening.end())  # A part of a broken value is no answer.
        except (ValueError, RecursionError):
            break
    if not found:
        return None
    # The longest is meant, not a footnote such as [1].
    return sole_json(found[0] if reply.continues else max(found, key=len))


_LATEX_TEXT = re.compile(r"\\text\w{0,2}\{([^{}]*)\}")
YES_OR_NO = ("yes", "no", "true", "false")
_YES_OR_NO = re.compile(r"\W{0,4}(yes|no|true|false)(?:[.,:;!\n—]|\*\*| [-–—(]|$)", re.IGNORECASE)
# The stop in "St. Louis" or "J. K. Rowling" ends no sentence.
_FULL_STOP = re.compile(r"(?<=[a-z\d]{3})[.!]\s|(?<=\*\*)[.!]\s|(?<=[.!]\*\*)\s|\n")
_REJECTED = re.compile(r"(?:,| \(| ?[—–]) ?not ")
_HEDGE = re.compile(r"\b(?:not|never|but|or|although|though|however)\b|n['’]t\b", re.IGNORECASE)
_RESTATEMENT = re.compile(r"(.{1,200}?) (?:is|was|are|were) (.{1,100})")
_WRAPPING = " \"'`*_“”‘«»"


def plain_text(text: str) -> str:
    """The text without its case, spacing, quotation marks, emphasis and final punctuation."""
    text = unicodedata.normalize("NFKC", _LATEX_TEXT.sub(r"\1", text)).replace("’", "'")
    text = " ".join(text.casefold().split())
    return text.lstrip(_WRAPPING).rstrip(_WRAPPING + ".,;:!?。、") or text


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold().replace("'s", "").replace("’s", "")))


def _opening_claim(text: str) -> str | None:
    """The first sentence, without a closing ", not Lyon". None if it is hedged or retracted."""
    sentence = _FULL_STOP.split(text, maxsplit=1)[0]
    sentence = _REJECTED.split(sentence, maxsplit=1)[0]
    return None if _HEDGE.search(sentence) or RETRACTION.search(text) else sentence


def _what_it_adds(sentence: str, prompt: str) -> str | None:
    """The answer in a sentence: its bold phrase, or what it has besides the question's words."""
    asked = _words(prompt) | {"the", "it", "that", "answer"}
    bold = [phrase for phrase in BOLD.findall(sentence) if not phrase.endswith(":")]
    if len(bold) > 1:
        bold = [phrase for phrase in bold if not _words(phrase) <= asked]
    if len(bold) == 1:
        return plain_text(bold[0])
    if sides := _RESTATEMENT.fullmatch(plain_text(sentence)):
        for repeated, added in (sides.groups(), sides.groups()[::-1]):
            if _words(repeated) <= asked:
                return plain_text(added)
    return None


def find_whole_statement(reply: Reply) -> str | None:
    """All that the reply announces, or else all of its text, less any repeat of the question."""
    reply = own_answer(reply)
    if announced := statements(reply):
        return plain_text(announced[0]) or None
    text = reply.text.strip()
    text = plain_text(text.partition("\n")[0] if reply.continues else text)
    if (sides := _RESTATEMENT.fullmatch(text)) and (
        _words(sides[1]) <= _words(reply.prompt) | {"the", "it", "that"}
    ):
        return plain_text(sides[2])
    return text or None


def find_text(reply: Reply) -> str | None:
    """A short answer, without the sentence around it or the remarks after it."""
    reply = own_answer(reply)
    announced = statements(reply)
    text = announced[0] if announced else reply.text.strip()
    if claim := _opening_claim(text):
        # An announcement takes in the stars that open a bold answer, and leaves those that end it.
        if announced and (bold := BOLD.match(f"**{claim}")):
            return plain_text(bold[1])
        if added := _what_it_adds(claim, reply.prompt):
            return added
        if announced:
            return plain_text(claim)
    return find_whole_statement(reply)


def find_yes_or_no(reply: Reply) -> str | None:
    reply = own_answer(reply)
    for text in (*statements(reply), reply.text.strip()):
        if word := _YES_OR_NO.match(text):
            return word[1].lower()
    bold = {plain_text(phrase) for phrase in BOLD.findall(reply.text)} & set(YES_OR_NO)
    is_denied = re.search(r"(?:not|n't) \*\*", reply.text)
    return bold.pop() if len(bold) == 1 and not is_denied else None


def final_answer(key: str) -> str:
    """The answer at the end of a worked solution, as GSM8K and MATH write their keys."""
    if marked := _BOXED.findall(key) or re.findall(r"(?:^|\s)#### ?(.{1,100})$", key.strip()):
        return str(marked[-1]).strip()
    return key.strip()
