"""What a report knows about one source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from treemelt.analysis.evidence import Finding
from treemelt.measures.measure import Measure


@dataclass
class Subject:
    name: str
    curves: pd.DataFrame
    measures: Mapping[str, Measure]
    run: Finding  # the findings of its whole run
    findings: Finding
    gallery: list[dict[str, Any]]
    asked: Finding | None = None  # the recommendation for a goal that the user named

    @property
    def short_name(self) -> str:
        return self.name.split("/", 1)[-1] or self.name

    @property
    def swept(self) -> bool:
        return len(self.findings["temperatures"]) > 1

    @property
    def varied(self) -> bool:
        """Whether its texts differ enough to give their wording an interval."""
        own = self.curves[self.curves["measure"].isin(("repetition", "word_variety"))]
        return bool((own["low"] < own["high"]).any())

    @property
    def answer(self) -> Finding:
        return self.asked or dict(self.findings["recommendations"]["human"])

    @property
    def recommended(self) -> float | None:
        return self.answer["temperature"]  # type: ignore[no-any-return]
