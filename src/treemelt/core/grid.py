"""Grids of temperatures."""

import math
from collections.abc import Iterable

from treemelt.core.errors import InputError

DEFAULT_GRID = "0:2:0.1"
MAX_TEMPERATURES = 2001
MAX_TEMPERATURE = 1e6
_FORMS = "Write START:STOP:STEP, as in 0:2:0.1, or a list, as in 0,0.7,1."


def check_temperature(value: object) -> float:
    """The temperature to six decimals, so that the 0.3 of a range is the 0.3 of a list."""
    try:
        temperature = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InputError(f"The temperature {value!r} is not a number. {_FORMS}") from None
    if not 0 <= temperature <= MAX_TEMPERATURE:
        raise InputError(
            f"The temperature {value} is out of range. "
            f"Use a number from 0 to {MAX_TEMPERATURE:,.0f}."
        )
    return abs(round(temperature, 6))


def _range(text: str) -> list[float]:
    if text.count(":") != 2:
        raise InputError(f"The temperature range {text!r} needs three numbers. {_FORMS}")
    start, stop, step = map(check_temperature, text.split(":"))
    if step == 0 or stop < start:
        cause = "has a step of 0" if step == 0 else "stops below its start"
        raise InputError(f"The temperature range {text!r} {cause}. {_FORMS}")
    steps = min(math.floor((stop - start) / step + 1e-6), MAX_TEMPERATURES)
    return [start + index * step for index in range(steps + 1)]


def parse_grid(grid: str | float | Iterable[float]) -> tuple[float, ...]:
    """Distinct temperatures in rising order. `START:STOP:STEP` includes STOP."""
    values: Iterable[object]
    if isinstance(grid, str):
        values = (v for part in grid.split(",") for v in (_range(part) if ":" in part else [part]))
    else:
        values = grid if isinstance(grid, Iterable) else [grid]
    temperatures: set[float] = set()
    for value in values:
        temperatures.add(check_temperature(value))
        if len(temperatures) > MAX_TEMPERATURES:
            raise InputError(
                f"The grid has more than {MAX_TEMPERATURES:,} temperatures. Use a larger step."
            )
    if not temperatures:
        raise InputError(f"The grid has no temperature. {_FORMS}")
    return tuple(sorted(temperatures))
