"""Searching a stack's sampler settings for a goal."""

from pathlib import Path
from typing import Any

from treemelt.analysis.goals import Goal
from treemelt.analysis.tuning.objective import Objective
from treemelt.analysis.tuning.outcome import Outcome
from treemelt.api.measuring import Places, configure_measuring
from treemelt.api.run import GRADING_OPTIONS
from treemelt.api.sweeping import Prompts, make_job
from treemelt.core.errors import InputError
from treemelt.core.plain import to_json
from treemelt.core.progress import notice
from treemelt.core.settings import TUNING_OPTIONS
from treemelt.grading.grader import Grader
from treemelt.models import hub
from treemelt.parsing.choosing import ParserNames
from treemelt.pipeline.grades import remember_grader
from treemelt.pipeline.stored_search import OUTCOME_FILE
from treemelt.pipeline.tuning import Tuner
from treemelt.reporting.tuning import tuning_document
from treemelt.store.directory import RunDirectory

SERVER_SCORER = "openai-community/gpt2"  # judges coherence where a server gives no probabilities


def tune(model: hub.ModelLike, prompts: Prompts | None = None, **options: Any) -> dict[str, Any]:
    """The best `settings` found for a goal, as the stack takes them.

    `value`, `low` and `high` are from fresh samples, and `baseline` has the same for the stack's
    defaults. The options of `treemelt tune` are keywords: `goal`, `stack`, `token_budget`, `out`,
    ... The same call resumes a search, and a larger budget extends it.
    """
    return tuning_document(search(model, prompts, **options))


def search(
    model: hub.ModelLike,
    prompts: Prompts | None = None,
    *,
    goal: str | None = None,
    at_least: float | None = None,
    grader: str | None = None,
    scorer: str | Path | None = None,
    human: Places | None = None,
    parser: ParserNames = None,
    **options: Any,
) -> Outcome:
    """What `tune` finds, as a record."""
    grading = {name: value for name in GRADING_OPTIONS if (value := options.pop(name, None))}
    if unknown := set(options) - {*TUNING_OPTIONS, "tokenizer"}:
        raise InputError(f"There is no option {min(unknown)!r}. See `treemelt tune --help`.")
    run, sweep, settings, execution = make_job(model, prompts, [1.0], 1, **options)
    if not options.get("out"):
        run = RunDirectory(run.path.with_name(f"{run.path.name}-tuned"))

    columns = dict.fromkeys(name for prompt in sweep.prompts for name in prompt.columns)
    on_task = bool(grader or grading or at_least or "answer" in columns)
    objective = Objective(Goal(goal or ("accuracy" if on_task else "human"), at_least))
    marking = Grader(name=grader or "auto", **grading)
    if objective.goal.on_task and (why_not := marking.why_not(["prompt", "text", *columns])):
        raise InputError(why_not)

    has_scorer = scorer or run.manifest_so_far().get("instruments", {}).get("scorer")
    if settings.remote and objective.needs_coherence and not has_scorer:
        notice(f"Coherence is judged by {SERVER_SCORER}. --scorer names another local model.")
        scorer = SERVER_SCORER
    store_options = configure_measuring(
        scorer, human, encoding=options.get("encoding"), parser=parser
    )
    with run.locked():
        tuner = Tuner(run, sweep, settings, execution, objective, marking)
        if scorer or parser or human is not None:
            run.update()  # makes the run, which must exist to hold them
            store_options(run)
        found = tuner.tune()
        if grader or grading:
            remember_grader(run, marking)
        run.keep(OUTCOME_FILE, to_json(tuning_document(found), indent=1).encode())
    notice(f"The texts and tuning.json are in {run.path}.")
    return found
