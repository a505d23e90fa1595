"""OpenAI's chat completions, completions and responses: bare, with their requests, or in a batch.

A batch's output has no prompt or temperature. Its input file has them, under the same `custom_id`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from treemelt.core.errors import InputError
from treemelt.core.progress import notice
from treemelt.readers.cells import Row, as_text, decoded, field
from treemelt.readers.conversations import Turn, as_turns
from treemelt.readers.logs.exchange import Exchange, error_message, stated_settings

Body = Mapping[str, Any]
BatchRequests = Mapping[str | None, Sequence[Body]]  # by custom_id, which batches may share
_WRAPPERS = ("response", "completion", "output", "result")


@dataclass(frozen=True)
class Batches:
    """What the input, output and error files that are read together say of one another."""

    requests: BatchRequests
    unanswered: list[str | None]  # the custom_id of each request with no result
    served: list[tuple[Any, Any]]  # for each result, the model asked for and the one that replied


NO_BATCHES = Batches({}, [], [])


def _is_reply(body: Any) -> bool:
    if not isinstance(body, Mapping):
        return False
    # A multiple-choice question has `choices` too.
    choices = body.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    has_choices = isinstance(first, Mapping) and ("message" in first or "finish_reason" in first)
    return has_choices or body.get("object") in ("chat.completion", "response")


def _reply_body(cells: Body) -> Body | None:
    if cells.keys().isdisjoint(_WRAPPERS):
        return cells if _is_reply(cells) else None
    wrapped = [decoded(cells.get(name)) for name in _WRAPPERS]
    return next(filter(_is_reply, (cells, *wrapped, field(wrapped[0], "body"))), None)


def _is_batch_output(cells: Body) -> bool:
    response = cells.get("response", "")
    has_status = isinstance(response, Mapping) and "status_code" in response
    return "custom_id" in cells and (has_status or (response is None and "error" in cells))


def _is_batch_input(cells: Body) -> bool:
    return "custom_id" in cells and isinstance(cells.get("body"), Mapping)


def is_batch_input(rows: Sequence[Row]) -> bool:
    return bool(rows) and all(_is_batch_input(row.cells) for row in rows)


def is_log(rows: Sequence[Row]) -> bool:
    has_reply = any(_reply_body(row.cells) for row in rows)
    return has_reply or all(_is_batch_output(row.cells) for row in rows) or is_batch_input(rows)


def _batch_requests(tables: Iterable[Sequence[Row]]) -> BatchRequests:
    requests = defaultdict[str | None, list[Body]](list)
    for rows in filter(is_batch_input, tables):
        for row in rows:
            bodies = requests[as_text(row.cells["custom_id"])]
            if row.cells["body"] not in bodies:
                bodies.append(row.cells["body"])
    return requests


def join_batches(tables: Sequence[Sequence[Row]]) -> Batches:
    requests, answered, served = _batch_requests(tables), set(), []
    for row in (row for rows in tables if not is_batch_input(rows) for row in rows):
        if "custom_id" in row.cells:
            custom_id = as_text(row.cells["custom_id"])
            answered.add(custom_id)
            request = (requests.get(custom_id) or [{}])[0]
            served.append((request.get("model"), field(_reply_body(row.cells), "model")))
    return Batches(requests, [name for name in requests if name not in answered], served)


def _models_behind(served: Iterable[tuple[Any, Any]]) -> dict[str | None, str | None]:
    """The model that most often replied to each name, such as gpt-4o-2024-08-06 to gpt-4o.

    Under None, for a request that is unknown, is the only model that replied, if there is just one.
    """
    pairs = Counter((as_text(asked), as_text(replied)) for asked, replied in served if replied)
    behind = {asked: replied for (asked, replied), _ in reversed(pairs.most_common())}
    models = {replied for _, replied in pairs}
    return behind | {None: models.pop() if len(models) == 1 else None}


def _request(row: Row, requests: BatchRequests) -> Body:
    own = decoded(row.cells.get("request") or row.cells.get("body"))
    if isinstance(own, Mapping):
        return dict(own.get("body") or own)
    bodies = requests.get(as_text(row.cells.get("custom_id")), ())
    if len(bodies) > 1:
        raise InputError(
            f"{row.place}: {len(bodies)} different requests have the custom_id "
            f"{row.cells['custom_id']!r}. Give one batch at a time, with its own input file."
        )
    return bodies[0] if bodies else {}


def _prompt(request: Body) -> str | list[Turn] | None:
    given = request.get("messages") or request.get("input") or request.get("prompt")
    prompt = as_turns(given) or as_text(given)
    if prompt and isinstance(request.get("instructions"), str):
        turns = [Turn.of("user", prompt)] if isinstance(prompt, str) else prompt
        return [Turn.of("system", request["instructions"]), *turns]
    return prompt


def _replies(body: Body) -> list[tuple[Any, str | None]]:
    """The content and the finish reason of each reply. There is one even if nothing came."""
    if body.get("object") == "response":
        finish = field(body, "incomplete_details.reason") or body.get("status")
        return [(body.get("output"), finish)]
    return [
        (choice.get("message") or choice.get("text"), choice.get("finish_reason"))
        for choice in body.get("choices") or [{}]
    ]


def exchanges(rows: Sequence[Row], batches: Batches) -> Iterator[Exchange]:
    bodies = [_reply_body(row.cells) or {} for row in rows]
    requests = [_request(row, batches.requests) for row in rows]
    # A failed request names no model, or names it by an alias. It belongs with the replies to the
    # same name, which for a batch's error file are in another file.
    served = [(r.get("model"), b.get("model")) for r, b in zip(requests, bodies, strict=True)]
    behind = _models_behind(served if any(model for _, model in served) else batches.served)
    unmatched = 0
    for row, request, body in zip(rows, requests, bodies, strict=True):
        cells, asked = row.cells, as_text(request.get("model"))
        unmatched += _is_batch_output(cells) and not request
        errors = cells.get("error"), body.get("error"), field(cells, "response.body.error")
        error = error_message(next(filter(None, errors), field(cells, "response.error")))
        # Nested fields are left behind, as a request's headers may hold a key.
        kept = {
            name: value
            for name, value in cells.items()
            if (name == "messages" or not isinstance(decoded(value), list | dict))
            and name not in (*_WRAPPERS, "id", "object", "method", "url")
        }
        kept["response_id"] = cells.get("id") or body.get("id")
        for content, finish in _replies(body):
            yield Exchange(
                row,
                _prompt(request),
                content,
                finish,
                error=None if content else error,
                model=body.get("model") or behind.get(asked, asked),
                settings=stated_settings(request, body),
                columns=kept,
            )
    if unmatched:
        notice(
            f"{unmatched:,} replies of a batch have no prompt or temperature. "
            "Name the batch's input file in the same command to add them."
        )
