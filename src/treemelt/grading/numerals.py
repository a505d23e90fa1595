"""Reading numbers as people and models write them, each with all that changes its value."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Context, Decimal
from typing import NamedTuple

from treemelt.languages.conventions import has_decimal_comma
from treemelt.languages.identification import language_probabilities, likely_language

NUMBER_WORDS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
).split()
_POWERS_OF_TEN = {
    "hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12,
    "k": 3, "m": 6, "b": 9, "bn": 9,  # after a currency sign only, since 5m is five metres
}  # fmt: skip
_NUMERAL = re.compile(
    r"""(?=[-$€£¥₹.\d√π] | \b(?:ln|log|sin|cos|tan|[xy]/) )
    (?P<minus> (?<![\w)%]) - )?  (?P<currency> [$€£¥₹] )?
    (?: (?P<formula>  # these hold digits, and are no plain number
            (?<![A-Za-z\d_.^]) (?: \d{1,20} (?:\.\d{1,20})? \ ? [×*]? \ ? )? [√π]
                (?: [\d√π/] | \.\d | [({] [^(){}\n]{1,40} [)}] ){0,20}
          | \b (?: (?:ln|log|sin|cos|tan) (?:_\{?\d{1,2}\}?)? \ ? | [xy]/ )
                (?: \d{1,20} (?:\.\d{1,20})? | [({] \d{1,20} [)}] )
          | (?<![A-Za-z\d_.^]) \d{1,20}
            (?: /[({]?[√π] [\d(){}]{0,20} | (?: :(?!00\b)\d{1,4} ){1,3}
              | (?<!\b10) \^ -? \w{1,9} | [xyi] \b (?!\ ?\w) ) )
      | (?<![A-Za-z\d_^]) (?<!\^-) (?<!_\{)
        (?: 10 \^ (?P<power> -?\d{1,3} ) (?!\d)
          | (?P<whole> \d{1,9} \ (?:and\ )? (?= [1-9]\d?/[1-9]\d? (?!\d) ) )?
            (?P<digits> (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ ) (?:\.\d+)? | (?<![\w.]) \.\d+ )
            (?: :00\b )?
            (?: (?: [eE] | \ ?[×x*]\ ?10\^ ) (?P<exponent> [-+]?\d{1,3} ) (?!\d) )?
            (?: / (?P<denominator> [1-9]\d{0,17} ) (?!\d|[.,]\d) )?
            (?P<scale> \$?\ (?i:hundred|thousand|million|billion|trillion) \b
                     | (?(currency) (?:[kKMB]|bn) \b | (?!) ) )? ) )""",
    re.VERBOSE,
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SYMBOLS = {"times": "×", "cdot": "×", "div": "÷", "approx": "≈", "sqrt": "√", "pi": "π"}
_ARGUMENT = r"\{((?:[^{}]|\{[^{}]{0,40}\}){1,80})\}"
# Each pattern, and what replaces it, in order.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"−|(?<![\w%] )(?<![\w%])–(?=\d)", "-"),
        (r"\\([$%])", r"\1"),
        (r"(?<=\d)(?:\{,\}|,?\\[,!]|[\u2009\u202f\xa0])(?=\d{3})", ","),
        (r"\\(?:text|math)(?:bf|rm|it)?\{([^{}]{0,80})\}", r"\1"),
        (r"\\[,;! ]|[\u2009\u202f\xa0]", " "),
        (r"\\left|\\right(?![a-z])", ""),
        (r"\^\{?\\circ\}?", "°"),
        (r"\^[{(](-?\d{1,3})[})]", r"^\1"),
        (r"\\[dt]?frac(\d)(\d)", r"\\frac{\1}{\2}"),
        (r"(?<=\d)(?=\\[dt]?frac)", " "),
        (rf"\\[dt]?frac{_ARGUMENT}{_ARGUMENT}", r"\1/\2"),
    )
]
_SYMBOL = re.compile(r"\\(times|cdot|div|approx|sqrt|pi)(?![a-z])|\b(sqrt(?=\()|pi\b)")
_TYPESET = re.compile(r"[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+|[¼½¾⅐-⅞]")
_SEPARATED = re.compile(r"\d(?:,|\{,\}|[. \u2009\u202f\xa0]\d\d)\d")
_GROUPED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:[. \u2009\u202f\xa0]\d{3})+(?!\.?\d)")
# Models bring English forms into any language, so 25,000, 1,234,567 and 1,234.5 stay as they are.
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d+)(?:,|\{,\})(?!000\b)(\d+)(?![.,]?\d)")
# Twelve digits hide the rounding of binary floats, as in 0.30000000000000004.
_ROUNDED = Context(prec=12)
_LONGEST_NUMBER = 1000  # characters


class Numeral(NamedTuple):
    value: str | None  # one spelling for all equal numbers; a formula is left as it is written
    start: int
    end: int
    is_formula: bool


def _untypeset(found: re.Match[str]) -> str:
    if (exponent := found[0].translate(_SUPERSCRIPTS)) != found[0]:
        return f"^{exponent}"
    return " " + unicodedata.normalize("NFKC", found[0]).replace("⁄", "/")


def with_decimal_points(text: str, prompt: str) -> str:
    """Where the language writes 1.234,5 or 1 234,5, the text with 1234.5 in their place."""
    if not _SEPARATED.search(text):
        return text
    language = likely_language(language_probabilities(f"{prompt[-500:]} {text}"))
    if not (language and has_decimal_comma(language)):
        return text
    text = _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    return _DECIMAL_COMMA.sub(r"\1.\2", text)


def plain_digits(text: str) -> str:
    """The text with LaTeX's and typography's ways to write a number turned into plain ones."""
    if text.isascii() and not any(sign in text for sign in ("\\", "{", "^", "sqrt", "pi")):
        return text
    text = _TYPESET.sub(_untypeset, _SYMBOL.sub(lambda name: _SYMBOLS[name[1] or name[2]], text))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return re.sub(r"(?<=\d)  +", " ", text)


def _value(number: re.Match[str], prompt: str) -> str | None:
    if len(number[0]) > _LONGEST_NUMBER:
        return None
    sign = "-" if number["minus"] else ""
    if number["formula"]:
        return sign + re.sub(r"[ ×*(){}]", "", number["formula"])
    power = int(number["power"] or number["exponent"] or 0)
    scale = (number["scale"] or "").strip("$ ").lower()
    # Asked for a figure "in millions", a reply of "1.5 million" means 1.5.
    if scale and not re.search(rf"\b(?:in {scale}s|how many {scale}s?)\b", prompt, re.IGNORECASE):
        power += _POWERS_OF_TEN[scale]
    value = Decimal(f"{(number['digits'] or '1').replace(',', '')}e{power}")
    if number["denominator"]:
        denominator = int(number["denominator"])
        if number["whole"]:
            value += Decimal(number["whole"].split()[0]).scaleb(power) * denominator
        value = _ROUNDED.divide(value, denominator)
    digits = str(int(value)) if value == int(value) else f"{_ROUNDED.normalize(value):f}"
    return sign + digits if value else digits


def numerals(text: str, prompt: str = "") -> Iterator[Numeral]:
    """Each number in a text that has been through `plain_digits`."""
    for number in _NUMERAL.finditer(text):
        yield Numeral(_value(number, prompt), *number.span(), bool(number["formula"]))


def has_numeral(text: str) -> bool:
    return bool(_NUMERAL.search(text))


def sole_number(text: str) -> str | None:
    """The number, if the text is one and nothing more, but for a currency or percent sign."""
    number = _NUMERAL.fullmatch(plain_digits(text).strip().rstrip(".%$"))
    return _value(number, "") if number and not number["formula"] else None
