"""Tables for spreadsheets."""

import pandas as pd

from treemelt.core.text import printable, spreadsheet_cell


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which no text can act as a formula or as a terminal code."""

    def inert(value: object) -> object:
        return spreadsheet_cell(printable(value)) if isinstance(value, str) else value

    return str(table.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n"))
