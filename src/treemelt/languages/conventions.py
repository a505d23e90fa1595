"""How a language writes numbers and dates, from the CLDR data that ICU holds."""

from datetime import datetime
from functools import cache

from icu4py.messageformat import MessageFormat


@cache
def has_decimal_comma(language: str) -> bool:
    return "," in MessageFormat("{half,number}", language).format({"half": 0.5})


@cache
def calendar_names(language: str) -> tuple[str, ...]:
    """The seven days of the week, and the twelve months."""
    day, month = (MessageFormat(f"{{at,date,{form}}}", language) for form in ("EEEE", "LLLL"))
    return (
        *(day.format({"at": datetime(2024, 1, number, 12)}) for number in range(1, 8)),
        *(month.format({"at": datetime(2024, number, 15)}) for number in range(1, 13)),
    )
