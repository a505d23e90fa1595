"""The options of a sweep: what to sample, what shapes the text, and how the work is carried out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from treemelt.core.default_prompts import SAMPLES_PER_DEFAULT_PROMPT
from treemelt.core.errors import InputError
from treemelt.core.grid import DEFAULT_GRID, Grid
from treemelt.core.options import GRID, check_count, declarations, option
from treemelt.core.sampler import Sampler
from treemelt.core.stacks import STACKS, stack_named
from treemelt.core.sweep import MAX_TOKENS

REMOTE = "openai:"
OPENAI_URL = "https://api.openai.com/v1"
# Token limits when none is given: a few sentences to continue, and room for an answer to finish.
CONTINUATION_TOKENS, ANSWER_TOKENS = 64, 512
DEFAULT_SAMPLES = 4
LONGEST_TIMEOUT = 86_400  # seconds


@dataclass(frozen=True)
class SweepOptions:
    """Which texts to sample, and where to store them."""

    prompts: str | Iterable[Any] | Path | None = option(
        "Prompts: one a line, or a table.", metavar="FILE"
    )
    temperatures: Grid = option(
        f"START:STOP:STEP or a list.  [default: {DEFAULT_GRID}]", DEFAULT_GRID, metavar=GRID
    )
    samples: int | None = option(
        f"Texts per prompt and condition.  [default: {DEFAULT_SAMPLES}; "
        f"{SAMPLES_PER_DEFAULT_PROMPT} with the built-in prompts]"
    )
    seed: int = option("Seeds every text.  [default: 0]", 0)
    out: str | Path | None = option("The run's folder.  [default: runs/NAME]", metavar="DIR")
    refine: bool = option("Then sample more near the transitions.", False)
    encoding: str | None = option(
        "Of the prompt file, such as cp1252.  [default: utf-8]", metavar="NAME"
    )
    prompt_column: str | None = option("Where the file has its prompts.", metavar="NAME")
    answer_column: str | None = option("Where the file has its answers.", metavar="NAME")
    sampler: str = option("pure (default), or as-served to keep the model's own.", "pure")


@dataclass(frozen=True)
class Settings:
    """Everything but prompt, condition and replicate that the texts of one run must share."""

    model: str
    max_tokens: int | None = option(
        f"New tokens per text.  [default: {CONTINUATION_TOKENS}; {ANSWER_TOKENS} for chat]"
    )
    stack: str | None = option(
        f"Whose samplers to use, in its order: {', '.join(STACKS)}.  [default: transformers]",
        metavar="STACK",
        flag="--for",
    )
    system: str | None = option("A system prompt.")
    raw: bool = option("Continue the prompt as it is, with no chat template.", False)
    no_thinking: bool = option("Ask a reasoning model to answer at once.", False)
    dtype: str | None = option("float32, bfloat16 or float16.")
    base_url: str | None = option("The server of an openai:NAME model.")
    server: str | None = option("The kind of server, where it is not recognised.")
    extra_body: Mapping[str, Any] | None = option("Fields to add to every request.", metavar="JSON")
    day: date | None = None  # the date that a chat template sees; None is today
    provider: str | None = None  # the one that a router was held to; None lets one be chosen

    def __post_init__(self) -> None:
        if self.stack is not None:
            stack_named(self.stack)
        if self.max_tokens is not None:
            check_count("max-tokens", self.max_tokens, 1, MAX_TOKENS)
        if not self.remote and (self.base_url or self.server or self.extra_body):
            raise InputError(
                "--base-url, --server and --extra-body are for a server. "
                f"Write {REMOTE}{self.model}."
            )
        if self.base_url and not _is_plain_url(self.base_url):
            raise InputError(
                "--base-url must be a plain address, as in http://127.0.0.1:8000/v1. It is stored "
                "in the run, so give a key with --api-key-env, and not in the address."
            )

    @property
    def remote(self) -> bool:
        return self.model.startswith(REMOTE)

    def token_limit(self, chat: bool) -> int:
        return int(self.max_tokens or (ANSWER_TOKENS if chat else CONTINUATION_TOKENS))


def _is_plain_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and "@" not in parts.netloc and not (parts.query or parts.fragment)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and plain


@dataclass(frozen=True)
class Execution:
    """Choices that change how fast the texts come, and not which texts."""

    device: str = option("auto (splits a large model over GPUs), cpu, cuda, cuda:1 or mps.", "auto")
    batch_size: int | None = option("Texts at a time, at most.")
    scheduler: str | None = option("A Dask scheduler to sample and measure on.", metavar="ADDRESS")
    api_key_env: str | None = option("The environment variable with the key.", metavar="VARIABLE")
    concurrency: int = option("Requests at a time.  [default: 8]", 8)
    requests_per_minute: float | None = option("A limit on the rate of requests.")
    timeout: float | None = option(
        "How long to wait for a server's reply.  [default: 120 + max-tokens / 2]", metavar="SECONDS"
    )
    skip_preflight: bool = option("Sample even if the server seems to ignore temperature.", False)
    token_budget: int | None = option("Refuse a sweep that could take more new tokens.")

    def __post_init__(self) -> None:
        check_count("concurrency", self.concurrency, 1, 1000)
        if self.batch_size is not None:
            check_count("batch-size", self.batch_size, 1, 100_000)
        if self.token_budget is not None:
            check_count("token-budget", self.token_budget, 0, 10**15)
        if self.requests_per_minute is not None and not self.requests_per_minute > 0:
            raise InputError(
                f"requests-per-minute is {self.requests_per_minute}. Use a number above 0."
            )
        if self.timeout is not None and not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise InputError(
                f"timeout is {self.timeout}. Use seconds, above 0 and up to {LONGEST_TIMEOUT:,}."
            )


@dataclass(frozen=True)
class MeasuringOptions:
    """How the texts are measured once they are stored."""

    scorer: str | None = option(
        "A local model to score texts that have no traces.", metavar="MODEL"
    )
    human: list[str] | None = option("Your own human reference; may be repeated.", metavar="FILE")
    parser: list[str] | None = option(
        "A dependency parser for the texts in its language; may be repeated.", metavar="spacy:NAME"
    )
    shapes: str | None = option(
        "A table from `treemelt shapes`, to measure GSFM by too.", metavar="FILE"
    )
    sentiment: str | None = option("A sentiment classifier to use.", metavar="MODEL")
    embeddings: str | None = option(
        "Follow the input (default) or final embeddings.", metavar="LAYER"
    )


SAMPLING_OPTIONS = declarations(SweepOptions, Sampler, Settings, Execution)
MEASURING_OPTIONS = declarations(MeasuringOptions)
RUN_OPTIONS = SAMPLING_OPTIONS | MEASURING_OPTIONS
# A search chooses its own conditions, and how many texts each gets.
TUNING_OPTIONS = (
    *("prompts", "seed", "out", "encoding", "prompt_column", "answer_column", "scorer", "human"),
    *("parser", *declarations(Settings, Execution)),
)
