"""Finding which of the numbers in a reply is its answer."""

import re

from treemelt.grading.extraction import BOLD, RETRACTION, Reply, own_answer, statements
from treemelt.grading.numerals import (
    NUMBER_WORDS,
    Numeral,
    has_numeral,
    numerals,
    plain_digits,
    with_decimal_points,
)

_SENTENCE_END = re.compile(r"[.!?]\*{0,2}(?:\s|$)|\n")
_UNITS = re.compile(r"[%*$]{0,3}(?: [^\W\d]{1,20}){0,2} ?")
_BEFORE_A_RESULT = re.compile(
    r"(?:\\[a-z]+|\W|[a-z] ?=|about|approximately|around|exactly|just|only)*+", re.IGNORECASE
)
_OPERATOR = re.compile(r"%? ?[-+*/x×÷] ?[$(]?[\d√π]")
# What follows the 5 in "5 pencils cost $10", where the 5 only names what was asked about.
_PREDICATE = re.compile(
    r"""(?: \ (?!because|since|as\b|which|that|if\b|when|and\b|with\b) [A-Za-z]{1,20} ){0,5}?
    (?: \ (?:costs?|is|are|makes?|takes?|weighs?|equals?|needs?|holds?) (?:\ about)? \ \*{0,2}
      | \ \*\* ) (?=[-$€£¥₹]{0,2}\d)""",
    re.VERBOSE,
)
_ALTERNATIVE = re.compile(r"[*$]{0,3},? or (?:maybe |possibly |perhaps )?[*$]{0,3}")
_DENIED = re.compile(r"(?:\bnot|n't|rather than|instead of) [*$]{0,3}\Z")
_PARENTHESIS = re.compile(r"(?<![\\√\w/])\([^()\n]{0,200}\)")
_HEADING = re.compile(r"(?:Step|Part|Case|Method) \d.*|\d+[.)] .*|.*:")
_SPELLED_OUT = re.compile(
    rf"(?:\*\*|\b(?:are|is|has|have) (?!one))({'|'.join(NUMBER_WORDS)})\b"
    r"(?!-| (?:hundred|thousand|million|billion|dozen|and a))",
    re.IGNORECASE,
)
# A paragraph that checks the result, a note, and a closing offer of more help.
_ASIDE = re.compile(
    r"""^[^\w\n]{0,6} (?:Let's\ |Let\ me\ |To\ |Quick\ |Sanity\ )? (?i:double.)?
        (?i:check|verify|verification) (?:\ \w{1,12}){0,3} \*{0,2} (?: [:,] | $ )
        \*{0,2} \n{0,2} (?: (?!\W{0,4}(?:So|Therefore|Thus)\b) .+ \n? )*
      | ^[^\w\n]{0,6} Note \*{0,2} : .*
      | (?:Let\ me\ know|Would\ you\ like|Feel\ free|If\ you(?:'d)?\ (?:like|want)) .*""",
    re.VERBOSE | re.MULTILINE,
)
_EXPLANATION = re.compile(
    r"(?:^[^\w\n]{0,6}(?:Explanation|Reasoning|Breakdown|Why)\b|Here['’]s (?:why|how|the \w+))"
    r"[^\n.]{0,40}(?:[:?]|$)",
    re.MULTILINE,
)
_CONCLUSION = re.compile(r"\b(?:So|Therefore|Thus|Hence|In total|Altogether)\b|=")


def _number_word(text: str) -> str | None:
    word = text.strip(" \n*.!").lower()
    return str(NUMBER_WORDS.index(word)) if word in NUMBER_WORDS else None


def _are_alternatives(text: str, first: Numeral, second: Numeral) -> bool:
    """Whether two numbers are offered as in "12 or 15". In "0.75 or 75%" they are one answer."""
    is_percentage = text.startswith("%", second.end)
    is_converted = is_percentage or "/" in text[first.start : first.end] or first.is_formula
    joined = _ALTERNATIVE.fullmatch(text, first.end, second.start)
    return bool(joined) and first.value != second.value and not is_converted


def _stated_number(statement: str, prompt: str) -> str | None:
    """The number that an announced answer opens with. "Answer:" may open the working instead."""
    numbers = list(numerals(statement, prompt))
    if not numbers:
        return _number_word(statement)
    first = numbers[0]
    if not _BEFORE_A_RESULT.fullmatch(statement, endpos=first.start):
        return None
    if _OPERATOR.match(statement, first.end):
        return None
    if len(numbers) > 1:
        if _are_alternatives(statement, first, numbers[1]):
            return f"{first.value} or {numbers[1].value}"
        if _PREDICATE.match(statement, first.end):
            is_working = _OPERATOR.match(statement, numbers[1].end)
            return None if is_working else numbers[1].value
    return first.value


def _bold_results(text: str) -> list[str]:
    bold = BOLD.findall(text)
    return [phrase for phrase in bold if has_numeral(phrase) and not _HEADING.fullmatch(phrase)]


def _result_in(sentence: str, prompt: str) -> str | None:
    """The number that a sentence arrives at."""
    outside = _PARENTHESIS.sub("", sentence)  # "2 hours (120 minutes)" answers in hours
    result = outside.rpartition("=")[2]
    for part in (" ".join(_bold_results(result)), result, sentence.rpartition("=")[2]):
        numbers = [
            number
            for number in numerals(part, prompt)
            if not _DENIED.search(part[max(0, number.start - 16) : number.start])
        ]
        if len(numbers) > 1 and _are_alternatives(part, *numbers[-2:]):
            return f"{numbers[-2].value} or {numbers[-1].value}"
        if len(numbers) > 1 and _ALTERNATIVE.fullmatch(part, numbers[-2].end, numbers[-1].start):
            # "3/4, or 75%" is one answer in two forms. The question may ask for the second.
            return numbers[-1 if "percent" in prompt.lower() else -2].value
        values = [number.value for number in numbers]
        if len(set(values)) > 1:
            # In "She earns $18 in 7 days", the number that the question did not give is meant.
            given = {number.value for number in numerals(plain_digits(prompt), prompt)}
            values = [value for value in values if value not in given] or values
        if values:
            return values[-1]
    return None


def _without_asides(text: str) -> str:
    """The reply without what a chat model adds once it has answered."""
    if RETRACTION.search(text):  # The check may have found a mistake.
        return text
    if explanation := _EXPLANATION.search(text):
        answer = text[: explanation.start()].strip()
        if "\n" not in answer and _bold_results(answer):
            return answer
    shorter = _ASIDE.sub("", text)
    return shorter if has_numeral(shorter) else text


def _concluding_number(text: str, prompt: str) -> str | None:
    """The result of a reply that announces none."""
    text = _without_asides(text)
    sentences = _SENTENCE_END.split(text)
    last = next((sentence for sentence in reversed(sentences) if has_numeral(sentence)), None)
    if last is None:
        words = {word.lower() for word in _SPELLED_OUT.findall(text)}
        return _number_word(words.pop() if len(words) == 1 else text)
    if len(bold := _bold_results(text)) == 1 and f"**{bold[0]}**" in sentences[0]:
        rest = text[len(sentences[0]) :]
        if not _CONCLUSION.search(rest) and not RETRACTION.search(rest):
            last = sentences[0]
    return _result_in(last, prompt)


def find_number(reply: Reply) -> str | None:
    written = plain_digits(with_decimal_points(reply.text, reply.prompt))
    reply = own_answer(reply._replace(text=written))
    for statement in statements(reply):
        if stated := _stated_number(statement, reply.prompt):
            return stated
    text = reply.text.strip()
    opening = next(numerals(text, reply.prompt), None)
    # "1." would open a list of steps.
    if opening and opening.start == 0 and not re.match(r"1[.)] \S", text):
        rest = _SENTENCE_END.split(text[opening.end :], maxsplit=1)[0]
        completes_prompt = reply.continues and reply.prompt.rstrip().endswith(("=", " is"))
        if _UNITS.fullmatch(rest) or (completes_prompt and not _OPERATOR.match(rest)):
            return opening.value
    if reply.cut_off and len({number.value for number in numerals(text)}) > 1:
        return None  # The last number of an unfinished calculation is no answer.
    return _concluding_number(text, reply.prompt)
