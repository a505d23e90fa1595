"""Typed results as the JSON that users' programs read: findings.json, and a recommendation."""

from dataclasses import fields, is_dataclass
from typing import Any

from treemelt.analysis.advice import Advice, Recommendation
from treemelt.analysis.curves import curve_table
from treemelt.analysis.findings import RunFindings, SliceFindings
from treemelt.analysis.physics.scaling import AtLength, Feature
from treemelt.analysis.physics.walks import WalkPoint
from treemelt.analysis.transitions import Transition
from treemelt.analysis.unavailable import Unavailable
from treemelt.core.plain import plain
from treemelt.core.stacks import stack_settings, stack_with
from treemelt.reporting import advice_words, glossary
from treemelt.stats.curve import Curve
from treemelt.stats.intervals import Estimate

Document = dict[str, Any]
# A document's slices lie along temperature, so the axis's fields go by that name.
_KEYS = {"x": "temperature", "grid": "temperatures", "points": "temperatures"}
_KEYS |= {"start": "from", "end": "to"}
_NOWHERE = dict.fromkeys(("temperature", "low", "high"))
_AT_THE_TOP = ("sampler", "no_effect", "transitions", "phases", "recommendations", "answer")


def _json(value: Any) -> Any:
    """Records become objects with the same fields, but for the few whose shape is fixed here."""
    match value:
        case Estimate():
            return value._asdict()
        case Curve():
            return _json(value.points())
        case Transition():
            return _transition(value)
        case AtLength():
            return _at_length(value)
        case WalkPoint():
            own = {"temperature": value.x, "n": value.n, "missing": value.missing}
            return own | _json(value.along) | (_json(value.between) or {})
        case dict():
            return {key: _json(item) for key, item in value.items()}
        case list():
            return [_json(item) for item in value]
    if is_dataclass(value):
        return {_KEYS.get(f.name, f.name): _json(getattr(value, f.name)) for f in fields(value)}
    return value


def _place(place: Estimate | Unavailable) -> Document:
    if isinstance(place, Unavailable):
        return _NOWHERE | {"reason": place.reason}
    return dict(zip(_NOWHERE, place, strict=True))


def _transition(found: Transition) -> Document:
    counts = {name: getattr(found, name) for name in ("n", "missing", "text_length", "unit")}
    document = _place(found.place) | counts | {"method": glossary.METHODS[found.basis]}
    if spread := found.spread:
        document |= {"spread": spread.quartiles, "prompts_left_out": spread.prompts_left_out}
        if spread.onset:
            document |= dict(zip(("onset", "onset_low", "onset_high"), spread.onset, strict=True))
            document["prompts"] = _json(spread.prompts)
    return document


def _at_length(row: AtLength) -> Document:
    document: Document = {"tokens": row.tokens}
    for name, found in row.features.items():
        document[name] = _place(found.place if isinstance(found, Feature) else found)
        if isinstance(found, Feature) and found.height:
            document[name]["slope" if name == "melting" else "height"] = _json(found.height)
    document["susceptibility"]["words"] = row.words
    return document


def advice_document(advice: Advice, sampler: str, stack: str) -> Document:
    explanation, answer = advice_words.explain(advice), advice.answer
    # Another goal than the one that `sampler` was chosen for may choose another.
    if advice.contenders and not sampler.startswith(advice.contenders[0].sampler + ";"):
        sampler = advice.contenders[0].sampler
    document: Document = {"goal": advice.goal.name, **_NOWHERE, "sampler": sampler}
    if isinstance(answer, Recommendation):
        stack = stack_with(answer.condition.sampler, stack)
        document |= {
            "temperature": answer.condition.temperature,
            "low": answer.low,
            "high": answer.high,
            "value": answer.value.value,
            "value_low": answer.value.low,
            "value_high": answer.value.high,
            "flat": answer.certainty in ("flat", "perfect"),
            "certainty": answer.certainty,
            "samples_needed": answer.samples_needed,
            "more_samples": answer.more_texts,
            "stack": stack,
            "settings": stack_settings(answer.condition, stack),
            "examples": _json(answer.examples),
        }
    document |= {"reason": str(explanation), "why": explanation.why, "notes": explanation.notes}
    document |= {"missing": advice.outages, **(_json(advice.grades) or {})}
    if advice.curve is not None:
        rows = [
            row | {"ruled_out": advice.obstacles.get(row["temperature"])}
            for row in _json(advice.curve)
        ]
        if advice.variety is not None:
            variety = dict(zip(advice.variety.x, advice.variety.value, strict=True))
            rows = [row | {"diversity": variety.get(row["temperature"])} for row in rows]
        document |= {
            "curve": rows,
            "axis": advice_words.quantity(advice),
            "over": advice.curve.over,
        }
    if advice.coverage:
        document["languages"] = _json(advice.coverage)
    if advice.contenders:
        document["samplers"] = [_json(one) | _json(one.value) for one in advice.contenders]
    if advice.groups:
        document["groups"] = {
            name: advice_document(group, sampler, stack) for name, group in advice.groups.items()
        }
    return document


def _slice_document(found: SliceFindings, stack: str) -> Document:
    details, model = _json(found.details), found.model
    del details["gallery"]
    for name in ("heat_capacity", "distinguishability"):
        if isinstance(details[name], list):
            details[name] = {"curve": details[name]}
    advice = {
        name: advice_document(one, found.sampler, stack) for name, one in found.advice.items()
    }
    human = curve_table(found.references.values()).query("measure != 'cut_rate'")
    return {
        **_json(found.overview),
        "sampler": found.sampler,
        "no_effect": found.no_effect,
        "transitions": _json(found.transitions),
        "phases": _json(found.phases),
        "recommendations": advice,
        "answer": advice[found.headline.goal.name],
        "constructions": _json(found.constructions),
        **details,
        "next_token": _json(model if isinstance(model, Unavailable) else model.next_token),
        "embeddings": _json(model if isinstance(model, Unavailable) else model.embeddings),
        "human": human.loc[:, :"reason"].drop(columns="temperature").to_dict("records"),
    }


def findings_document(found: RunFindings) -> Document:
    """The main source's findings at the top, and every source's under `sources`."""
    sources = {name: _slice_document(own, found.stack) for name, own in found.slices.items()}
    main = next(iter(sources))
    document = {
        "source": main,
        **{name: sources[main][name] for name in _AT_THE_TOP},
        "scorer": found.scorer,
        "preflight": found.preflight,
        "declined": dict(found.slices[main].part.declined),
        "sources": sources,
    }
    return dict(plain(document))
