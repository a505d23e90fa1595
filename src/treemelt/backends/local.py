"""Requests into samples, on a local model, in a batch that fits a memory budget."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np

from treemelt.core.errors import InputError, ModelError
from treemelt.core.keys import digest
from treemelt.core.progress import Advance
from treemelt.core.reasoning import split_reasoning
from treemelt.core.sample import Draft, Sample, Trace, Watch
from treemelt.core.settings import Settings
from treemelt.core.stacks import stack_named
from treemelt.core.sweep import Prompt, Request, Sampler
from treemelt.models import devices
from treemelt.models.decoders import Decoder, PlainDecoder, TreeDecoder
from treemelt.models.decoding import Row, Rules, decode
from treemelt.models.local import LocalModel
from treemelt.models.samplers import SamplerChain, as_served

CPU_OPERATIONS = 2e13  # in one batch: about a minute, which is what a kill may cost
MOST_SHARING = 3  # rows for each token computed, which a grid of samplers tends to reach


class LocalBackend:
    def __init__(
        self, model: LocalModel, settings: Settings, batch_size: int | None = None
    ) -> None:
        model.require_causal("Sampling")
        self.model, self._settings = model, settings
        self._template = None if settings.raw else model.vocabulary.chat_template
        self._stack = stack_named(settings.stack)
        self.rules = Rules(
            settings.token_limit(chat=self._template is not None),
            frozenset(model.vocabulary.stop_ids),
            SamplerChain(self._stack, model.vocabulary.decode),
        )
        self._most_rows = batch_size or MOST_SHARING * model.tokens_per_pass
        if model.device.type == "cpu" and not batch_size:
            affordable = int(CPU_OPERATIONS / (2 * model.parameter_count * self.rules.max_tokens))
            self._most_rows = min(max(affordable, 16), self._most_rows)
        self._rows_per_sampler = batch_size or model.tokens_per_pass
        self._slots = model.cache_slots()
        self._encoded: dict[Prompt, tuple[str | None, list[int]]] = {}

    def describe(self, sampler: Sampler | None = None) -> dict[str, Any]:
        sampler = sampler or Sampler()
        return {
            "revision": self.model.revision,
            "dtype": self.model.dtype,
            "template": self._template and digest(self._template),
            "chat": self._template is not None,
            "max_tokens": self.rules.max_tokens,
            "sampler": str(replace(self._acting(sampler), as_served=sampler.as_served)),
            "stack": self._stack.name,
            "device": self.model.device.type,
        }

    def _acting(self, sampler: Sampler) -> Sampler:
        return as_served(sampler, self.model.module.generation_config, self._stack)

    def encode(self, prompt: Prompt) -> tuple[str | None, list[int]]:
        """The prompt as rendered, where a chat template applies, and its tokens."""
        if prompt not in self._encoded:
            settings = self._settings
            vocabulary, chat = self.model.vocabulary, self._template is not None
            if not chat and (
                prompt.messages or settings.system is not None or settings.no_thinking
            ):
                raise InputError(
                    "A conversation, --system or --no-thinking needs a chat template, and none is "
                    "in use. Choose a chat model and leave out --raw, or give plain prompts."
                )
            rendered = self._render(prompt) if chat else None
            self._encoded[prompt] = (
                rendered,
                vocabulary.encode_prompt(rendered or prompt.text, chat),
            )
        return self._encoded[prompt]

    def _render(self, prompt: Prompt) -> str:
        settings, render = self._settings, self.model.vocabulary.render
        if not settings.no_thinking:
            return render(prompt, settings.system, settings.day)
        # Templates know the switch by one of two names.
        switched_off, switched_on = (
            render(prompt, settings.system, settings.day, enable_thinking=state, thinking=state)
            for state in (False, True)
        )
        if switched_off == switched_on:
            raise InputError(
                "The model's chat template has no switch for thinking. Leave out --no-thinking."
            )
        return switched_off

    def set_prompt_tokens(self, prompt: Prompt, ids: list[int]) -> None:
        """Use these tokens for the prompt, as when it was rendered earlier."""
        self._encoded[prompt] = None, ids

    def check(self, requests: Sequence[Request]) -> None:
        for sampler in dict.fromkeys(request.sampler for request in requests):
            self._stack.check(self._acting(sampler))
        hottest = max((request.temperature for request in requests), default=0)
        if hottest > self._stack.hottest:
            raise InputError(
                f"{self._stack.name} takes temperatures up to {self._stack.hottest:g}, and this "
                f"asks for {hottest:g}. Change --temperatures or --for."
            )
        for prompt in dict.fromkeys(request.prompt for request in requests):
            length, limit = len(self.encode(prompt)[1]), self.rules.max_tokens
            if not length:
                raise InputError(f"The prompt {prompt.text[:40]!r} has no tokens. Add some text.")
            if length + limit > self.model.context:
                raise InputError(
                    f"The prompt {prompt.text[:40]!r} has {length} tokens; with --max-tokens "
                    f"{limit} that is {length + limit}, and the model's context holds "
                    f"{self.model.context}. Shorten the prompt or lower --max-tokens."
                )

    def stream(self, requests: Sequence[Request], watch: Watch) -> list[Sample]:
        return list(self.sample(requests, watch=watch))

    def sample(
        self,
        requests: Sequence[Request],
        advance: Advance = lambda share: None,
        watch: Watch | None = None,
    ) -> Iterator[Sample]:
        def order(request: Request) -> tuple[int, list[int], int, float]:
            # On the tree, neighbours share their prompts' openings and their replicate's tokens.
            # The model's own path needs prompts of one length.
            ids = self.encode(request.prompt)[1]
            length = 0 if self._fits_tree(request.prompt) else len(ids)
            return length, ids, request.replicate, request.temperature

        for _, group in groupby(sorted(requests, key=order), lambda r: self._fits_tree(r.prompt)):
            yield from self._sample_within_memory(list(group), advance, watch)

    def _fits_tree(self, prompt: Prompt) -> bool:
        return len(self.encode(prompt)[1]) + self.rules.max_tokens <= self.model.tree_limit

    def _sample_within_memory(
        self, waiting: list[Request], advance: Advance, watch: Watch | None
    ) -> Iterator[Sample]:
        """If memory runs out, the unfinished texts begin again, half as many at a time."""
        while waiting:
            seats, finished = self._seats(waiting), set()
            try:
                for row, sample in self._decode(waiting, seats, advance, watch):
                    finished.add(row)
                    yield sample
            except RuntimeError as error:
                if not devices.is_out_of_memory(error):
                    raise
                if seats == 1:
                    raise ModelError(
                        "The device has no memory for even one text. Lower --max-tokens, or "
                        "use a smaller --dtype or --device cpu."
                    ) from error
                self._most_rows = seats // 2
            waiting = [request for row, request in enumerate(waiting) if row not in finished]

    def _seats(self, requests: list[Request]) -> int:
        """The number of rows in the batch.

        Texts that all run to the limit finish in waves. These are made even, so that the last is
        not nearly empty, and hold whole replicates.
        """
        # Rows of several samplers share many tokens, so it takes more of them to fill a pass.
        samplers = len({request.sampler.label for request in requests})
        most = min(self._most_rows, self._slots // self.rules.max_tokens + 1)
        replicate = max(Counter((r.prompt, r.replicate) for r in requests).values())
        full_waves = round(len(requests) / (samplers * self._rows_per_sampler))
        waves = max(full_waves, ceil(len(requests) / most))
        return min(ceil(len(requests) / waves / replicate) * replicate, len(requests), most)

    def _decoder(self, requests: list[Request], seats: int) -> Decoder:
        steps = self.rules.max_tokens
        if not self._fits_tree(requests[0].prompt):
            return PlainDecoder(self.model, seats, steps, self._slots)
        lengths = sorted(len(self.encode(prompt)[1]) for prompt in {r.prompt for r in requests})
        # Besides the rows' own prompts, the cache keeps the one before them.
        wanted = seats * steps + sum(lengths[-seats - 1 :])
        slots = max(min(wanted, self._slots), steps + sum(lengths[-2:]))
        return TreeDecoder(self.model, seats, lengths[-1], steps, slots)

    def _decode(
        self, requests: list[Request], seats: int, advance: Advance, watch: Watch | None
    ) -> Iterator[tuple[int, Sample]]:
        acting = {sampler: self._acting(sampler) for sampler in {r.sampler for r in requests}}
        rows = [
            Row(self.encode(r.prompt)[1], r.temperature, acting[r.sampler], r.stream)
            for r in requests
        ]

        def show(writing: list[tuple[int, np.ndarray]]) -> None:
            assert watch
            watch([self._to_draft(requests[row], tokens) for row, tokens in writing])

        decoder, on_tokens = self._decoder(requests, seats), show if watch else None
        for row, tokens, values in decode(decoder, seats, rows, self.rules, advance, on_tokens):
            yield row, self._to_sample(requests[row], tokens, values)

    def _to_draft(self, request: Request, tokens: np.ndarray) -> Draft:
        rendered, prompt_ids = self.encode(request.prompt)
        reply, _ = self.model.vocabulary.decode_continuation(prompt_ids, tokens.tolist())
        reply = reply.rstrip("\ufffd")  # the next token may complete this character
        reasoning, text = split_reasoning(reply, rendered) if rendered else (None, reply)
        return Draft(request, text, reasoning)

    def _to_sample(self, request: Request, tokens: np.ndarray, values: np.ndarray) -> Sample:
        rendered, prompt_ids = self.encode(request.prompt)
        stopped = int(tokens[-1]) in self.rules.stop_ids
        written = (tokens[:-1] if stopped else tokens).tolist()
        reply, offsets = self.model.vocabulary.decode_continuation(prompt_ids, written)
        reasoning, text = split_reasoning(reply, rendered) if rendered else (None, reply)
        if stopped:
            offsets.append(len(reply))
        # Tokens of reasoning come before the text, so their offsets are negative.
        starts = np.array(offsets) - (len(reply) - len(text))
        return Sample(
            request,
            text,
            "stop" if stopped else "length",
            continues=rendered is None,
            rendered_prompt=rendered,
            reasoning=reasoning,
            trace=Trace(tokens, starts, *values),
        )
