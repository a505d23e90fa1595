"""Sampling a model across temperatures."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from treemelt.api.measuring import Places, configure_measuring
from treemelt.api.reports import report
from treemelt.api.run import Measures, Run, as_measures
from treemelt.backends.selection import make_backend
from treemelt.core.default_prompts import OPENINGS, QUESTIONS, SAMPLES_PER_DEFAULT_PROMPT
from treemelt.core.errors import InputError, ModelError
from treemelt.core.grid import DEFAULT_GRID, Grid, parse_grid
from treemelt.core.options import belonging_to, declarations
from treemelt.core.plain import plain
from treemelt.core.progress import notice
from treemelt.core.sampler import Sampler, sampler_grid
from treemelt.core.settings import (
    DEFAULT_SAMPLES,
    OPENAI_URL,
    REMOTE,
    Execution,
    Settings,
    SweepOptions,
)
from treemelt.core.sweep import Prompt, Sweep
from treemelt.models import hub
from treemelt.parsing.choosing import ParserNames
from treemelt.pipeline import check as checking
from treemelt.pipeline import divergence as diverging
from treemelt.pipeline import sampling
from treemelt.pipeline.refining import measured, refinements
from treemelt.pipeline.spreading import measuring_meanwhile
from treemelt.readers.prompts import PromptLike, as_prompts
from treemelt.store.directory import RunDirectory

Prompts = str | Path | Iterable[PromptLike]


class Job(NamedTuple):
    run: RunDirectory
    sweep: Sweep
    settings: Settings
    execution: Execution


def configure(
    model: hub.ModelLike, tokenizer: Any = None, **options: Any
) -> tuple[Settings, Execution]:
    """The options of every verb that samples, other than those of the sweep and its samplers."""
    if unknown := set(options) - set(declarations(Settings, Execution)):
        raise InputError(
            f"There is no option {min(unknown)!r}. See `treemelt run --help` for their names."
        )
    name = hub.canonical_name(model, tokenizer)
    if name.startswith(REMOTE):
        url = options.get("base_url") or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        options["base_url"] = url.rstrip("/")
    settings = Settings(name, **belonging_to(Settings, options))
    return settings, Execution(**belonging_to(Execution, options))


def split_samplers(options: Mapping[str, Any]) -> tuple[tuple[Sampler, ...], dict[str, Any]]:
    """Every combination of the sampler options, and the other options."""
    kind, grids = options.get("sampler", "pure"), belonging_to(Sampler, options)
    if kind not in ("pure", "as-served"):
        raise InputError(f"Unknown sampler {kind!r}. Choose pure or as-served.")
    others = {name: value for name, value in options.items() if name not in (*grids, "sampler")}
    return sampler_grid(grids, as_served=kind == "as-served"), others


def split_sampler(options: Mapping[str, Any]) -> tuple[Sampler, dict[str, Any]]:
    """As `split_samplers`, for a verb that works under one sampler."""
    samplers, others = split_samplers(options)
    if len(samplers) > 1:
        raise InputError("This takes one sampler, not a grid. Give each setting a single value.")
    return samplers[0], others


def _prompts(asked: SweepOptions, settings: Settings) -> tuple[Prompt, ...]:
    if asked.prompts is None:
        chat = False
        # A model that cannot be found is refused on loading, after the cheaper checks of options.
        with suppress(ModelError):
            chat = not settings.raw and (settings.remote or hub.has_chat_template(settings.model))
        return as_prompts(QUESTIONS if chat else OPENINGS)
    columns = {"prompt": asked.prompt_column, "answer": asked.answer_column}
    named = {role: name for role, name in columns.items() if name}
    return as_prompts(asked.prompts, asked.encoding, named)


def make_job(
    model: hub.ModelLike,
    prompts: Prompts | None = None,
    temperatures: Grid = DEFAULT_GRID,
    samples: int | None = None,
    **options: Any,
) -> Job:
    """The sampling options of `treemelt run`, checked. Nothing is loaded or written."""
    samplers, options = split_samplers(options)
    own = belonging_to(SweepOptions, options)
    asked = SweepOptions(prompts, temperatures, samples, **own)
    settings, execution = configure(model, **{n: v for n, v in options.items() if n not in own})
    if samples is None:
        samples = SAMPLES_PER_DEFAULT_PROMPT if prompts is None else DEFAULT_SAMPLES
    grid = parse_grid(temperatures)
    wanted = Sweep(_prompts(asked, settings), grid, samples, asked.seed, samplers)
    last_part = sampling.source_name(settings.model).rpartition("/")[2]
    name = re.sub(r"[^\w.-]+", "-", last_part).strip(".")
    run = RunDirectory(asked.out or Path("runs") / (name or "run"))
    return Job(run, wanted, settings, execution)


def plan(model: hub.ModelLike, *arguments: Any, **options: Any) -> dict[str, int]:
    """The requests and the ceiling on new tokens that `sample` would take. Nothing is sent."""
    return sampling.plan(*make_job(model, *arguments, **options))


def sample(model: hub.ModelLike, *arguments: Any, **options: Any) -> Run:
    """Store the texts of a sweep, and stop. It takes the sampling options of `sweep`."""
    job = make_job(model, *arguments, **options)
    with job.run.locked():
        _sample(job, bool(options.get("refine")))
    return Run(job.run)


def _sample(job: Job, refine: bool, meanwhile: Callable[[], None] | None = None) -> None:
    spent, budget = sampling.sample_missing(*job, meanwhile), job.execution.token_budget
    for further in refinements(job.sweep, lambda: measured(job.run)) if refine else ():
        next_round = job._replace(sweep=further)
        if budget and spent + sampling.plan(*next_round)["token_ceiling"] > budget:
            return notice("Refining stops here, as its next round would pass --token-budget.")
        spent += sampling.sample_missing(*next_round, meanwhile)


def sweep(
    model: hub.ModelLike,
    prompts: Prompts | None = None,
    temperatures: Grid = DEFAULT_GRID,
    samples: int | None = None,
    *,
    scorer: str | Path | None = None,
    human: Places | None = None,
    sentiment: str | None = None,
    embeddings: str | None = None,
    parser: ParserNames = None,
    shapes: str | Path | None = None,
    measures: Measures = (),
    **options: Any,
) -> Run:
    """Sample, parse, measure and write report.html, as `treemelt run` does.

    `prompts` are strings, conversations, dicts with `prompt`, `answer` and `group`, or a `Path` to
    a file. Every other option of the command is a keyword: `max_tokens`, `seed`, `out`, ...
    `--for` is `stack`. Each sampler setting takes a number or a grid, as in `min_p=[0, 0.05]`.
    """
    store_options = configure_measuring(
        scorer, human, sentiment, embeddings, shapes, options.get("encoding"), parser=parser
    )
    measures = as_measures(measures)
    job = make_job(model, prompts, temperatures, samples, **options)
    # Waiting for a server leaves this machine idle, where a local model takes all its cores.
    overlap = measuring_meanwhile(job.run) if job.settings.remote else nullcontext()
    with job.run.locked(), overlap as meanwhile:
        _sample(job, bool(options.get("refine")), meanwhile)
    store_options(job.run)
    run = Run(job.run, measures, options.get("device", "auto"))
    report(run, scheduler=job.execution.scheduler)
    return run


def check(model: hub.ModelLike, **options: Any) -> dict[str, Any]:
    """Whether temperature acts on the model as it is served, and under `pure` as a sweep asks."""
    results = []
    for kind in ("as-served", "pure"):
        sampler, others = split_sampler(options | {"sampler": kind})
        results.append(asdict(checking.check(*configure(model, **others), sampler)))
    served, pure = results
    return dict(plain(served | {"pure": pure}))


def divergence(
    model: hub.ModelLike,
    prompt: str,
    other: str,
    temperatures: Grid = DEFAULT_GRID,
    samples: int = 16,
    *,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """How fast texts part when two prompts differ slightly and the random numbers are the same."""
    pair = as_prompts([prompt, other])
    if len(pair) < 2:
        raise InputError("The two prompts are the same. Change one of them slightly.")
    sampler, options = split_sampler(options)
    backend = make_backend(*configure(model, **options))
    wanted = Sweep(pair, parse_grid(temperatures), samples, seed, (sampler,))
    return diverging.divergence(backend, wanted)
