"""Grading replies on the user's own task."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from importlib.metadata import PackageNotFoundError, version
from math import isnan, nan
from typing import Any, Self

import pandas as pd

from treemelt.core.errors import InputError, StoreError
from treemelt.core.keys import digest
from treemelt.grading import checks, contained, marking
from treemelt.grading.extraction import Reply
from treemelt.grading.mark import MISSING, NO_ANSWER, Mark
from treemelt.grading.rows import cells, given_grades, replies_of, text_cells, without_reasoning

NAMES = ("auto", "exact", "number", "math", "choice", "json", "python")
VERSION = 3  # Raise this when a rule changes, so that stored grades are made again.
DEFAULT_SECONDS, LONGEST_SECONDS = 10.0, 3600.0
_TEST_COLUMNS = {"test", "test_list"}
_FROM_PYTHON = "a function given from Python"


@dataclass(frozen=True)
class Remembered:
    """Marks a grader that was read from a run, whose code nobody has asked to have run."""

    key: str | None  # the key that it had when the run stored it


@dataclass(frozen=True)
class Grader:
    """How replies are marked. docs/grading.md gives the rules."""

    name: str = "auto"
    extract: str | None = None  # the answer is this pattern's first group, in its last match
    valid_json: bool = False
    schema: Mapping[str, Any] | None = None
    check: Callable[..., object] | str | None = None  # a function, or "FILE.py:NAME"
    graded_column: str | None = None  # a column of grades that were made elsewhere
    time_limit: float = DEFAULT_SECONDS  # seconds for one reply
    remembered: Remembered | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"There is no grader {self.name!r}. Choose from {', '.join(NAMES)}.")
        ways = {
            "--grader": self.name != "auto",
            "--check": self.check is not None,
            "--graded-column": self.graded_column is not None,
        }
        if len(named := [way for way, given in ways.items() if given]) > 1:
            raise InputError(f"{' and '.join(named)} each say how to mark a reply. Give one.")
        if not isinstance(self.graded_column, str | None):
            raise InputError(f"--graded-column is {self.graded_column!r:.60}. Give a name.")
        if self.graded_column is not None and self._needs_json:
            raise InputError("--graded-column takes grades as they are. Drop the test for JSON.")
        if not (
            isinstance(self.time_limit, int | float) and 0 < self.time_limit <= LONGEST_SECONDS
        ):
            raise InputError(
                f"--time-limit is {self.time_limit!r}. Give up to {LONGEST_SECONDS:g} seconds."
            )
        if self.extract:
            contained.Pattern(self.extract)
        if self.schema is not None:
            if not isinstance(self.schema, Mapping):
                raise InputError(f"The schema is {self.schema!r:.60}. Give a dictionary.")
            contained.Schema(dict(self.schema))
        if isinstance(self.check, str):
            if not self.remembered:
                checks.locate(self.check)
        elif callable(self.check):
            checks.LoadedCheck(self.check)
        elif self.check is not None:
            raise InputError(f"The check is {self.check!r:.60}. Give a function, or FILE.py:NAME.")

    @property
    def runs_code(self) -> bool:
        """Whether grading executes the user's code or the model's."""
        return self.check is not None or self.name == "python"

    @property
    def _needs_json(self) -> bool:
        return bool(self.valid_json) or self.schema is not None

    @property
    def _needs_answers(self) -> bool:
        if self.name == "auto":
            return self.check is None and self.graded_column is None and not self._needs_json
        return self.name != "python"

    def why_not(self, columns: Iterable[str]) -> str | None:
        """What a table with these columns lacks, and the next step. None if it can be graded."""
        columns = list(columns)
        has_tests = bool(_TEST_COLUMNS.intersection(columns))
        if self.graded_column is not None and self.graded_column not in columns:
            return (
                f"There is no column {self.graded_column!r} to take grades from. "
                f"Choose from {', '.join(map(str, columns[:40]))}."
            )
        if self.name == "python" and not has_tests:
            return "The prompts have no `test` column. Add one, with Python that asserts."
        if not self._needs_answers or "answer" in columns:
            return None
        if has_tests:
            return (
                "The prompts have tests, and no `answer` column. To run each reply against its "
                "tests in a sandbox, give --grader python."
            )
        return (
            "The prompts have no `answer` column. Add one, or mark replies with --valid-json, "
            "--schema, --check or --graded-column."
        )

    def applies_to(self, columns: Iterable[str]) -> bool:
        return self.why_not(columns) is None

    def key(self) -> str | None:
        """A digest of all that grades depend on besides the rows, or None if that is unknown."""
        if self.remembered:
            return self.remembered.key
        settings = self.to_json(with_key=False)
        if self.check is not None:
            if not isinstance(self.check, str):
                return None
            if not (sources := checks.source_digests(self.check)):
                return None
            settings["check"] = [sources, self.check.rpartition(":")[2]]
        try:
            library = version("math-verify") if self.name == "math" else None
        except PackageNotFoundError:
            return None
        return digest(VERSION, settings, library)

    def to_json(self, with_key: bool = True) -> dict[str, Any]:
        """What a run stores to remember its grader."""
        stored = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "remembered"}
        stored["time_limit"] = float(self.time_limit)
        if self.schema is not None:
            stored["schema"] = json.loads(json.dumps(dict(self.schema)))
        if callable(self.check):
            stored["check"] = _FROM_PYTHON
        if with_key:
            stored["key"] = self.key()
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """The grader that a run remembers. Runs are shared, so this one will not run code.

        If it `runs_code`, then `grade` refuses and `key` still finds the grades that were stored.
        """
        try:
            settings = dict(stored)
            key = settings.pop("key", None)
            if key is not None and not (isinstance(key, str) and key.isalnum()):
                raise ValueError(f"its key is {key!r:.40}")
            runs_code = settings.get("check") is not None or settings.get("name") == "python"
            return cls(**settings, remembered=Remembered(key) if runs_code else None)
        except (TypeError, ValueError) as error:
            raise StoreError(
                f"The grader that this run remembers cannot be read ({error}). Name a grader."
            ) from None

    def grade(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each row's `extracted` answer, `correct` (1, 0 or NaN) and `error`, on the same index.

        An outage, a row with no key and a failure of the grader are NaN. A reply that was refused
        or holds no answer is 0, with nothing extracted.
        """
        if self.remembered:
            option = "--grader python" if self.check is None else f"--check ({self.check!r:.200})"
            raise InputError(
                f"This run was graded with {option}, which runs code. Give it again to run it."
            )
        if "text" not in table:
            raise InputError("The table has no `text` column. Put the replies in one.")
        replies = replies_of(table)
        if self.check is None:  # A check is given the reply exactly as it is written.
            replies = list(map(without_reasoning, replies))
        # A row's mark is None until a step settles it.
        marks = list(map(_mark_of_status, cells(table, "status"), cells(table, "text")))

        def unsettled() -> list[int]:
            return [row for row, mark in enumerate(marks) if mark is None]

        if self.extract:
            rows = unsettled()
            parts = marking.extract_parts(self.extract, [replies[row] for row in rows])
            for row, part in zip(rows, parts, strict=True):
                if isinstance(part, Mark):
                    marks[row] = part
                else:
                    is_code = self.name == "python" or "\n" in part.strip()
                    replies[row] = Reply(part if is_code else part.strip(), replies[row].prompt)
        if self._needs_json:
            rows = unsettled()
            as_json = marking.as_json(self.schema, [replies[row] for row in rows], self.time_limit)
            is_all_that_counts = self.name == "auto" and self.check is None
            for row, mark in zip(rows, as_json, strict=True):
                if is_all_that_counts or mark.correct != 1:
                    marks[row] = mark
        if rows := unsettled():
            marked = self._mark([replies[row] for row in rows], table.iloc[rows])
            for row, mark in zip(rows, marked, strict=True):
                marks[row] = mark
        return self._as_table([mark or MISSING for mark in marks], replies, table)

    def _mark(self, replies: Sequence[Reply], table: pd.DataFrame) -> list[Mark]:
        if self.check is not None:
            return marking.by_check(self.check, replies, table, self.time_limit)
        if self.name == "python":
            return marking.by_tests(replies, table, self.time_limit)
        if self.name == "math":
            return marking.by_algebra(replies, table, self.time_limit)
        return marking.by_key(self.name, replies, table)

    def _as_table(
        self, marks: list[Mark], replies: Sequence[Reply], table: pd.DataFrame
    ) -> pd.DataFrame:
        extracted, correct = [m.extracted for m in marks], [m.correct for m in marks]
        errors = [mark.error for mark in marks]
        if self.graded_column is not None:
            grades = given_grades(table, self.graded_column)
            for row, status in enumerate(cells(table, "status")):
                correct[row] = nan if status == "outage" else grades[row]
                if correct[row] == 1 and extracted[row] is None:  # A right reply has a vote.
                    extracted[row] = replies[row].text.strip()
                if not isnan(correct[row]):
                    errors[row] = None
        elif self._needs_answers or self.name == "python":
            # Without a key even a refusal is missing, or such a prompt could only ever score 0.
            keys = text_cells(table, "answer") if self._needs_answers else marking.tests_of(table)
            correct = [grade if key else nan for grade, key in zip(correct, keys, strict=True)]
        return pd.DataFrame(
            {
                "extracted": pd.Series(_storable(extracted), dtype=object),
                "correct": pd.Series(correct, dtype=float),
                "error": pd.Series(_storable(errors), dtype=object),
            }
        ).set_axis(table.index)


def _mark_of_status(status: str | None, text: object) -> Mark | None:
    """The mark of a request that failed, or None for a reply that is there to be read."""
    if status in ("refused", "filtered", "invalid"):
        return NO_ANSWER
    return MISSING if status == "outage" or text is None else None


def _storable(texts: list[str | None]) -> list[str | None]:
    """JSON can spell half a character, which no Parquet file can hold."""
    return [text and text.encode(errors="replace").decode() for text in texts]
