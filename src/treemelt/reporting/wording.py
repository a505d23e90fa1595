"""Numbers, lists and curves put into plain words."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from treemelt.stats.intervals import Z

Show = Callable[[float], str]
_CLEAR = 2.8  # standard errors, as a page tests some forty curves
_STEADY = 0.15  # of a curve's whole change, within which it has not yet moved

GOALS = {
    "human": "text like a person's",
    "diverse": "the most variety that stays well formed",
    "stable": "replies that agree with each other",
    "turn": "voting over many samples",
    "accuracy": "right answers",
}


def goal_words(goal: str) -> str:
    return GOALS.get(goal, f"the best {goal}")


def rounded(value: float) -> str:
    """As a sentence would quote it: 0.042, 0.42, 4.2, 42 and 42,100."""
    if abs(value) >= 10:
        return f"{float(f'{round(value):.3g}'):,.0f}".replace("-", "−")
    return f"{round(value, 9) + 0:.2g}".replace("-", "−")  # below that it is rounding error


def percent(share: float) -> str:
    points = 100 * share
    coarse = abs(points) >= 10 and not 99.5 <= points < 100
    return f"{round(points, 0 if coarse else 1) + 0:g}%".replace("-", "−")


def degrees(temperature: float) -> str:
    return f"{temperature:.1g}" if 0 < temperature < 0.01 else f"{round(temperature, 2):g}"


def ranged(found: Any, show: Show = rounded, key: str = "value") -> str:
    """A value and, where it has one, its interval."""
    if pd.isna(found["low"]) or pd.isna(found["high"]) or show(found["low"]) == show(found["high"]):
        return show(found[key])
    return f"{show(found[key])} ({show(found['low'])} to {show(found['high'])})"


def count(number: float, noun: str) -> str:
    return f"{int(number):,} {noun}{'s' * int(number != 1)}"


def listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def compared(values: list[tuple[float, str]]) -> str:
    """Each value's words after "is", or of many, only the lowest and the highest."""
    if len(values) <= 3:
        return listed(words for _, words in values)
    return f"between {min(values)[1]} and {max(values)[1]}"


def sentence(clause: str) -> str:
    return clause[:1].upper() + clause[1:].rstrip(".") + "."


def excerpt(text: str, most: int, from_end: bool = False) -> str:
    """At most about `most` characters, cut between words."""
    if len(text) <= most:
        return text
    if from_end:
        return "…" + text[-most:].split(" ", 1)[-1]
    return text[:most].rsplit(" ", 1)[0] + "…"


class Trend(NamedTuple):
    direction: int  # 1 or -1 where the intervals show a rise or a fall, and otherwise 0
    words: str  # to follow the curve's name


def _above(higher: pd.DataFrame, lower: pd.DataFrame) -> bool:
    """Whether one stretch of a curve clearly lies above another, on average."""
    margins = higher["value"] - higher["low"], lower["high"] - lower["value"]  # on the facing sides
    variances = [((margin / Z) ** 2).mean(skipna=False) / len(margin) for margin in margins]
    return bool(higher["value"].mean() - lower["value"].mean() > _CLEAR * sum(variances) ** 0.5)


def trend(rows: Any, show: Show = rounded, log: bool = False) -> Trend:
    """What a curve does from end to end. It claims only what its intervals support."""
    table = pd.DataFrame(rows).reindex(columns=["temperature", "value", "low", "high"])
    table = table.astype(float).dropna(subset=["temperature", "value"]).reset_index(drop=True)
    if table.empty:
        return Trend(0, "has no value here")
    first, last, value = table.iloc[0], table.iloc[-1], table["value"]
    if len(table) == 1:
        return Trend(0, f"is {ranged(first, show)} at T = {first['temperature']:g}")
    lowest, highest = show(value.min()), show(value.max())
    if lowest == highest:
        return Trend(0, f"is {lowest} at every temperature")

    def at(row: Any) -> str:
        return f"{show(row['value'])} at T = {row['temperature']:g}"

    level = value.map(math.log) if log else value
    change, quarter = level.iloc[-1] - level.iloc[0], max(len(table) // 4, 1)
    cold, hot = table[:quarter], table[-quarter:]
    extent, direction = level.max() - level.min(), 1 if change > 0 else -1
    if abs(change) < 0.6 * extent:
        side = int(len(table) > 8)  # a turn must show in the points beside it too
        for word, place, sign in (("highest", value.idxmax(), 1), ("lowest", value.idxmin(), -1)):
            turn = table.loc[int(place) - side : int(place) + side]
            if all(_above(*(turn, end)[::sign]) for end in (cold, hot)):
                where = f"T = {table['temperature'][place]:g}, where it is {show(value[place])}"
                return Trend(0, f"is {word} at {where}")
    stretches = ((hot, cold), (hot[-1:], cold), (hot[-1:], cold[:1]))
    if abs(change) < extent / 3 or not any(_above(*pair[::direction]) for pair in stretches):
        return Trend(0, f"lies between {lowest} and {highest}, with no clear trend")
    verb = "rises" if change > 0 else "falls"
    steady, settled = (
        table.loc[way.index[((way - way.iloc[0]).abs() <= _STEADY * abs(change)).cummin()]]
        for way in (level, level[::-1])
    )
    most = max(0.45 * len(table), 3)
    if len(steady) >= most:
        near, until = show(steady["value"].median()), steady["temperature"].iloc[-1]
        return Trend(direction, f"stays near {near} up to T = {until:g}, then {verb} to {at(last)}")
    if len(settled) >= most:
        course = f"from {at(first)} to {at(settled.iloc[-1])}"
        return Trend(direction, f"{verb} {course}, and changes little after")
    return Trend(direction, f"{verb} from {at(first)} to {at(last)}")


def claimed(found: Trend, what: str, up: str, down: str) -> str:
    """A finding that opens with `up` or `down` where the curve clearly rises or falls."""
    claim = {1: up, -1: down}.get(found.direction)
    return sentence(f"{claim}: {what} {found.words}" if claim else f"{what} {found.words}")
