"""What shapes a model's text, and, apart from that, how the work is carried out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from treemelt.core.errors import InputError
from treemelt.core.sweep import MAX_TOKENS, Sampler, check_count

REMOTE = "openai:"
OPENAI_URL = "https://api.openai.com/v1"
# Token limits when none is given: a few sentences to continue, and room for an answer to finish.
CONTINUATION_TOKENS, ANSWER_TOKENS = 64, 512


@dataclass(frozen=True)
class Settings:
    """Everything but prompt, temperature and replicate that the texts of one run must share."""

    model: str
    max_tokens: int | None = None
    sampler: Sampler = field(default_factory=Sampler)
    system: str | None = None
    raw: bool = False  # continue the prompt as it is, with no chat template
    dtype: str | None = None
    base_url: str | None = None
    server: str | None = None
    extra_body: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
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

    device: str = "auto"
    batch_size: int | None = None
    scheduler: str | None = None
    api_key_env: str | None = None
    concurrency: int = 8
    requests_per_minute: float | None = None
    token_budget: int | None = None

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
