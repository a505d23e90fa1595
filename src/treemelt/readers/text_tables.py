"""A table of texts: which column is which, and what its cells mean."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from treemelt.core.errors import InputError
from treemelt.core.plain import to_json
from treemelt.core.progress import notice
from treemelt.core.reasoning import template_opening
from treemelt.core.replies import read_reply
from treemelt.readers import files
from treemelt.readers.cells import Row, Table, as_text, find_column, is_blank, trimmed
from treemelt.readers.conversations import (
    CONVERSATION_COLUMNS,
    Turn,
    as_turns,
    context_messages,
    prompt_in,
    transcript,
    with_system,
)
from treemelt.readers.logs import chats, openai, read_log
from treemelt.readers.logs.exchange import Exchange
from treemelt.readers.names import Spellings, column_name, keyword
from treemelt.readers.settings import read_finish, read_sampler, read_temperature
from treemelt.store.tables import SAMPLER_SCHEMA, own_columns

USUAL_COLUMNS = {
    "text": (
        "text", "completion", "response", "output", "generation", "content", "essay", "sentence",
        "reply",
    ),
    "temperature": ("temperature", "temp"),
    "prompt": ("prompt", "question", "instruction", "input", *CONVERSATION_COLUMNS),
    "model": ("model", "model_name", "generator"),
    "label": ("origin", "label"),
    "finish": ("finish", "finish_reason", "stop_reason", "done_reason"),
    "answer": ("answer",),
}  # fmt: skip
_FORMAT_1_COLUMNS = {
    "prompt": ("prompt", "question", "input", "instruction"),
    "text": USUAL_COLUMNS["text"],
}
ORIGINS = ("human", "model", "unknown")
_LABELS = {
    "human": "human",
    **dict.fromkeys(("model", "machine", "ai", "llm", "generated"), "model"),
}
_SAMPLER_COLUMNS = frozenset(SAMPLER_SCHEMA.names)
_EXCEL_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#N/A")  # where a text was taken for a formula

Cells = Mapping[str, Any]
AsWritten = tuple[str | None, float | None, str]  # the prompt's cell, the temperature, the text's


@dataclass(frozen=True)
class Reading:
    """What the files do not say for themselves."""

    columns: Mapping[str, str] = field(default_factory=dict)  # keys of USUAL_COLUMNS
    source: str | None = None
    origin: str | None = None
    continuation: bool = False  # each text carries on from its prompt
    encoding: str | None = None  # of text files; UTF-8 if None

    def __post_init__(self) -> None:
        if self.origin not in (None, *ORIGINS):
            raise InputError(f"Unknown origin {self.origin!r}. Choose from {', '.join(ORIGINS)}.")
        if unknown := set(self.columns) - set(USUAL_COLUMNS):
            raise InputError(f"Unknown column {min(unknown)!r}. Name {', '.join(USUAL_COLUMNS)}.")


def _repeats_conversation(row: Row, text: str, conversation: str) -> bool:
    """Whether a text is only the conversation beside it under a template, or its last reply."""
    turns = as_turns(row.cells.get(conversation))
    if not turns or turns[-1].role != "assistant":
        return False
    return turns[-1].text.strip() in (as_text(row.cells.get(text)) or "")


def _chats(rows: Sequence[Row], named: Mapping[str, str]) -> list[Exchange] | None:
    """The replies, where the table's texts are in conversations."""
    conversation = find_column(rows, CONVERSATION_COLUMNS)
    column = find_column(rows, USUAL_COLUMNS["text"], named.get("text")) or conversation
    if column is None:
        return None
    if column_name(named.get("label")) != "role" and chats.is_turn_per_row(rows):
        exchanges = list(chats.turn_rows(rows, column))
        notice(
            f"{len(rows) - len(exchanges):,} rows are not the assistant's, and serve as prompts."
        )
        return exchanges
    if (
        conversation
        and "text" not in named
        and all(_repeats_conversation(row, column, conversation) for row in rows)
    ):
        column = conversation
    # A model can be asked to write a conversation as JSON, so a usual column's string is text.
    is_meant = column not in USUAL_COLUMNS["text"]
    values = (row.cells.get(column) for row in rows)
    if not any(as_turns(value) for value in values if is_meant or isinstance(value, list)):
        return None
    if not (exchanges := list(chats.conversations(rows, column))):
        raise files.NothingToRead(
            f"{rows[0].place}: no conversation has a reply. To sample some, give it to --prompts."
        )
    return exchanges


def _flattened(
    table: Table, path: Path | None, named: dict[str, str], batches: openai.Batches
) -> list[Row] | None:
    """A log or conversations as plain rows; None for a table that is plain already."""
    if log := read_log(table.rows, path, batches):
        if "text" in named:  # a field of the entry, which several replies may share
            log = [next(own) for _, own in groupby(log, lambda exchange: exchange.entry.place)]
            name = find_column([exchange.entry for exchange in log], (), named.pop("text")) or ""
            log = [replace(one, content=one.entry.cells.get(name)) for one in log]
    elif log := _chats(table.rows, named):
        named.pop("text", None)
    return [exchange.row() for exchange in log] if log else None


def _columns(rows: Sequence[Row], named: Mapping[str, str]) -> dict[str, str]:
    """The column in each role, or "" for none."""
    found = {
        role: find_column(rows, usual, named.get(role), "--text-column" if role == "text" else None)
        for role, usual in USUAL_COLUMNS.items()
    }
    # Alpaca's `text` is its instruction and its output under a template.
    if not named.get("text") and (found["prompt"], found["text"]) == ("instruction", "text"):
        parts = ((row.cells.get("output"), row.cells.get("text")) for row in rows)
        if all("output" in row.cells for row in rows) and any(
            isinstance(whole, str) and isinstance(part, str) and part in whole
            for part, whole in parts
        ):
            found["text"] = "output"
    if found["answer"] == found["text"]:  # a reply is no key to itself
        found["answer"] = None
    return {role: name or "" for role, name in found.items()}


def _note_other_texts(rows: Sequence[Row], columns: Mapping[str, str], place: object) -> None:
    """Say which column is read as the text, where others could have been."""
    others = [
        name
        for name in USUAL_COLUMNS["text"]
        if name not in columns.values() and any(row.cells.get(name) is not None for row in rows)
    ]
    if others:
        notice(
            f"{place}: the texts are taken from the column {columns['text']!r}, and not from "
            f"{' or '.join(map(repr, others))}. To read another, start afresh with "
            f"--text-column {others[0]}."
        )


def _content(row: Row, name: str) -> Any:
    """A text's cell as `read_reply` takes it."""
    value = row.cells.get(name)
    is_message = isinstance(value, Mapping) and "role" in value
    if is_message or (isinstance(value, list) and all(map(_is_part, value))):
        return value
    if isinstance(value, dict | list):
        step = next(iter(value), "FIELD") if isinstance(value, dict) else 0
        raise InputError(
            f"{row.place}: {name!r} holds nested data, not text. "
            f"Name the field with the text, as in --text-column {name}.{step}."
        )
    return None if value in _EXCEL_ERRORS else as_text(value)


def _is_part(value: Any) -> bool:
    return isinstance(value, Mapping) and "type" in value


def _prompt_columns(cells: Cells, name: str) -> dict[str, str | None]:
    """The prompt as text, and as `messages` too where it is more than one message."""
    prompt = prompt_in(cells, name)
    if isinstance(prompt, str) and not cells.get("system"):
        return {"prompt": prompt}
    turns = [Turn.of("user", prompt)] if isinstance(prompt, str) else prompt or []
    messages = context_messages(with_system(turns, cells.get("system")))
    system = [message["content"] for message in messages if message["role"] == "system"]
    said = [message for message in messages if message["role"] != "system"]
    columns = {"prompt": said[0]["content"] if len(said) == 1 else transcript(said) or None}
    if system:
        columns["system"] = "\n\n".join(system)
    if len(messages) > 1:
        columns["messages"] = to_json(messages)
    return columns


def _origin(row: Row, columns: Mapping[str, str], is_named: bool) -> str | None:
    """What the row's label or model says, if either does."""
    model, label = (keyword(as_text(row.cells.get(columns[r])) or "") for r in ("model", "label"))
    origin = _LABELS.get(label) or ("human" if model == "human" else None)
    if label and not origin and is_named:
        raise InputError(f'{row.place}: the label {label!r} is unclear. Write "human" or "model".')
    return origin


def _add_replies(texts: list[dict[str, Any]], replies: list[tuple[Any, str | None]]) -> None:
    """Read each text's content and finish reason as those of a sampled reply are read."""
    wholes = [read_reply(content, finish, continuation=True) for content, finish in replies]
    finished = defaultdict(list)
    for text, whole in zip(texts, wholes, strict=True):
        if whole.status == "ok" and whole.finish != "length":
            finished[text["source"]].append(whole.text)
    openings = {source: template_opening(own) for source, own in finished.items()}
    for text, reply, (content, finish) in zip(texts, wholes, replies, strict=True):
        if not text["continues"] and text["origin"] != "human":
            # Where the template opens a thought, a reply cut off within it has no mark at all.
            opening = None if reply.finish == "stop" else openings.get(text["source"])
            reply = read_reply(content, finish, rendered_prompt=opening)
        text |= {name: as_text(value) for name, value in vars(reply).items()}
        if reply.status == "outage" and text.get("error"):
            text["detail"] = as_text(text.pop("error"))
        if reply.status == "ok" and is_blank(reply.text) and not reply.reasoning:
            text |= {"status": "invalid", "finish": None}


def _as_written(row: Row, named: Mapping[str, str], temperature: float | None) -> AsWritten:
    """The cells that a run of format 1 stored as this row's prompt and text."""
    cells, found = row.record or row.cells, []
    for role, usual in _FORMAT_1_COLUMNS.items():
        names = [column_name(named[role])] if role in named else filter(cells.__contains__, usual)
        found.append(next(map(cells.get, names), None))
    prompt, text = found
    if isinstance(text, dict | list):
        text = None
    return as_text(prompt), temperature, as_text(text) or ""


def read_text_table(
    table: Table, path: Path | None, reading: Reading, batches: openai.Batches
) -> tuple[list[dict[str, Any]], list[AsWritten]]:
    """A row of a run for each text, and the same texts as they were written."""
    named = dict(reading.columns)
    flattened = _flattened(table, path, named, batches)
    rows = flattened or table.rows
    columns = _columns(rows, named)
    if not flattened and not named.get("text"):
        _note_other_texts(rows, columns, path or "The table")
    # A label column may hold anything, so it is kept as well as read.
    used = {name for role, name in columns.items() if role != "label"}
    source, group, unclear = Spellings(), Spellings(), 0
    texts, replies, written = [], [], []
    for row in rows:
        cell = {role: row.cells.get(name) for role, name in columns.items()}
        sampler = read_sampler(row.cells)
        others = {
            name: value
            for name, value in row.cells.items()
            if name not in used
            and name not in sampler
            and (value is not None or name not in _SAMPLER_COLUMNS)
        }
        if columns["answer"]:
            others["answer"] = trimmed(cell["answer"])
        if "group" in others:
            others["group"] = group(as_text(others["group"]))
        temperature = read_temperature(cell["temperature"], row.place)
        labelled = _origin(row, columns, "label" in named)
        unclear += cell["label"] is not None and not labelled
        by_model = flattened or temperature is not None or cell["model"]
        prompt = _prompt_columns(row.cells, columns["prompt"])
        texts.append(
            own_columns(others)
            | prompt
            | sampler
            | {
                "temperature": temperature,
                "source": source(as_text(cell["model"])) or table.name,
                "origin": labelled or reading.origin or ("model" if by_model else None),
                "continues": reading.continuation and prompt["prompt"] is not None,
            }
        )
        replies.append((_content(row, columns["text"]), read_finish(cell["finish"])))
        written.append(_as_written(row, reading.columns, temperature))
    _add_replies(texts, replies)
    if unclear:
        notice(
            f'{path or "The table"}: {unclear:,} labels are neither "human" nor "model", '
            "so they set no origin."
        )
    return texts, written
