"""How a run is measured. The run remembers it, in its manifest."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from treemelt.core.keys import digest
from treemelt.measures import sets, shipped, states
from treemelt.measures.measure import Measure
from treemelt.models import encoders
from treemelt.parsing import VERSION as PARSER_VERSION
from treemelt.store.directory import RunDirectory
from treemelt.store.prompt_columns import stored_columns

_SCORING_VERSION = 2  # Raise this when the context that a scorer reads a text in changes.
_STRAYS_VERSION = 1  # Raise this when the rule for leaving out a reply that strays changes.


@dataclass(frozen=True)
class MeasuringConfig:
    scorer: str | None = None
    scorer_revision: str | None = None
    sentiment: str | None = None
    embeddings: str = "input"  # the layer whose vectors the physics follows
    human: str | None = None  # the folder, under human/, of the user's own reference
    # By language, the `name` and `version` of each parser that the user named.
    parsers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    prompt_languages: str | None = None  # a digest of those that were last given for the prompts
    all_texts: bool = True  # or else a portion of a large ingested source is parsed and encoded
    device: str = "auto"  # changes no value, and so is never stored

    @classmethod
    def of(cls, run: RunDirectory, device: str = "auto") -> "MeasuringConfig":
        given = stored_columns(run).get("language")
        languages = digest(given) if given else None
        # Format 1 measured every text, and such a run keeps its whole tables.
        stored = {"all_texts": run.manifest["format"] == 1} | run.manifest.get("instruments", {})
        return cls(**stored, prompt_languages=languages, device=device)

    def key(self, need: str) -> str:
        """What the values of a measure with this need depend on, besides the texts."""
        scorer = self.scorer, self.scorer_revision, _SCORING_VERSION
        diagnoses = states.VERSION, self.prompt_languages
        encoder = encoders.ENCODER, encoders.VERSION, _STRAYS_VERSION
        trees = PARSER_VERSION, shipped.VERSION, diagnoses, self.parsers, _STRAYS_VERSION
        inputs: dict[str, object] = {
            "trees": trees,
            "phrases": trees,
            "traces": scorer,
            "scorer": scorer,
            "embeddings": (encoder, diagnoses),
            "sentiment": self.sentiment or (encoder, shipped.VERSION, diagnoses),
            "states": diagnoses,
            "languages": diagnoses,
        }
        return digest(need, inputs[need])

    def measure_key(self, measure: Measure) -> str:
        needs = sorted(measure.needs | ({"trees"} if measure.per == "sentence" else set()))
        inputs: list[object] = [self.key(need) for need in needs]
        if measure.per == "set":
            inputs.append(sets.VERSION)
        return f"{measure.name}-{digest((measure.version, shipped.VERSION), inputs)}"
