"""A reply as a model, a server or a log gives it, read into the columns of a run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from treemelt.core.plain import to_json
from treemelt.core.reasoning import split_reasoning
from treemelt.core.sample import Finish, Status

# The finish reasons of OpenAI, Anthropic, Gemini, Mistral, Cohere, Bedrock, DeepSeek, Together,
# vLLM, TGI, llama.cpp and Inspect, by what they mean.
_MEANINGS: dict[tuple[Status, Finish | None], str] = {
    ("ok", "stop"): "stop end_turn stop_sequence eos eos_token complete completed finish word",
    ("ok", "length"): "length max_tokens max_output_tokens max_length limit model_length "
    "model_context_window_exceeded",
    ("ok", None): "unknown none null nan finish_reason_unspecified",
    ("refused", None): "refusal",
    ("filtered", None): "content_filter content_filtered safety recitation blocklist "
    "prohibited_content spii guardrail_intervened error_toxic sensitive",
    ("outage", None): "error abort aborted cancelled timeout insufficient_system_resource",
}
_REASONS = {name: meaning for meaning, names in _MEANINGS.items() for name in names.split()}
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_TOOL_CALLS = ("tool_calls", "function_call", "functionCall", "tool_use", "tool_call")


@dataclass(frozen=True)
class Reply:
    text: str  # without reasoning; a failed reply keeps whatever text it had
    finish: Finish | None  # None where unknown, and for a failure
    status: Status
    reasoning: str | None
    detail: str | None  # why it failed


@dataclass
class _Parts:
    """The pieces of a message, sorted by kind."""

    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    tool_calls: list[Any] = field(default_factory=list)

    def add(self, content: Any) -> None:
        if isinstance(content, str):
            self.texts.append(content)
        elif isinstance(content, list | tuple):
            for part in content:
                self.add(part)
        elif isinstance(content, Mapping):
            self._add_object(content)
        elif content is not None:
            self.texts.append(str(content))

    def _add_object(self, part: Mapping[str, Any]) -> None:
        """A whole message, or one part of its content."""
        if part.get("type") in _TOOL_CALLS:
            self.tool_calls.append(part)
            return
        self.tool_calls += [part[name] for name in _TOOL_CALLS if part.get(name)]
        if part.get("refusal"):
            self.refusals.append(_text_of(part["refusal"]))
        # vLLM has sent the same thought under two names.
        thought = next(filter(None, map(part.get, _REASONING_FIELDS)), None)
        inner = next((part[n] for n in ("content", "text", "parts") if part.get(n) is not None), ())
        if part.get("thought") or part.get("type") in ("thinking", "reasoning"):
            thought, inner = thought or inner or part.get("summary"), ()
        if thought:
            self.thoughts.append(_text_of(thought))
        self.add(inner)


def _text_of(content: Any) -> str:
    parts = _Parts()
    parts.add(content)
    return "".join(parts.texts)


@lru_cache(maxsize=256)
def _meaning(finish_reason: str) -> tuple[Status, Finish | None]:
    """Gemini adds a cause after a colon, and some logs write "FinishReason.MAX_TOKENS"."""
    name = finish_reason.partition(":")[0].rpartition(".")[2].strip()
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name).lower()
    return _REASONS.get(name or "unknown", ("invalid", None))


def read_reply(
    content: Any,
    finish_reason: object = None,
    *,
    rendered_prompt: str | None = None,
    continuation: bool = False,
) -> Reply:
    """The status, finish, text and reasoning of any reply, sampled or ingested.

    `content` is a string, None, a list of parts, or a whole chat message with its reasoning,
    refusal and tool calls. Where it is a string, `text` is always its end.
    `rendered_prompt` is the prompt under its chat template, where known, which may open a thought.
    A `continuation` is plain text, in which marks of reasoning are only characters.

    A finish reason that is absent is unknown. One that is not recognised makes the reply `invalid`,
    as nothing says that the text is whole.
    """
    parts = _Parts()
    parts.add(content)
    text, reasoning = "".join(parts.texts), "\n".join(parts.thoughts) or None
    if not continuation and reasoning is None:
        reasoning, text = split_reasoning(text, rendered_prompt)

    reason = "" if finish_reason is None else str(finish_reason)
    status, finish = _meaning(reason)
    detail = None
    if parts.refusals:
        status, detail = "refused", " ".join(parts.refusals)
    elif parts.tool_calls and status in ("ok", "invalid"):
        status, detail = "invalid", f"the model called a tool: {to_json(parts.tool_calls)}"
    elif status != "ok":
        detail = f"the finish reason is {reason}"
    elif not parts.texts and finish != "length":  # at the limit, a thought may have used it all
        status, detail = "invalid", "the reply has no content"
    return Reply(text, finish if status == "ok" else None, status, reasoning, detail)


def empty_reply_notes(finishes: Sequence[Finish | None], total: int) -> list[str]:
    """What to tell the user of sampled replies that are `ok` and empty, given how each finished."""
    cut_off = finishes.count("length")
    notes = []
    if cut_off:
        notes.append(
            f"{cut_off:,} of {total:,} replies reached the token limit before any answer, as when "
            "a model is still reasoning. They are stored as empty texts. Raise --max-tokens or "
            "give --no-thinking, with another --out."
        )
    if stopped := len(finishes) - cut_off:
        notes.append(
            f"{stopped:,} of {total:,} replies ended with no text, and are stored as empty texts. "
            "If that is not the model's own doing, check the prompt, the chat template and any "
            "stop sequences, and sample again with another --out."
        )
    return notes
