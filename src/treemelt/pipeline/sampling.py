"""Samples what a sweep asks for and a run does not yet have."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from treemelt.backends.backend import Backend
from treemelt.backends.selection import make_backend
from treemelt.core.errors import InputError, ModelError
from treemelt.core.keys import digest
from treemelt.core.plain import plain
from treemelt.core.progress import notice, progress
from treemelt.core.replies import empty_reply_notes
from treemelt.core.sample import Finish, Sample
from treemelt.core.sampler import PURE, Sampler
from treemelt.core.settings import REMOTE, Execution, Settings
from treemelt.core.stacks import stack_named
from treemelt.core.sweep import Request, Sweep
from treemelt.models import hub
from treemelt.pipeline import preflight
from treemelt.store import format_1
from treemelt.store.directory import RunDirectory
from treemelt.store.journal import Journal, stored_ids
from treemelt.store.manifest import (
    Manifest,
    StoredSampler,
    StoredSweep,
    format_1_sampler,
    stored_samplers,
    stored_stack,
)
from treemelt.store.prompt_columns import remember_columns
from treemelt.store.tables import sample_row

# What must match for texts to share a run: settings as they were asked for, and as they were found.
_ASKED = ("model", "system", "raw", "no_thinking", "base_url", "extra_body")
_FOUND_ON_LOADING = ("revision", "dtype", "template", "server")


def source_name(model: str) -> str:
    """A folder goes by its last part, so that a shared report shows no one's paths."""
    return Path(model).name if Path(model).is_absolute() else model.removeprefix(REMOTE)


def _manifest(run: RunDirectory) -> Manifest:
    return cast(Manifest, run.manifest_so_far())


def _asked_settings(settings: Settings, seed: int) -> dict[str, Any]:
    return dict(plain({name: getattr(settings, name) for name in _ASKED} | {"seed": int(seed)}))


def _require_same(run: RunDirectory, stored: Mapping[str, Any], asked: Mapping[str, Any]) -> None:
    for name, value in asked.items():
        if stored.get(name) != value:
            raise InputError(
                f"{run.path} was sampled with {name} = {stored.get(name)!r:.200}, and this asks "
                f"for {value!r:.200}. Texts from the two cannot be mixed: use the same {name}, "
                "or another --out."
            )


def _require_compatible(run: RunDirectory, sweep: Sweep, settings: Settings) -> None:
    """Refuse, without loading the model, a sweep that cannot go into this run."""
    manifest = _manifest(run)
    if settings.stack or not settings.remote:
        for sampler in sweep.samplers:
            stack_named(settings.stack).check(sampler)
    if "settings" not in manifest:
        if source_name(settings.model) in manifest.get("ingested", ()):
            raise InputError(
                f"{run.path} has ingested texts under this model's name. Use another --out."
            )
        return
    asked = _asked_settings(settings, sweep.seed)
    expected = {
        "max_tokens": settings.token_limit(manifest["model"]["chat"]),
        "dtype": settings.dtype,
        "server": settings.server,
    }
    if Path(settings.model).is_absolute() and Path(settings.model).exists():
        # A model on disk is known by its files: it may have moved, or been retrained in place.
        expected["revision"] = hub.revision(settings.model)
        if expected["revision"] == manifest["model"].get("revision"):
            del asked["model"]
    _require_same(run, {"no_thinking": False, **manifest["settings"]}, asked)
    _require_same(run, manifest["model"], {name: at for name, at in expected.items() if at})
    if settings.stack:
        _require_same_stack(run, sweep, settings.stack)


def _require_same_stack(run: RunDirectory, sweep: Sweep, stack: str) -> None:
    """Pure temperature is the same on every stack, so only other samplers can conflict."""
    manifest = _manifest(run)
    if _stack_is_fixed(manifest) and not all(sampler.is_pure for sampler in sweep.samplers):
        _require_same(run, {"stack": stored_stack(manifest)}, {"stack": stack})


def _stack_is_fixed(manifest: Manifest) -> bool:
    return bool(set(stored_samplers(manifest)) - {PURE})


def _with_stored_choices(run: RunDirectory, settings: Settings) -> Settings:
    """A run keeps its first day, its provider and, unless another is asked for, its stack."""
    manifest = _manifest(run)
    day = date.fromisoformat(manifest["first_day"]) if "first_day" in manifest else date.today()
    stored: Mapping[str, Any] = manifest.get("settings", {})
    model, stack = manifest.get("model", {}), settings.stack or stored.get("stack")
    # Format 1 knew fewer servers, and its texts must not mix with those of another sampler.
    if model.get("server") == "unknown" and format_1_sampler(manifest):
        settings = replace(settings, server=settings.server or "unknown")
    return replace(settings, day=day, stack=stack, provider=model.get("provider"))


def _possible_ids(request: Request, first_sampler: Sampler | None) -> list[str]:
    """The ids that a request's text may be stored under, given the run's sampler in format 1."""
    if request.sampler != first_sampler:
        return [request.id]
    cell = request.seed, request.prompt.text, request.temperature, request.replicate
    return [request.id, format_1.sample_id(*cell)]


def _missing(run: RunDirectory, sweep: Sweep) -> Iterator[Request]:
    stored = stored_ids(run) | Journal(run).finished_ids() if run.exists() else set()
    first_sampler = format_1_sampler(_manifest(run))
    for request in sweep.requests():
        if not stored or stored.isdisjoint(_possible_ids(request, first_sampler)):
            yield request


def _needs_preflight(
    run: RunDirectory, sweep: Sweep, texts: int, settings: Settings, execution: Execution
) -> bool:
    manifest = _manifest(run)
    warned = bool(manifest.get("preflight"))
    passed = "preflight" in manifest and not warned
    if not settings.remote or execution.skip_preflight or passed:
        return False
    return preflight.needed(sweep, texts, warned)


def _cost(texts: int, settings: Settings, with_preflight: bool) -> dict[str, int]:
    """For a model that is not loaded yet, the ceiling assumes the longer limit of a chat model."""
    requests, ceiling = texts, texts * settings.token_limit(chat=not settings.raw)
    if with_preflight:
        requests += preflight.REQUESTS
        ceiling += preflight.token_ceiling(texts, settings)
    return {"requests": requests, "token_ceiling": ceiling}


def plan(
    run: RunDirectory, sweep: Sweep, settings: Settings, execution: Execution
) -> dict[str, int]:
    """What `sample_missing` would do, with nothing loaded, sent or written."""
    settings = _with_stored_choices(run, settings)
    _require_compatible(run, sweep, settings)
    missing = sum(1 for _ in _missing(run, sweep)) if run.exists() else len(sweep)
    cost = _cost(missing, settings, _needs_preflight(run, sweep, missing, settings, execution))
    return {"texts": len(sweep), "stored": len(sweep) - missing} | cost


def sample_missing(
    run: RunDirectory,
    sweep: Sweep,
    settings: Settings,
    execution: Execution,
    meanwhile: Callable[[], None] | None = None,
) -> int:
    """Sample what is missing, and give the ceiling on the new tokens that it took.

    `meanwhile` is called each time that a sample has been stored.
    """
    with run.locked():
        settings = _with_stored_choices(run, settings)
        _require_compatible(run, sweep, settings)
        if run.exists():
            run.sweep_up()
            Journal(run).recover()
        if stored := _manifest(run).get("settings"):
            run.update(settings={**stored, "model": settings.model})  # its folder may have moved
        requests = list(_missing(run, sweep))
        spent = _sample(run, sweep, requests, settings, execution, meanwhile) if requests else 0
        remember_columns(run, sweep.prompts)
        if settings.remote:
            _require_a_text(run)
    return spent


def _sample(
    run: RunDirectory,
    sweep: Sweep,
    requests: list[Request],
    settings: Settings,
    execution: Execution,
    meanwhile: Callable[[], None] | None,
) -> int:
    with_preflight = _needs_preflight(run, sweep, len(requests), settings, execution)
    cost = _cost(len(requests), settings, with_preflight)
    if execution.token_budget is not None and cost["token_ceiling"] > execution.token_budget:
        raise InputError(
            f"This could take {cost['token_ceiling']:,} new tokens, over the budget of "
            f"{execution.token_budget:,}. Raise --token-budget, or lower --samples or --max-tokens."
        )
    backend = make_backend(settings, execution)
    backend.check(requests)
    fields = _manifest_fields(run, sweep, settings, backend)
    if settings.remote:
        described = [fields["samplers"][str(sampler)]["description"] for sampler in sweep.samplers]
        samplers = described[0] if len(described) == 1 else f"one of {len(described)}"
        notice(
            f"Sending {cost['requests']:,} requests, for at most {cost['token_ceiling']:,} new "
            f"tokens. Sampler: {samplers}."
        )
    if provider := fields["model"].get("provider"):
        notice(f"Provider: {provider}.")
    if with_preflight:
        pinned = replace(settings, provider=provider)
        fields["preflight"] = preflight.run(pinned, execution, requests)
    run.update(**fields)
    remember_columns(run, sweep.prompts)  # what is measured meanwhile depends on their languages
    _store(run, backend, requests, settings.remote, meanwhile)
    return cost["token_ceiling"]


def _manifest_fields(
    run: RunDirectory, sweep: Sweep, settings: Settings, backend: Backend
) -> dict[str, Any]:
    """What the manifest must record of a sweep, once the backend is found to match the run."""
    manifest, samplers = _manifest(run), stored_samplers(_manifest(run))
    for sampler in sweep.samplers:
        model = backend.describe(sampler)
        samplers[str(sampler)] = StoredSampler(description=model["sampler"])
        if "sent" in model:
            samplers[str(sampler)]["sent"] = model["sent"]
    if "model" in manifest:
        _require_same(run, manifest["model"], {name: model.get(name) for name in _FOUND_ON_LOADING})
        _require_same_stack(run, sweep, stored_stack({"model": model}))
    stored_settings: dict[str, Any] = {
        **manifest.get("settings", {}),
        **_asked_settings(settings, sweep.seed),
    }
    if _stack_is_fixed(manifest):
        model = model | {"stack": stored_stack(manifest)}
    else:
        stored_settings["stack"] = settings.stack
    if len(samplers) > 1:
        model = {name: value for name, value in model.items() if name != "sent"}
        model["sampler"] = " | ".join(record["description"] for record in samplers.values())
    asked = StoredSweep(
        prompts=len(sweep.prompts),
        prompts_digest=digest([prompt.text for prompt in sweep.prompts]),
        temperatures=list(sweep.temperatures),
        samples=int(sweep.samples),
        samplers=[str(sampler) for sampler in sweep.samplers],
    )
    return {
        "source": manifest.get("source", source_name(settings.model)),
        "first_day": str(settings.day),
        "settings": stored_settings,
        "model": model,
        "samplers": samplers,
        "sweeps": [*(earlier for earlier in manifest.get("sweeps", ()) if earlier != asked), asked],
        "versions": {n: version(n) for n in ("treemelt", "torch", "transformers", "numpy")},
    }


def _store(
    run: RunDirectory,
    backend: Backend,
    requests: list[Request],
    paid: bool,
    meanwhile: Callable[[], None] | None,
) -> None:
    manifest = _manifest(run)
    first_sampler = format_1_sampler(manifest)
    run.forget_outages(name for r in requests for name in _possible_ids(r, first_sampler))
    journal, statuses = Journal(run), Counter[str]()
    failure: Sample | None = None
    empty: list[Finish | None] = []
    with progress("Sampling", len(requests), "texts") as advance:
        for sample in backend.sample(requests, advance):
            journal.append(sample_row(sample, manifest["source"]), paid)
            if meanwhile:
                meanwhile()
            statuses[sample.status] += 1
            if sample.status != "ok":
                failure = sample
            # A local base model may well end its text at once, which needs no mending.
            elif not sample.text.strip() and (paid or not sample.continues):
                empty.append(sample.finish)
    journal.recover()
    for note in empty_reply_notes(empty, len(requests)):
        notice(note)
    if failure is None:
        return
    failed = _failures(statuses)
    # A sweep whose every text is invalid, as very hot ones can be, is a finding and no error.
    if statuses["outage"] and not statuses["ok"]:
        raise ModelError(
            f"Every request failed ({failed}). The last: {failure.detail!s:.300}. The rows are "
            "stored; mend the cause, then run the same command again."
        )
    again = " Run the same command again to retry the outages." if statuses["outage"] else ""
    notice(f"Stored as failed rows: {failed}. The last: {failure.detail!s:.300}.{again}")


def _require_a_text(run: RunDirectory) -> None:
    """A run whose every request failed is no success, on the first attempt or on any later one."""
    source, statuses, detail = _manifest(run)["source"], Counter[str](), None
    for shard in run.shards():
        for row in run.read(shard).select(["source", "status", "detail"]).to_pylist():
            if row["source"] == source:
                if row["status"] == "ok":
                    return
                statuses[row["status"]] += 1
                detail = row["detail"]
    raise ModelError(
        f"Every request failed ({_failures(statuses)}). The last: {detail!s:.300}. Such failures "
        "are stored and not retried: mend the cause, then use another --out."
    )


def _failures(statuses: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in statuses.items() if name != "ok")
