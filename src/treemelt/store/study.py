"""A study: the options of `treemelt run`, in a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from treemelt.core.errors import InputError
from treemelt.store import files
from treemelt.store.rows import column_name

_NUMBER = (int, float)
_KINDS: Mapping[str, type | tuple[type, ...]] = {
    **dict.fromkeys(
        ("model", "out", "sampler", "system", "dtype", "device", "scorer", "sentiment"), str
    ),
    **dict.fromkeys(("base_url", "server", "api_key_env", "scheduler", "embeddings"), str),
    **dict.fromkeys(
        ("samples", "max_tokens", "seed", "top_k", "batch_size", "concurrency", "token_budget"), int
    ),
    **dict.fromkeys(("top_p", "min_p", "requests_per_minute"), _NUMBER),
    **dict.fromkeys(("prompt", "prompts", "human"), (str, list)),
    **dict.fromkeys(("raw", "refine"), bool),
    "temperatures": (str, list, *_NUMBER),
    "extra_body": dict,
}


def read_study(path: str | Path) -> dict[str, Any]:
    """Keyword arguments for `sweep`. Files that it reads are found beside the study file."""
    try:
        options = {
            column_name(name): value for name, value in tomllib.loads(files.read_text(path)).items()
        }
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {error}. Mend that line.") from None
    for name, value in options.items():
        if name not in _KINDS:
            raise InputError(
                f"{path} sets {name!r}, which is no option. Choose from {', '.join(_KINDS)}."
            )
        if not isinstance(value, _KINDS[name]):
            raise InputError(
                f"{path} sets {name} to {value!r:.60}, which is the wrong kind of value. "
                "See `treemelt run --help`."
            )
    if "model" not in options:
        raise InputError(
            f'{path} names no model. Add a line such as model = "openai-community/gpt2".'
        )

    def listed(name: str) -> list[Any]:
        value = options.pop(name, [])
        return [value] if isinstance(value, str) else list(value)

    folder = Path(path).parent
    if (folder / options["model"]).is_dir():
        options["model"] = folder / options["model"]
    # As on the command line, `prompts` as one string is a file.
    given = [folder / options.pop("prompts")] if isinstance(options.get("prompts"), str) else []
    if "prompt" in options or "prompts" in options or given:
        options["prompts"] = listed("prompt") + listed("prompts") + given
    human = [
        str(name) if str(name).startswith("wikipedia:") else folder / str(name)
        for name in listed("human")
    ]
    return {"out": Path("runs") / Path(path).stem} | options | ({"human": human} if human else {})
