"""Carries out a search: plans a round, records it, samples it, and measures what came.

A round is recorded before it is sampled, and planned from stored texts alone. So a search that
was killed samples what is missing, and goes on exactly as it would have.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from treemelt.analysis.across_samplers import along_conditions
from treemelt.analysis.languages import having_references
from treemelt.analysis.measured_run import References, Slice
from treemelt.analysis.tuning import outcome
from treemelt.analysis.tuning.objective import Objective
from treemelt.analysis.tuning.outcome import Outcome
from treemelt.analysis.tuning.search import ROUNDS, WIDTH, Beliefs, Search
from treemelt.analysis.tuning.space import candidates
from treemelt.backends.backend import Backend
from treemelt.backends.selection import make_backend
from treemelt.core.errors import InputError, ModelError
from treemelt.core.keys import digest
from treemelt.core.plain import plain, restore
from treemelt.core.progress import notice
from treemelt.core.sampler import Sampler
from treemelt.core.settings import Execution, Settings
from treemelt.core.stacks import Stack, stack_named
from treemelt.core.sweep import Condition, Prompt, Request, Sweep
from treemelt.grading.grader import Grader
from treemelt.measures.catalogue import BUILT_IN
from treemelt.pipeline import sampling
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.grades import with_grades
from treemelt.pipeline.measuring import Measurer
from treemelt.pipeline.references import references
from treemelt.pipeline.samples import sample_frame, settled_shards
from treemelt.stats.features import Inconclusive
from treemelt.store.directory import RunDirectory

DEFAULT_TEXTS, DEFAULT_OBSERVATIONS = 640, 160  # the default budget affords the more of the two
FEWEST_OBSERVATIONS = 16
CHECK_SHARE = 0.25  # of the budget, which is kept for fresh samples
HOLD_OUT_FROM = 24  # prompts: with so many, a third are kept for the check alone


@dataclass(frozen=True)
class Round:
    conditions: list[int]  # indices into the candidates
    prompts: list[int]
    first_replicate: int
    samples: int
    overhead: int = 0  # the ceiling on the tokens of a server's preflight
    checks_for: int | None = None  # in a check, the budget whose winner is its first condition

    @property
    def texts(self) -> int:
        return len(self.conditions) * len(self.prompts) * self.samples


def _accepted(backend: Backend, conditions: Sequence[Condition], prompt: Prompt) -> list[Condition]:
    """Without the temperatures and samplers that a server refuses."""
    kept = []
    for condition in conditions:
        try:
            backend.check([Request(prompt, condition, 0, 0)])
        except InputError:
            continue
        kept.append(condition)
    return kept


class Tuner:
    def __init__(
        self,
        run: RunDirectory,
        sweep: Sweep,
        settings: Settings,
        execution: Execution,
        objective: Objective,
        grader: Grader,
    ) -> None:
        """Of `sweep`, only the prompts and the seed count. Nothing is sampled or written yet."""
        self._run, self._prompts, self._seed = run, sweep.prompts, sweep.seed
        self._objective, self._grader = objective, grader
        sampling.plan(run, sweep, settings, execution)  # refuses a folder of other settings
        backend = make_backend(settings, execution)
        backend.check([Request(prompt, Condition(1.0), 0, 0) for prompt in sweep.prompts])
        model = backend.describe()
        self._stack: Stack = stack_named(settings.stack or model["stack"])
        self._limit = int(model["max_tokens"])
        self._settings = replace(settings, max_tokens=self._limit, stack=self._stack.name)
        self._execution = replace(execution, token_budget=None)
        self._budget = self._checked_budget(execution.token_budget)

        usable = [name for name in self._stack.settings if name in model.get("accepts", [name])]
        defaults = [self._stack.default, Condition(1.0, Sampler(as_served=True))]
        baseline = _accepted(backend, defaults, sweep.prompts[0])[0]
        others = _accepted(backend, candidates(self._stack, usable), sweep.prompts[0])
        self._conditions = list(dict.fromkeys([baseline, *others]))  # the baseline is number 0
        self._search = Search(self._conditions, self._stack, objective)

        order = np.random.default_rng(self._seed).permutation(len(self._prompts)).tolist()
        held_out = len(order) // 3 if len(order) >= HOLD_OUT_FROM else 0
        self._search_prompts, self._check_prompts = order[held_out:], order[:held_out] or order
        texts = [prompt.text for prompt in self._prompts]
        self._key = digest(plain([objective.goal, self._conditions]), texts, grader.key())
        stored = run.manifest_so_far().get("tuning", {}).get(self._key, [])
        self._rounds: list[Round] = restore(list[Round], stored)

    def _checked_budget(self, asked: int | None) -> int:
        block = self._objective.block_size
        if asked is None:
            return max(DEFAULT_TEXTS, DEFAULT_OBSERVATIONS * block) * self._limit
        if asked < (least := FEWEST_OBSERVATIONS * block * self._limit):
            raise InputError(
                f"A budget of {asked:,} tokens is too small to compare anything, as one text may "
                f"take {self._limit:,}. Use --token-budget {least} or more, or lower --max-tokens."
            )
        return int(asked)

    def tune(self) -> Outcome:
        notice(
            f"Searching {len(self._conditions)} conditions for {self._stack.name}, within "
            f"{self._budget:,} new tokens."
        )
        for planned in self._rounds:
            self._sample(planned)
        if not self._rounds or self._rounds[-1].checks_for != self._budget:
            self._explore()
            self._check_the_choice()
        return self._outcome()

    def _explore(self) -> None:
        """Rounds since the last check share what the budget leaves, so a larger one goes on."""
        checks = [n for n, planned in enumerate(self._rounds) if planned.checks_for]
        done = len(self._rounds) - (checks[-1] + 1 if checks else 0)
        for rounds_left in range(ROUNDS - done, 0, -1):
            left = int(self._budget * (1 - CHECK_SHARE)) - self._spent()
            affordable = left // (self._limit * self._objective.block_size)
            if affordable < 2:
                return
            if self._rounds:
                rng = np.random.default_rng([self._seed, len(self._rounds)])
                chosen = self._search.promising(self._beliefs(), min(WIDTH, affordable), rng)
            else:
                chosen = self._search.opening(min(2 * WIDTH, affordable // 2))
            blocks = max(round(affordable / rounds_left / len(chosen)), 1)
            self._add(chosen, self._search_prompts, min(blocks, affordable // len(chosen)))

    def _check_the_choice(self) -> None:
        pair = list(dict.fromkeys([self._search.choice(self._beliefs()), 0]))
        spent = self._spent()
        left = min(self._budget - spent, int(2 * CHECK_SHARE * self._budget))
        if (blocks := left // (self._limit * self._objective.block_size * len(pair))) < 1:
            raise InputError(
                f"This search has already taken {spent:,} tokens, which leaves none to check its "
                "answer. Raise --token-budget, or use another --out."
            )
        self._add(pair, self._check_prompts, blocks, checks_for=self._budget)

    def _add(
        self, conditions: list[int], pool: list[int], blocks: int, checks_for: int | None = None
    ) -> None:
        """Record and sample a round of at most so many blocks, on the next prompts in turn."""
        size = self._objective.block_size
        start = 0 if checks_for else sum(len(planned.prompts) for planned in self._rounds)
        prompts = [pool[(start + n) % len(pool)] for n in range(min(blocks, len(pool)))]
        # Replicates that the run has never used have new random numbers.
        first = -(-self._replicates_used() // size) * size
        planned = Round(conditions, prompts, first, blocks // len(prompts) * size, 0, checks_for)
        cost = sampling.plan(self._run, self._sweep(planned), self._settings, self._execution)
        planned = replace(planned, overhead=cost["token_ceiling"] - planned.texts * self._limit)
        if self._spent() + cost["token_ceiling"] > self._budget:
            raise InputError(
                f"Checking that the server applies temperature may take {planned.overhead:,} "
                "tokens, which the budget does not leave. Raise it, or add --skip-preflight."
            )
        self._rounds.append(planned)
        searches = self._run.manifest_so_far().get("tuning", {})
        self._run.update(tuning=searches | {self._key: plain(self._rounds)})
        what = "Checking the choice" if checks_for else f"Round {len(self._rounds)}"
        notice(f"{what}: {planned.texts:,} texts under {len(conditions)} conditions.")
        self._sample(planned)

    def _sweep(self, planned: Round) -> Sweep:
        prompts = tuple(self._prompts[index] for index in planned.prompts)
        conditions = (self._conditions[index] for index in planned.conditions)
        sweep = Sweep.under(prompts, conditions, planned.samples, self._seed)
        return replace(sweep, first_replicate=planned.first_replicate)

    def _sample(self, planned: Round) -> None:
        sampling.sample_missing(self._run, self._sweep(planned), self._settings, self._execution)
        if (warning := self._run.manifest.get("preflight")) and not self._execution.skip_preflight:
            raise ModelError(f"{warning} There is then nothing to tune: see `treemelt check`.")

    def _stored(self) -> pd.DataFrame:
        shards = settled_shards(self._run) if self._run.exists() else []
        if not shards:
            return pd.DataFrame({"id": [], "replicate": [], "tokens": []})
        return sample_frame(self._run, shards, light=True)

    def _replicates_used(self) -> int:
        return int(np.nan_to_num(self._stored()["replicate"].max(), nan=-1)) + 1

    def _numbers(self, rounds: Sequence[Round]) -> dict[str, int]:
        """The condition of each text of these rounds, by its id."""
        number = {condition: index for index, condition in enumerate(self._conditions)}
        requests = (request for planned in rounds for request in self._sweep(planned).requests())
        return {request.id: number[request.condition] for request in requests}

    def _spent(self) -> int:
        """A server may bill for reasoning that it does not show, so its texts count in full."""
        texts = self._stored()
        tokens = texts.loc[texts["id"].isin(self._numbers(self._rounds)), "tokens"]
        return int(tokens.fillna(self._limit).sum()) + sum(one.overhead for one in self._rounds)

    def _measured(self) -> tuple[Slice, pd.DataFrame]:
        """The texts of every round, and their values."""
        config, goal = MeasuringConfig.of(self._run, self._execution.device), self._objective.goal
        measurer = Measurer(self._run, config)
        measured = measurer.measure([BUILT_IN[name] for name in self._objective.measures])
        if goal.on_task or goal.name == "stable":
            measured = with_grades(measured, measurer, self._grader)
        numbers = measured.texts["id"].map(self._numbers(self._rounds)).dropna()
        part = along_conditions(measured, numbers)
        try:
            return part, self._objective.values(part, self._references(part))
        except Inconclusive as why:
            raise InputError(str(why)) from None

    def _references(self, part: Slice) -> References:
        if self._objective.goal.name != "human":
            return {}
        return references(self._run, MeasuringConfig.of(self._run, self._execution.device), part)

    def _beliefs(self) -> Beliefs:
        part, values = self._measured()
        if values[["score", "guard"]].isna().all().any():
            errors = part.texts.reindex(columns=["grade_error"])["grade_error"].dropna()
            raise InputError(
                f"The grader failed on every reply. {errors.iloc[0]}"
                if len(errors)
                else f"No text can be judged for the goal {self._objective.goal.name}: they are "
                "too short, or in a language that is not known. Choose another goal."
            )
        return self._search.beliefs(values)

    def _outcome(self) -> Outcome:
        part, values = self._measured()
        last, objective = self._rounds[-1], self._objective
        is_fresh = part.texts["id"].isin(self._numbers([last]))
        fresh, chosen = part.where(is_fresh), last.conditions[0]
        searched = self._search.beliefs(values[~is_fresh])
        examples, baseline_examples = outcome.examples(fresh, chosen, baseline=0)
        return Outcome(
            objective.goal,
            self._stack.name,
            *outcome.check(fresh, values[is_fresh], objective, chosen, baseline=0),
            level=float(objective.level(searched.guard.mean.max())),
            new_prompts=len(self._prompts) >= HOLD_OUT_FROM,
            examples=examples,
            baseline_examples=baseline_examples,
            tried=values.loc[~is_fresh, "condition"].nunique(),
            candidates=len(self._conditions),
            tokens=self._spent(),
            coverage=having_references(part, self._references(part))[1],
        )
