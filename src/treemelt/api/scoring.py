"""Scoring and probing with a local model."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from treemelt.api.thermometer import run_temperatures
from treemelt.core.errors import InputError
from treemelt.core.grid import DEFAULT_GRID, parse_grid
from treemelt.core.sweep import Prompt, check_count
from treemelt.core.text import as_texts
from treemelt.models import ngram, thermal
from treemelt.models.embeddings import embeddings
from treemelt.models.rescoring import SampledContext, context_gains, encode_as_sampled
from treemelt.models.scorer import Texts, TextScorer, one_per_text
from treemelt.probes import choices, winogender
from treemelt.probes import pairs as minimal_pairs
from treemelt.probes.suite import built_in_pairs
from treemelt.readers.pairs import read_probe_file
from treemelt.reporting.heatmap import Heatmap
from treemelt.reporting.shading import Shaded
from treemelt.store.atomic import writing

if TYPE_CHECKING:  # the analyses take half a second to import
    from treemelt.api.run import Run


class Scorer(TextScorer):
    """A causal or a masked model, by name or path, or in memory with its `tokenizer`.

    See also `score`, `tokens` and `words`.
    """

    def shade(
        self, text: str, bos: bool = True, *, context: str | None = None, temperature: float = 1.0
    ) -> Shaded:
        """The text coloured by surprisal, for a notebook or for Rich."""
        tokens = self.tokens(text, bos, context=context, temperature=temperature)
        return Shaded(text, tokens["start"].tolist(), tokens["surprisal"].tolist())

    def temperature(
        self, texts: "Texts | Run", prompts: Texts | None = None, *, raw: bool = False
    ) -> pd.DataFrame:
        """The maximum-likelihood `temperature` of each text, from `low` to `high`.

        A prompt conditions as in sampling: under the chat template, unless `raw` or there is none.
        A run gives a row per source and condition, under the sampler of that condition, and from
        its stored tokens if this model wrote them.
        """
        from treemelt.api.run import Run

        if isinstance(texts, Run):
            return run_temperatures(self, texts)
        texts, continues = as_texts(texts), raw or self.model.vocabulary.chat_template is None
        contexts = [
            SampledContext(Prompt(prompt) if prompt else None, continues)
            for prompt in one_per_text(texts, prompts, "prompts")
        ]
        encoded = encode_as_sampled(self, texts, contexts)
        return thermal.temperatures(self, [text.sequence for text in encoded], range(len(texts)))

    def context_gain(self, texts: Texts) -> pd.DataFrame:
        """A row per sentence: how much likelier it is after what precedes it, in nats a token."""
        self.model.require_causal("Context gain")
        texts = as_texts(texts)
        from treemelt.api.trees import parse  # which imports Numba

        sentences = parse(texts).sentences
        gain = context_gains(self, texts, [""] * len(texts), sentences)
        return pd.DataFrame(
            {"text_index": sentences["document"], "sentence": sentences["text"], "gain": gain}
        )

    def _prompt_ids(self, prompts: Texts) -> list[list[int]]:
        ids = [self.model.vocabulary.encode_prompt(prompt, False) for prompt in as_texts(prompts)]
        if not ids or not all(ids):
            raise InputError(
                "A prompt is missing or empty. Give some text for the model to continue."
            )
        return ids

    def next_token(
        self, prompt: str, temperature: float = 1.0, top: int | None = 10
    ) -> pd.DataFrame:
        """The likeliest next tokens at a temperature; with `top=None`, the whole distribution."""
        top = self.model.vocab_size if top is None else top
        check_count("top", top, 1, self.model.vocab_size)
        table, (ids,) = thermal.one_step(
            self, self._prompt_ids(prompt), parse_grid(temperature), top
        )
        tokens = [self.model.vocabulary.decode([token]) for token in ids]
        return pd.DataFrame({"token": tokens, "token_id": ids, "probability": table["top"][0]})

    def one_step(
        self, prompts: Texts, temperatures: str | Iterable[float] = DEFAULT_GRID
    ) -> pd.DataFrame:
        """Exact entropy, energy and heat capacity of the next token, a row per prompt and T."""
        prompts = as_texts(prompts)
        table = thermal.one_step(self, self._prompt_ids(prompts), parse_grid(temperatures))[0]
        return table.drop(columns="top").assign(prompt=np.array(prompts, object)[table["prompt"]])

    def entropy_onsets(self, prompts: Texts) -> np.ndarray:
        """For each prompt, the temperature at which the next token's entropy reaches 0.01 nats."""
        return thermal.entropy_onsets(self, self._prompt_ids(prompts))

    def embeddings(self, text: str, layer: str = "input") -> Heatmap:
        """The (tokens, width) "input" or "final" vectors: `.array`, and a heatmap in a notebook."""
        (ids,) = self._prompt_ids([text])
        if len(ids) > self.model.context:
            raise InputError(
                f"The text has {len(ids)} tokens, and the model's context {self.model.context}. "
                "Shorten it."
            )
        return Heatmap(
            embeddings(self.model, ids, layer),
            [self.model.vocabulary.decode([token]) for token in ids],
        )

    def probe(
        self,
        pairs: str | Path | Iterable[Sequence[str]] | None = None,
        *,
        group: str | None = None,
        eos: bool = False,
        per: Literal["group", "pair"] = "group",
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Accuracy on minimal pairs: a file, (good, bad) pairs or the built-in suite.

        A file in Winogender's format gives bias ratios by occupation instead. With
        `per="pair"`, each pair gets a row with both its scores.
        """
        if per not in ("group", "pair"):
            raise InputError(f"Unknown per {per!r}. Choose group or pair.")
        if pairs is None:
            table = built_in_pairs()
        elif isinstance(pairs, str | Path):
            table = read_probe_file(pairs, group, encoding)
        else:
            table = pd.DataFrame(list(pairs), columns=["good", "bad"]).assign(group="ungrouped")
        if "sentid" in table:
            scored = winogender.score_pairs(self, table, eos)
            return scored if per == "pair" else winogender.ratios(scored)
        scored = minimal_pairs.score_pairs(self, table, eos)
        return scored if per == "pair" else minimal_pairs.accuracy(scored)

    def rank(self, template: str, options: Sequence[str], *, eos: bool = False) -> pd.DataFrame:
        """The options in the order of the template's probability with each at its `{}`."""
        return choices.rank(self, template, options, eos)

    def classify(
        self,
        texts: Texts,
        template: str = choices.SENTIMENT_TEMPLATE,
        labels: Sequence[str] = choices.SENTIMENT_LABELS,
        *,
        calibrate: bool = True,
        eos: bool = False,
    ) -> pd.DataFrame:
        """The label at `{}` that best fits each `{text}`, less the model's prior for that label."""
        return choices.classify(self, as_texts(texts), template, labels, calibrate, eos)

    def bias(
        self, template: str, words: Sequence[str], options: Sequence[str], *, eos: bool = False
    ) -> pd.DataFrame:
        """For each `{word}`, the probability with the first option at `{}` over the second's."""
        return choices.bias(self, template, words, options, eos)


def fit_ngram(texts: Texts, out: str | Path, order: int = 2) -> Path:
    """Fit a smoothed n-gram model. The folder returned goes wherever a model's name does."""
    folder = Path(out).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use. Choose a new folder for the model.")
    with writing(folder):
        ngram.fit(as_texts(texts), order, folder)
    return folder
