"""Finding the option that a reply picks, as a letter from A to J."""

import re

from treemelt.grading.extraction import RETRACTION, Reply, own_answer, statements

_SOLE_LETTER = re.compile(r"[\s*(\[\"'$]*(?:\\text\w{0,2}\{\(?)?([A-Ja-j])[\s*)\]}\"'$.:。]*")
_STATED_LETTER = re.compile(
    r"""[*(\["'$]{0,4} (?:\\text\w{0,2}\{\(?)? (?:(?i:option|choice|letter)\ [*(]{0,3})?
    (?: ([B-HJ]) (?![\w'’+#-]) | ([A-J]) (?=です|입니다)
      # A and I are words too, so they count only where no ordinary sentence follows.
      | ([AI]) (?![\w'’-]) (?!\ (?!because\b|since\b|as\b)\w)
      | ([a-j]) (?=\)) )
    (?P<another> [)*]{0,3},?\ (?:or|and)\ [(*]{0,3}[A-J]\b )?""",
    re.VERBOSE,
)
_NOT_REJECTED = r"(?! [.)*]{0,4}\ (?:is\ (?:not|wrong|incorrect|tempting)|isn't) )"
_NAMED_LETTER = re.compile(
    r"""(?: ^\**(?=[A-J][.)](?:\s|\*|$) | [B-J]:\  | [A-J]$)
          | \((?=[A-J]\))
          | \*\*(?=[A-J](?:[.):]|\*\*))
          | \b(?<!eliminates\ )(?<!out\ )(?i:option|choice)\ (?=[A-J]\b)
          | \b(?:is|be|with|choose|pick|say|think|s)\ (?=[A-J](?:[.,!:]|$)) )
    ([A-J])"""
    + _NOT_REJECTED,
    re.VERBOSE | re.MULTILINE,
)
_CALLED_CORRECT = re.compile(
    r"\b([A-J])[)*]{0,3} is (?:the )?\*{0,2}(?:correct|right|best|answer)\b(?![ -]angle)"
)
_TICKED = re.compile(
    r"^\W{0,6}([A-J])[.):][^\n]{0,200}(?:✅|✓|✔|[-–—(:] ?\*{0,2}[Cc]orrect\W{0,4}$)", re.MULTILINE
)
_BOLD_LETTER = re.compile(
    r"\*\* (?:(?i:option|choice)\ )? \(? ([A-J]) (?=[.):]|\*\*)" + _NOT_REJECTED, re.VERBOSE
)
_OPENS_A_LINE = re.compile(r"^(\*{0,2}\(?)([A-J])([.)])", re.MULTILINE)
_REJECTION = re.compile(r"\b(?:[Ww]rong|[Ii]ncorrect|tempting|rule out|eliminate)\b|❌")


def sole_letter(text: str) -> str | None:
    """The letter from A to J, if the text is one and nothing more, but for brackets."""
    letter = _SOLE_LETTER.fullmatch(text)
    return letter[1].upper() if letter else None


def _opening_choice(text: str) -> str | None:
    """The option that the first line puts in bold or opens with, unless it starts a list."""
    first_line, _, rest = text.partition("\n")
    first_sentence = re.split(r"(?<=[a-z*]{2})[.!] ", first_line, maxsplit=1)[0]
    if _REJECTION.search(first_sentence) or RETRACTION.search(text):
        return None
    if opening := _OPENS_A_LINE.match(first_line):
        style = opening[1], opening[3]
        starts_list = any((line[1], line[3]) == style for line in _OPENS_A_LINE.finditer(rest))
        return (
            None if starts_list or _NAMED_LETTER.search(first_line, opening.end()) else opening[2]
        )
    bold = set(_BOLD_LETTER.findall(text))
    return bold.pop() if len(bold) == 1 and _BOLD_LETTER.search(first_sentence) else None


def find_choice(reply: Reply) -> str | None:
    reply = own_answer(reply)
    for statement in statements(reply):
        if letter := sole_letter(statement):
            return letter
        if stated := _STATED_LETTER.match(statement):
            return None if stated["another"] else "".join(stated.groups("")).upper()
    text = reply.text.strip()
    if letter := sole_letter(text.partition("\n")[0]):
        return letter
    # A reply that names several options, and singles out none, has not chosen.
    for pattern in (_CALLED_CORRECT, _TICKED, _NAMED_LETTER):
        letters = set(pattern.findall(text))
        if len(letters) == 1:
            return str(letters.pop())
        if letters:
            break
    return _opening_choice(text)
