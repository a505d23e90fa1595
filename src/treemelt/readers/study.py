"""A study: the options of `treemelt run`, in a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from treemelt.core.errors import InputError
from treemelt.core.options import GRID
from treemelt.core.settings import RUN_OPTIONS
from treemelt.readers import files
from treemelt.readers.names import column_name

# For each kind of option: how to write its value, and the types that TOML then gives it.
_FORMS: Mapping[Any, tuple[str, tuple[type, ...]]] = {
    str: ("text in quotation marks", (str,)),
    int: ("a whole number with no quotation marks", (int,)),
    float: ("a number with no quotation marks", (int, float)),
    list: ("text or a list", (str, list)),
    bool: ("true or false", (bool,)),
    GRID: ('a number, a list or "START:STOP:STEP"', (str, list, int, float)),
    Mapping: ("a table", (dict,)),
}
_OPTIONS = {
    "model": _FORMS[str],
    "prompt": _FORMS[list],
    **{
        name: _FORMS[GRID if about.metavar == GRID else about.kind]
        for name, about in RUN_OPTIONS.items()
    },
    "prompts": _FORMS[list],
}


def _options(path: str | Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(files.read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {error}. Mend that line.") from None
    options = {}
    for key, value in written.items():
        name = "stack" if column_name(key) == "for" else column_name(key)
        if name not in _OPTIONS:
            raise InputError(
                f"{path} sets {key!r}, which is no option. Choose from {', '.join(_OPTIONS)}."
            )
        if name in options:
            raise InputError(f"{path} sets {name} twice. Keep one of the two.")
        wanted, types = _OPTIONS[name]
        if type(value) not in types:
            raise InputError(f"{path} sets {name} to {value!r:.60}. Write {wanted}.")
        if value == "" and name != "system":
            raise InputError(f"{path} gives {name!r} no value. Fill it in, or delete that line.")
        options[name] = value
    return options


def read_study(path: str | Path) -> dict[str, Any]:
    """Keyword arguments for `sweep`. Files that it reads are found beside the study file."""
    options = _options(path)
    if "model" not in options:
        raise InputError(
            f'{path} names no model. Add a line such as model = "openai-community/gpt2".'
        )

    def listed(name: str) -> list[Any]:
        value = options.pop(name, [])
        return [value] if isinstance(value, str) else list(value)

    folder = Path(path).parent
    for name in ("model", "scorer", "sentiment"):
        if name in options and (folder / options[name]).exists():
            options[name] = folder / options[name]
    if "parser" in options:
        beside = {name: folder / str(name).partition(":")[2] for name in listed("parser")}
        options["parser"] = [
            f"spacy:{path}" if (path / "config.cfg").is_file() else name
            for name, path in beside.items()
        ]
    if "shapes" in options:
        options["shapes"] = folder / options["shapes"]
    # As on the command line, `prompts` as one string is a file.
    given = [folder / options.pop("prompts")] if isinstance(options.get("prompts"), str) else []
    if "prompt" in options or "prompts" in options or given:
        options["prompts"] = listed("prompt") + listed("prompts") + given
    human = [
        str(name) if str(name).startswith("wikipedia:") else folder / str(name)
        for name in listed("human")
    ]
    return {"out": Path("runs") / Path(path).stem} | options | ({"human": human} if human else {})
