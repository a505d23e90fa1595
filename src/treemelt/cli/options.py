"""Options that several verbs share. None means that the API's default applies."""

import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import typer
from typer import Option

from treemelt.core.errors import InputError
from treemelt.core.options import GRID
from treemelt.core.progress import notice
from treemelt.core.settings import RUN_OPTIONS

Verb = Callable[..., None]


def declared(name: str) -> Any:
    """Typer's form of an option that is declared in core/settings.py or core/sampler.py."""
    about = RUN_OPTIONS[name]
    return Option(about.flag, help=about.help, metavar=about.metavar)


def taking(*names: str) -> Callable[[Verb], Verb]:
    """Gives a verb these declared options, which reach it as its `**keywords`."""

    def parameter(name: str) -> inspect.Parameter:
        about = RUN_OPTIONS[name]
        kind = {Mapping: str, list: list[str]}.get(about.kind, about.kind)
        kind = str if about.metavar == GRID else kind
        return inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[kind if kind is bool else kind | None, declared(name)],
        )

    def decorate(verb: Verb) -> Verb:
        own = [p for p in inspect.signature(verb).parameters.values() if p.kind != p.VAR_KEYWORD]
        # The verb's own keyword-only options come last in the help.
        parameters = sorted([*map(parameter, names), *own], key=lambda p: p.kind)
        verb.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return verb

    return decorate


Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A hub name, a folder, a PEFT adapter, a .gguf file or openai:NAME."
    ),
]
LocalModel = Annotated[
    str, Option("--model", "-m", metavar="MODEL", help="A hub name or a folder.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV.")]
Eos = Annotated[bool, Option("--eos", help="Score the end token too, as lm-scorer does.")]

MaxTokens = Annotated[int | None, declared("max_tokens")]
Stack = Annotated[str | None, declared("stack")]
System = Annotated[str | None, declared("system")]
Raw = Annotated[bool, declared("raw")]
NoThinking = Annotated[bool, declared("no_thinking")]
Device = Annotated[str | None, declared("device")]
Dtype = Annotated[str | None, declared("dtype")]
BaseUrl = Annotated[str | None, declared("base_url")]
Server = Annotated[str | None, declared("server")]
ApiKeyEnv = Annotated[str | None, declared("api_key_env")]
ExtraBody = Annotated[str | None, declared("extra_body")]
Timeout = Annotated[float | None, declared("timeout")]
Scorer = Annotated[str | None, declared("scorer")]
Human = Annotated[list[str] | None, declared("human")]
Parser = Annotated[list[str] | None, declared("parser")]
Shapes = Annotated[str | None, declared("shapes")]
Sentiment = Annotated[str | None, declared("sentiment")]
Embeddings = Annotated[str | None, declared("embeddings")]

Goal = Annotated[
    str | None,
    Option(help="human (default), diverse, stable, accuracy, majority@K, pass@K or turn."),
]
AtLeast = Annotated[
    float | None, Option(help="Ask for the warmest temperature that reaches this share.")
]


def json_object(text: str, what: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f'{what} is not a JSON object. Write it as in {{"name": "value"}}.')
    return value


def warn_of_file_names(texts: Iterable[str]) -> None:
    """An argument is never opened as a file, but whoever gives a file's name will want to know."""
    if name := next(filter(os.path.isfile, texts), None):
        notice(f"{name!r} is taken as the text itself. To read that file, put --file before it.")


def given(parameters: Mapping[str, Any], *leave_out: str) -> dict[str, Any]:
    """The options that the user gave, as keywords for the API."""
    from treemelt.readers.files import read_text

    found = {
        name: value
        for name, value in parameters.items()
        if name not in (*leave_out, "as_json")
        and value is not False
        and value not in (None, (), [])
    }
    if "extra_body" in found:
        found["extra_body"] = json_object(found["extra_body"], "--extra-body")
    if "schema" in found:
        found["schema"] = json_object(read_text(found["schema"]), str(found["schema"]))
    return found
