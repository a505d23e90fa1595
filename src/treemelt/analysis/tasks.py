"""Marking replies on the user's own task."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from treemelt.core.errors import InputError
from treemelt.stats.features import Inconclusive

_VOTES = 400  # random subsets behind each estimate of a majority


@dataclass(frozen=True)
class Task:
    """How a reply is marked. By default it must equal the `answer`, but for outer spaces."""

    extract: str | None = None  # the answer is this pattern's first group, in its last match
    valid_json: bool = False
    schema: Mapping[str, Any] | None = None
    check: Callable[[str, str | None], object] | None = None  # (reply, answer) -> whether right

    @cached_property
    def _pattern(self) -> re.Pattern[str] | None:
        try:
            return re.compile(self.extract) if self.extract else None
        except re.error as error:
            raise InputError(f"--extract is not a regular expression: {error}. Mend it.") from None

    @cached_property
    def _validator(self) -> Any:
        import jsonschema
        import referencing

        kind = jsonschema.validators.validator_for(self.schema or {})
        try:
            kind.check_schema(self.schema or {})
        except jsonschema.SchemaError as error:
            raise InputError(f"That is not a JSON Schema: {error.message}. Mend it.") from None
        return kind(self.schema or {}, registry=referencing.Registry())  # which fetches no $ref

    def reply(self, text: str) -> str | None:
        """The part of the text that is marked, or None if it cannot be read."""
        if not self._pattern:
            return text.strip()
        matches = list(self._pattern.finditer(text))
        found = matches[-1][min(self._pattern.groups, 1)] if matches else None
        return found and found.strip()

    def _right(self, reply: str, answer: str | None) -> bool:
        if self.valid_json or self.schema is not None:
            validator = self._validator
            try:
                if not validator.is_valid(json.loads(reply, parse_constant=int)):  # NaN is not JSON
                    return False
            except (ValueError, RecursionError):
                return False
            if not self.check:
                return True
        return bool(self.check(reply, answer)) if self.check else reply == (answer or "").strip()

    def mark(self, texts: pd.DataFrame) -> pd.DataFrame:
        """Each text's `reply` and whether it is `right`: NaN where its prompt has no answer."""
        by_answer = not (self.valid_json or self.schema is not None or self.check)
        answers = texts.reindex(columns=["answer"])["answer"]
        if by_answer and answers.isna().all():
            raise Inconclusive(
                "The prompts have no `answer` column. Add one, or mark replies with --valid-json, "
                "--schema or --check. With no way to mark them, --goal turn uses entropy alone."
            )
        rows, errors = [], []
        for text, status, answer in zip(texts["text"], texts["status"], answers, strict=True):
            reply = self.reply(text) if status == "ok" else None
            answer = None if pd.isna(answer) else answer
            try:
                right = reply is not None and self._right(reply, answer)
            except InputError:
                raise
            except Exception as error:  # a reply that the user's function cannot read is wrong
                right, reply = False, None
                errors.append(error)
            rows.append((reply, np.nan if by_answer and answer is None else float(right)))
        if errors and len(errors) == (texts["status"] == "ok").sum():
            raise InputError(
                f"The check fails on every reply: {errors[0]!r}. Mend it."
            ) from errors[0]
        return pd.DataFrame(rows, texts.index, ["reply", "right"])


def scores_at(kind: str, k: int, texts: pd.DataFrame, marked: pd.DataFrame) -> np.ndarray:
    """Per-text values of "pass" or "majority" at k; NaN where a prompt has under k texts."""
    scores, replies = marked["right"].to_numpy(copy=True), pd.factorize(marked["reply"])[0]
    cells = texts.groupby([texts["prompt"].fillna(""), "temperature"]).indices
    for (_, temperature), rows in cells.items():
        right = scores[rows]
        if temperature == 0 and len(set(replies[rows])) == 1:
            continue  # k greedy replies are one reply k times
        if len(rows) < k or np.isnan(right).any():
            scores[rows] = np.nan
        elif kind == "pass":
            scores[rows] = pass_at(right, k)
        else:
            scores[rows] = majority_at(replies[rows], right, k)
    return np.asarray(scores)


def _pseudo_values(given_text: np.ndarray, k: int) -> np.ndarray:
    """Per-text values with the mean and standard error of a statistic of k texts (Hoeffding)."""
    return np.asarray(given_text.mean() + k * (given_text - given_text.mean()))


def pass_at(right: np.ndarray, k: int) -> np.ndarray:
    """Per-text values whose mean is the unbiased pass@k of one prompt (Chen et al. 2021)."""
    n, c = len(right), int(right.sum())
    others_fail = hypergeom.pmf(0, n - 1, c, k - 1) if c < n and k > 1 else 1.0
    return _pseudo_values(np.where(right == 1, 1, 1 - others_fail), k)


def majority_at(replies: np.ndarray, right: np.ndarray, k: int) -> np.ndarray:
    """Per-text values whose mean is the chance that the commonest of k replies is right.

    `replies` are codes, with -1 for an unreadable reply, which has no vote. Ties are split evenly.
    """
    n, rng = len(replies), np.random.default_rng(0)
    # Every text is in equally many subsets: the windows of a few random circles.
    circles = rng.permuted(np.tile(np.arange(n), (-(-_VOTES // n), 1)), axis=1)
    subsets = circles[:, (np.arange(n)[:, None] + np.arange(k)) % n].reshape(-1, k)
    chosen = replies[subsets]
    votes = ((chosen[:, :, None] == chosen[:, None, :]).sum(2)) * (chosen >= 0)
    leading = votes == votes.max(1, keepdims=True)
    outcome = (right[subsets] * leading).sum(1) / leading.sum(1)
    return _pseudo_values(
        np.bincount(subsets.ravel(), np.repeat(outcome, k)) / (len(circles) * k), k
    )
