"""Everything that is known about a run, computed only where it is not stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import pandas as pd

from treemelt.analysis import findings
from treemelt.analysis.across_samplers import Family, advise_across, families
from treemelt.analysis.advice import Advice, stated_condition
from treemelt.analysis.curves import COLUMNS, NUMBERS, curve_table
from treemelt.analysis.findings import Details, RunFindings, SliceFindings
from treemelt.analysis.goals import Goal
from treemelt.analysis.languages import fitting_references
from treemelt.analysis.measured_run import MeasuredRun, References, Slice, Subsample
from treemelt.analysis.physics.from_model import ModelPhysics
from treemelt.analysis.syntax.conventions import like_parsed
from treemelt.analysis.unavailable import Unavailable
from treemelt.core.errors import InputError, ModelError
from treemelt.core.keys import digest
from treemelt.core.plain import plain, restore
from treemelt.core.progress import notice
from treemelt.core.stacks import stack_named, why_not_portable
from treemelt.grading.grader import Grader
from treemelt.measures.catalogue import BUILT_IN
from treemelt.measures.measure import Measure
from treemelt.pipeline.configuration import MeasuringConfig
from treemelt.pipeline.grades import with_grades
from treemelt.pipeline.measuring import Measurer
from treemelt.pipeline.references import references
from treemelt.pipeline.rivals import rival
from treemelt.pipeline.sampling import source_name
from treemelt.pipeline.stored_search import stored_search
from treemelt.store.directory import RunDirectory
from treemelt.store.manifest import stored_samplers, stored_stack
from treemelt.store.prompt_columns import stored_columns
from treemelt.store.tables import TRACE_SCHEMA
from treemelt.trees.forest import Forest

MAX_SOURCES = 12  # that get findings; all get curves
# What advice on a task reads besides the grades. None of these needs a tree or a model.
_FROM_TEXT_ALONE = [
    measure
    for measure in BUILT_IN.values()
    if measure.needs == {"states"}
    or measure.name in ("repetition", "agreement", "text_length", "distinct_2")
]


class SourceAnswer(NamedTuple):
    sampler: str  # in words
    advice: Advice
    left_out: dict[str, str]  # samplers that do not carry over to the stack, and why


class Results:
    def __init__(
        self, run: RunDirectory, grader: Grader, extra: Sequence[Measure] = (), device: str = "auto"
    ) -> None:
        if clash := {measure.name for measure in extra} & set(BUILT_IN):
            raise InputError(f"{min(clash)!r} is a built-in measure. Give yours another name.")
        self._run, self._manifest, self._grader, self._extra = run, run.manifest, grader, extra
        self._config = MeasuringConfig.of(run, device)
        self._measurer = Measurer(run, self._config)
        self._findings: dict[Goal | None, RunFindings] = {}

    @cached_property
    def graded(self) -> MeasuredRun:
        """The texts with their states and grades, for which nothing is parsed."""
        return with_grades(self._measurer.measure(_FROM_TEXT_ALONE), self._measurer, self._grader)

    @cached_property
    def measured(self) -> MeasuredRun:
        # In this order, one pass over the shards gives both the states and the trees.
        whole, graded = self._measurer.measure([*BUILT_IN.values(), *self._extra]), self.graded
        return replace(
            whole,
            texts=whole.texts.join(
                graded.texts[graded.texts.columns.difference(whole.texts.columns)]
            ),
            measures={**graded.measures, **whole.measures},
            declined={**graded.declined, **whole.declined},
            grader=graded.grader,
        )

    @cached_property
    def slices(self) -> dict[str, Slice]:
        return self.measured.slices()

    def forest(self) -> Forest:
        return self._measurer.forest()

    def references(self, part: Slice) -> References:
        return fitting_references(part, references(self._run, self._config, part))

    def sampler_of(self, part: Slice) -> str:
        """The sampler in words, with whatever a checkpoint or a server added to it."""
        stored = stored_samplers(self._manifest).get(part.sampler)
        sampled = stored and part.source == self._manifest.get("source")
        return stored["description"] if stored and sampled else part.sampler

    def _key(self) -> str:
        """What every stored summary depends on."""
        keys = [self._measurer.key(m) for m in self.measured.measures.values() if m.built_in]
        graded = self.measured.texts.reindex(columns=["correct"])["correct"].tolist()
        config = replace(self._config, device="auto")
        inputs = self._measurer.shards, keys, plain(config), stored_columns(self._run), graded
        return digest(findings.VERSION, inputs, self.measured.parsers.unfit)

    @cached_property
    def curves(self) -> pd.DataFrame:
        def compute() -> pd.DataFrame:
            return curve_table(self.slices.values())

        if not all(measure.built_in for measure in self.measured.measures.values()):
            return compute()
        key = digest(self._key(), COLUMNS)
        stored = self._run.summary("curves", key, lambda: compute().to_dict("list"))
        return pd.DataFrame(stored)[COLUMNS].astype(dict.fromkeys(NUMBERS, float))

    def advice(
        self, goal: Goal, source: str | None = None, stack: str | None = None
    ) -> dict[str, SourceAnswer]:
        """For one source or slice, or else for every source that has several conditions.

        With a `stack`, only the conditions that mean the same there are chosen from.
        """
        if note := stored_search(self._run).note:
            notice(note)
        measured = self.graded if goal.on_task else self.measured
        slices = measured.slices() if goal.on_task else self.slices
        own = {n: part for n, part in slices.items() if source in (None, n, part.source)}
        if not own:
            raise InputError(
                f"The run has no source {source!r}. Choose from {', '.join(list(slices)[:20])}."
            )
        found = families(measured, own)
        varied = [name for name, family in found.items() if family.varied or source]
        answers = {}
        for name in varied or list(found)[:1]:
            family, left_out = self._portable(found[name], stack) if stack else (found[name], {})
            human = self.references(family.whole) if goal.name == "human" else {}
            part, advice = advise_across(family, goal, human)
            answers[name] = SourceAnswer(self.sampler_of(part), advice, left_out)
        return answers

    def _portable(self, family: Family, stack: str) -> tuple[Family, dict[str, str]]:
        """The conditions that carry over to a stack, and why each other sampler does not."""
        kept, left_out, hottest = [], {}, stack_named(stack).hottest
        for part in family.parts:
            if not len(part.grid):
                return family, {}
            sampled = part.source == self._manifest.get("source")
            sampler = stated_condition(part, part.grid[0]).sampler
            why = why_not_portable(
                sampler, stored_stack(self._manifest) if sampled else None, stack
            )
            if part.grid[0] > hottest:
                why = f"{stack} takes temperatures up to {hottest:g}"
            if why:
                left_out[part.sampler] = why
            else:
                kept.append(part.where(~(part.x > hottest)))
        if not kept:
            label, why = next(iter(left_out.items()))
            raise InputError(
                f"What this run shows under {label} does not carry over to {stack}: {why}. "
                f"Sample with --for {stack} into another --out, or leave --for out."
            )
        return replace(family, parts=kept), left_out

    def findings(self, asked: Goal | None = None) -> RunFindings:
        """`asked` is the goal to lead with. A run that was tuned has one of its own."""
        search = stored_search(self._run)
        asked = asked or search.goal
        if asked not in self._findings:
            sources = families(self.measured, self.slices)
            if len(sources) > MAX_SOURCES:
                notice(
                    f"The run has {len(sources):,} sources. "
                    f"All get curves, and the first {MAX_SOURCES} findings."
                )
            chosen = list(sources.items())[:MAX_SOURCES]
            self._findings[asked] = RunFindings(
                {name: self._source_findings(name, family, asked) for name, family in chosen},
                scorer=self._config.scorer and source_name(self._config.scorer),
                preflight=self._manifest.get("preflight"),
                stack=stored_stack(self._manifest),
                search=search.note,
            )
        return self._findings[asked]

    def _source_findings(self, name: str, family: Family, asked: Goal | None) -> SliceFindings:
        """The costly analyses are made for the recommended sampler alone."""
        human = self.references(family.whole)
        advice = findings.source_advice(family, human, asked)
        part = advice.part
        human = like_parsed(part, human)
        if len(family.parts) > 1:
            name = f"{name} ({part.sampler})"
        subsample = cache(lambda: self._measurer.subsample(part))
        model = self._model_physics(name, part, subsample)
        stored = self._run.summary(
            f"details-{digest(name)}",
            digest(self._key(), plain(model)),
            lambda: findings.details(
                name, part, subsample(), human, rival(self._measurer, self.slices, part), model
            ),
        )
        details = restore(Details, stored)
        return findings.slice_findings(family, advice, self.sampler_of(part), human, details, model)

    def _model_physics(
        self, name: str, part: Slice, subsample: Callable[[], Subsample]
    ) -> ModelPhysics | Unavailable:
        if not part.has_sampling_traces:
            return Unavailable("This needs the model itself. Sample a local model.")

        def compute() -> ModelPhysics:
            from treemelt.pipeline.model_physics import model_physics

            rendered: dict[str, str] = {}
            for shard in self._measurer.shards:
                table = self._run.read(shard, ("text", *TRACE_SCHEMA.names)).to_pydict()
                pairs = zip(table["prompt"], table["rendered_prompt"], strict=True)
                rendered |= {prompt: text for prompt, text in pairs if text}
            return model_physics(self._manifest, part, subsample(), rendered, self._config)

        key = digest(findings.VERSION, self._measurer.shards, self._config.embeddings)
        try:
            stored = self._run.summary(f"model-{digest(name)}", key, compute)
        except ModelError as error:
            notice(f"The findings that need the model itself are left out. {error}")
            return Unavailable(
                "The model could not be loaded as it was. Report again where it can be."
            )
        return restore(ModelPhysics, stored)  # type: ignore[no-any-return]
