"""Figures to three digits, as the studies print them."""

from typing import Any

import pandas as pd


def number(value: Any) -> str:
    if value is None or pd.isna(value):
        return "unknown"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}".replace("-", "−")


def estimate(found: Any, key: str = "value") -> str:
    bounds = (
        ""
        if pd.isna(found["low"]) or found["low"] == found["high"]
        else f" ({number(found['low'])} to {number(found['high'])})"
    )
    return number(found[key]) + bounds
