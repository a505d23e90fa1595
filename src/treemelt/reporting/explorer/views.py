"""What the explorer samples and draws for each request."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from markupsafe import Markup

from treemelt.analysis.gallery import Card
from treemelt.backends.backend import StreamingBackend
from treemelt.core.errors import InputError
from treemelt.core.options import declarations
from treemelt.core.sample import Draft, Sample
from treemelt.core.sampler import LABELS as SETTING_LABELS
from treemelt.core.sampler import Sampler
from treemelt.core.stacks import STACKS, TEMPERATURE
from treemelt.core.sweep import Condition, Prompt, Request
from treemelt.measures.states import diagnose_texts
from treemelt.parsing.choosing import Parsers
from treemelt.reporting.bifurcation import bifurcation_tree
from treemelt.reporting.explorer import forms, sentences
from treemelt.reporting.explorer.channel import Channel
from treemelt.reporting.explorer.forms import SIDES, Asked, Fields
from treemelt.reporting.explorer.sides import Side, diagnose, sampled_side, shortfall
from treemelt.reporting.panels.texts import LABELS, RELATIONS, text_card
from treemelt.reporting.templating import render_template
from treemelt.reporting.wording import rounded

if TYPE_CHECKING:
    from treemelt.reporting.explorer.inside import Inside

SLIDER_ENDS = (3, 2, 1.5, 1)  # the slider goes to the first of these that the model takes
HOTTEST_BRANCH, BRANCHES = 2, 11
REMEMBERED_SAMPLES = 256


def _likelier(first: float, second: float) -> str:
    powers = abs(first - second) / math.log(10)
    if powers < 0.05:
        return "The model finds the two about equally likely."
    times = rounded(10**powers) if powers < 6 else f"10^{powers:.0f}"
    return (
        f"The model finds the {'first' if first > second else 'second'} likelier: by a factor of "
        f"{times}. Each extra token makes a text less likely."
    )


def _title(condition: Condition) -> str:
    heat = f"T = {condition.temperature:g}"
    return heat if condition.sampler.is_pure else f"{heat}, {condition.sampler}"


class Views:
    """`inside` is None for a model behind a server."""

    def __init__(
        self,
        name: str,
        backend: StreamingBackend,
        sampler: Sampler,
        inside: "Inside | None",
        parsers: Parsers,
    ) -> None:
        self._parsers = parsers
        self._name, self._backend, self._sampler, self._inside = name, backend, sampler, inside
        described = backend.describe(sampler)
        self._chat: bool = described["chat"]
        self._max_tokens: int = described["max_tokens"]
        self._stack = STACKS[described["stack"]]
        self._settings: Sequence[str] = described.get("accepts", self._stack.settings)
        could_be_llama = described.get("server", "llama.cpp") == "llama.cpp"
        self._has_more_settings = could_be_llama and self._stack.name != "llama.cpp"
        self._caveats = str(described["sampler"]).split("; ")[1:]
        self._hottest = self._find_hottest()
        self._processor = threading.Lock()
        self._remembered: dict[tuple[str, Request], Sample] = {}

    def _find_hottest(self) -> float:
        """It also refuses, before the page is served, settings under which nothing can be drawn."""
        trials = [Asked(Prompt("Hi"), 0).under(Condition(at, self._sampler)) for at in SLIDER_ENDS]
        for trial in trials[:-1]:
            with suppress(InputError):
                self._backend.check([trial])
                return trial.temperature
        self._backend.check(trials[-1:])
        return trials[-1].temperature

    def page(self, token: str) -> Markup:
        order = [name for name in self._stack.order if name in (*self._settings, TEMPERATURE)]
        return render_template(
            "explorer/page.html",
            name=self._name,
            token=token,
            local=bool(self._inside),
            chat=self._chat,
            hottest=self._hottest,
            sampler=self._sampler,
            settings={name: declarations(Sampler)[name].help for name in self._settings},
            setting_labels=SETTING_LABELS,
            stack=self._stack.name,
            order=[SETTING_LABELS.get(name, name) for name in order],
            caveats=self._caveats,
            has_more_settings=self._has_more_settings,
            branches=BRANCHES,
            labels=f"{LABELS} {RELATIONS}" if self._parsers.named else LABELS,
            limit=forms.MAX_CHARACTERS,
            plotly="",
        )

    @contextmanager
    def _computing(self, channel: Channel) -> Iterator[None]:
        """One request at a time uses the local models. None holds them while a server writes."""
        while not self._processor.acquire(timeout=0.05):
            channel.check()
        try:
            channel.check()
            yield
        finally:
            self._processor.release()

    def _stream(
        self, titles: Mapping[Request, str], fields: Fields, channel: Channel, layout: str
    ) -> dict[Request, Sample]:
        """Sample while the page shows the drafts. A text that it has had is not paid for again."""
        visit, slots = str(fields.get("visit")), {request: n for n, request in enumerate(titles)}
        known = [self._remembered.get((visit, request)) for request in titles]
        found = {sample.request: sample for sample in known if sample}

        def watch(drafts: Sequence[Draft]) -> None:
            channel.check()
            for request, text, reasoning in drafts:
                channel.fill(f"text-{slots[request]}", text)
                channel.fill(f"reasoning-{slots[request]}", reasoning or "")

        missing = [request for request in titles if request not in found]
        if not missing:
            return found
        channel.status("Waiting for the model" if self._inside else "Waiting for the server")
        with self._computing(channel) if self._inside else nullcontext():
            self._backend.check(missing)
            channel.show(
                render_template(
                    "explorer/drafts.html", titles=titles, layout=layout, chat=self._chat
                )
            )
            watch([Draft(one.request, one.text, one.reasoning) for one in found.values()])
            samples = self._backend.stream(missing, watch)
        channel.status("Reading the texts")
        with self._computing(channel):
            self._remembered |= {(visit, one.request): one for one in samples if one.status == "ok"}
            for oldest in list(self._remembered)[:-REMEMBERED_SAMPLES]:
                del self._remembered[oldest]
        return found | {sample.request: sample for sample in samples}

    def sample(self, fields: Fields, channel: Channel) -> Markup:
        asked = Asked.read(fields)
        conditions = [forms.read_condition(fields, side, self._sampler) for side in SIDES]
        titles = {asked.under(condition): _title(condition) for condition in conditions}
        samples = self._stream(titles, fields, channel, "sides")
        sides, parsed = [], []
        with self._computing(channel):
            for (request, title), name in zip(titles.items(), SIDES, strict=False):
                sample = samples[request]
                side = sampled_side(title, sample, self._max_tokens)
                sides.append(self._inside.with_tokens(side, sample) if self._inside else side)
                if sample.status == "ok":
                    lead = asked.prompt.text if sample.continues else ""
                    parsed.append(sentences.parse(self._parsers, f"the {name}", sample.text, lead))
                else:
                    parsed.append(sentences.Parsed(f"the {name}", [], "its request failed"))
                channel.check()
            return self._sides(sides, sentences.paired(parsed), folded=True)

    def bifurcation(self, fields: Fields, channel: Channel) -> Markup:
        """A tree for each side's sampler, or one if they are the same."""
        asked, hottest = Asked.read(fields), min(self._hottest, HOTTEST_BRANCH)
        samplers = dict.fromkeys(forms.read_sampler(fields, side, self._sampler) for side in SIDES)
        grid = [round(hottest * step / (BRANCHES - 1), 6) for step in range(BRANCHES)]
        conditions = [Condition(at, sampler) for sampler in samplers for at in grid]
        titles = {asked.under(condition): _title(condition) for condition in conditions}
        samples = self._stream(titles, fields, channel, "lines")
        trees: dict[str, Markup] = {}
        gaps: dict[str, list[str]] = {}  # the conditions that have no text, by the reason
        with self._computing(channel):
            for request, title in titles.items():
                if reason := shortfall(samples[request], self._max_tokens):
                    gaps.setdefault(reason, []).append(title)
            for sampler in samplers:
                own = {at: samples[asked.under(Condition(at, sampler))] for at in grid}
                own = {at: one for at, one in own.items() if one.status == "ok" and one.text}
                if own:
                    trees[str(sampler)] = bifurcation_tree(
                        {at: one.text for at, one in own.items()},
                        asked.prompt.text,
                        {at: diagnose(one).state for at, one in own.items()},
                    )
        return render_template("explorer/bifurcation.html", trees=trees, gaps=gaps)

    def next_token(self, fields: Fields, channel: Channel) -> Markup:
        if not self._inside:
            raise InputError("A server does not show its distributions. Explore a local model.")
        request = Asked.read(fields).under(forms.read_condition(fields, SIDES[0], self._sampler))
        ids = forms.read_token_ids(fields, self._inside.vocabulary_size, self._max_tokens)
        with self._computing(channel):
            self._backend.check([request])
            return self._inside.last_step(request, ids)

    def compare(self, fields: Fields, channel: Channel) -> Markup:
        texts = [forms.read_text(fields, side) for side in SIDES]
        sides, parsed, scores = [], [], []
        with self._computing(channel):
            for name, text, diagnosis in zip(SIDES, texts, diagnose_texts(texts), strict=True):
                card, title = Card(text, state=diagnosis.state), name.capitalize()
                if self._inside:
                    card, logprob = self._inside.scored(card)
                    scores.append(logprob)
                    title += f": log-probability {logprob:.2f}"
                sides.append(Side(title, text_card(card, None), diagnosis.evidence))
                parsed.append(sentences.parse(self._parsers, f"the {name}", text))
                channel.check()
            finding = _likelier(*scores) if scores else ""
            return self._sides(sides, sentences.paired(parsed), folded=False, finding=finding)

    def _sides(
        self, sides: list[Side], parsed: sentences.Sentences, folded: bool, finding: str = ""
    ) -> Markup:
        """With `folded`, only the first pair of sentences shows until the rest are asked for."""
        return render_template(
            "explorer/sides.html",
            sides=sides,
            sentences=parsed,
            folded=folded,
            finding=finding,
            local=bool(self._inside),
        )
