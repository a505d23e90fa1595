"""All that a run shows, as one typed record for each slice."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from treemelt.analysis.across_samplers import Family, advise_across
from treemelt.analysis.advice import Advice, Recommendation
from treemelt.analysis.gallery import Shelf, gallery
from treemelt.analysis.goals import TEXT_GOALS, Goal, main_language
from treemelt.analysis.languages import LanguageShare, languages_of
from treemelt.analysis.measured_run import References, Slice, Subsample
from treemelt.analysis.no_effect import no_effect
from treemelt.analysis.phases import Phase, phases
from treemelt.analysis.physics.fluctuations import (
    WordClassCorrelations,
    heat_capacity,
    word_class_correlations,
)
from treemelt.analysis.physics.from_model import ModelPhysics
from treemelt.analysis.physics.scaling import Scaling, scaling
from treemelt.analysis.syntax.confidence import Confidence, confidence, word_table
from treemelt.analysis.syntax.constructions import Constructions, constructions
from treemelt.analysis.syntax.giveaways import Giveaways, Side, giveaways
from treemelt.analysis.syntax.positions import Positions, by_position
from treemelt.analysis.syntax.resemblance import distinguishability
from treemelt.analysis.syntax.surface import Surface, edit_surface
from treemelt.analysis.syntax.zipf import ZipfFit, shape_frequencies
from treemelt.analysis.transitions import PromptFreezing, Transition, transitions
from treemelt.analysis.unavailable import Unavailable, attempt
from treemelt.stats.curve import Point

# Raise this when anything in `Details` or `ModelPhysics` changes: stored ones are keyed by it.
VERSION = 16


@dataclass(frozen=True)
class Overview:
    origin: str
    language: str | None
    languages: list[LanguageShare]
    texts: int
    prompts: int
    grid: np.ndarray
    failures: dict[str, int]  # by status
    cut: float  # the share of texts that ran to the token limit
    sentences: int
    left_out: dict[str, int]  # sentences that the measures of grammar do not count, by cause


@dataclass(frozen=True)
class Details:
    """The analyses that are costly, and so are stored. Most read trees or traces of a subsample."""

    scaling: Scaling | Unavailable
    surface: Surface | Unavailable
    positions: dict[str, Positions] | Unavailable  # by measure
    zipf: ZipfFit | Unavailable
    confidence: Confidence | Unavailable
    heat_capacity: list[Point] | Unavailable
    word_class_correlations: WordClassCorrelations | Unavailable
    distinguishability: list[Point] | Unavailable
    giveaways: Giveaways | Unavailable
    gallery: list[Shelf]


@dataclass(frozen=True)
class SliceFindings:
    """Of a source with several samplers, all but the advice is of the one that is recommended."""

    part: Slice
    family: Family  # every sampler of the source
    sampler: str  # in words, with whatever a checkpoint or a server added to it
    references: References
    overview: Overview
    no_effect: str | None
    transitions: dict[str, Transition]
    phases: list[Phase]
    advice: dict[str, Advice]  # by goal
    headline: Advice  # the one that the terminal, the JSON and the page all lead with
    constructions: Constructions | Unavailable
    details: Details
    model: ModelPhysics | Unavailable


@dataclass(frozen=True)
class RunFindings:
    slices: dict[str, SliceFindings]  # the main one first
    scorer: str | None
    preflight: str | None  # what a check of the server found wrong before the sweep
    stack: str  # whose order and meaning the samplers have
    search: str | None = None  # what `tune` found, where it made the run


def overview(part: Slice) -> Overview:
    texts, sentences = part.texts, part.sentences
    uncounted = sentences[~sentences["counted"] & (sentences["parser"] != "")]
    return Overview(
        origin=texts["origin"].iloc[0],
        language=main_language(part),
        languages=languages_of(part),
        texts=len(texts),
        prompts=texts["prompt"].nunique(),
        grid=part.grid,
        failures=texts.loc[~part.written, "status"].value_counts().to_dict(),
        cut=texts["cut_rate"].mean(),
        sentences=len(sentences),
        left_out={
            "straddling": int(uncounted["straddles"].sum()),
            "fragments": int((uncounted["fragment"] & ~uncounted["straddles"]).sum()),
            "not_english": int((sentences["parser"] == "").sum()),
        },
    )


def _exact_freezing(model: ModelPhysics | Unavailable) -> Sequence[PromptFreezing]:
    return () if isinstance(model, Unavailable) else model.freezing


def details(
    name: str,
    part: Slice,
    subsample: Subsample,
    references: References,
    rival: Side,
    model: ModelPhysics | Unavailable,
) -> Details:
    words = word_table(subsample)
    quietly = np.errstate(invalid="ignore", divide="ignore")  # NaN is how a missing value is kept
    with ThreadPoolExecutor(1) as pool, quietly:
        # Edit distances are compiled code, which runs beside the other analyses.
        surface = pool.submit(quietly(attempt), lambda: edit_surface(subsample))
        return Details(
            scaling=attempt(lambda: scaling(subsample, words, _exact_freezing(model))),
            positions=attempt(lambda: by_position(part, references)),
            zipf=attempt(lambda: shape_frequencies(subsample)),
            confidence=attempt(lambda: confidence(subsample, words)),
            heat_capacity=attempt(lambda: heat_capacity(subsample)),
            word_class_correlations=attempt(lambda: word_class_correlations(subsample, words)),
            distinguishability=attempt(lambda: distinguishability(part, references)),
            giveaways=attempt(lambda: giveaways(Side.of(name, part, subsample), rival)),
            gallery=gallery(subsample),
            surface=surface.result(),
        )


@dataclass(frozen=True)
class SourceAdvice:
    part: Slice  # the one that the headline is of
    by_goal: dict[str, Advice]
    headline: Advice


def source_advice(family: Family, references: References, asked: Goal | None) -> SourceAdvice:
    goals = {name: Goal(name) for name in TEXT_GOALS}
    if "accuracy" in family.run.measures:
        goals["accuracy"] = Goal("accuracy")
    if asked:
        goals[asked.name] = asked
    chosen = {name: advise_across(family, goal, references) for name, goal in goals.items()}
    advice = {name: own for name, (_, own) in chosen.items()}
    headline = advice[asked.name] if asked else _default_headline(advice)
    return SourceAdvice(chosen[headline.goal.name][0], advice, headline)


def slice_findings(
    family: Family,
    advice: SourceAdvice,
    sampler: str,
    references: References,
    stored: Details,
    model: ModelPhysics | Unavailable,
) -> SliceFindings:
    part, headline = advice.part, advice.headline
    recommended = headline.answer.x if isinstance(headline.answer, Recommendation) else None
    return SliceFindings(
        part=part,
        family=family,
        sampler=sampler,
        references=references,
        overview=overview(part),
        no_effect=no_effect(part),
        transitions=transitions(part, _exact_freezing(model)),
        phases=phases(part, recommended),
        advice=advice.by_goal,
        headline=headline,
        constructions=attempt(lambda: constructions(part, references)),
        details=stored,
        model=model,
    )


def _default_headline(advice: dict[str, Advice]) -> Advice:
    """`human`, or where that has no answer, as for JSON or German, the next goal that has one."""
    ordered = [advice[name] for name in ("human", "accuracy", "diverse") if name in advice]
    answered = [one for one in ordered if isinstance(one.answer, Recommendation)]

    def groups_answered(one: Advice) -> int:
        return sum(isinstance(group.answer, Recommendation) for group in one.groups.values())

    # In a mixed run, a goal that serves every language comes before one that serves only English.
    return max(answered, key=groups_answered, default=ordered[0])
