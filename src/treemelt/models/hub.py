"""What a model's name refers to, found without importing torch.

A name is a hub repository or a folder, with a whole model or a PEFT adapter in it; a `.gguf` file,
here or on the hub; or a model in memory.
"""

import json
import logging
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from treemelt.core.errors import InputError, ModelError
from treemelt.core.keys import digest
from treemelt.models import in_memory

if TYPE_CHECKING:
    from torch.nn import Module

    ModelLike: TypeAlias = str | Path | Module
else:
    ModelLike = Any

_FINGERPRINTED = (".json", ".safetensors", ".bin", ".jinja", ".model", ".txt")
_GGUF_METADATA_BYTES = 64 * 2**20  # several times the largest vocabulary


def canonical_name(model: ModelLike, tokenizer: Any = None) -> str:
    """A folder or a file goes by its absolute path, so a run can be continued from anywhere."""
    if not isinstance(model, str | Path):
        return in_memory.register(model, tokenizer)
    if tokenizer is not None:
        raise InputError(
            f"{str(model)!r} comes with its own tokenizer. Leave out tokenizer=, or give it with "
            "a model that is already loaded."
        )
    path = Path(model)
    if _is_local_gguf(path):  # it may be a link to a file that is named by its hash
        return str(path.parent.resolve() / path.name)
    return str(path.resolve()) if path.is_dir() else str(model)


def revision(name: str) -> str:
    """The commit of a hub model, or a fingerprint of other weights. Fails early and clearly."""
    if in_memory.is_name(name):
        return in_memory.fingerprint(in_memory.find(name)[0])
    if gguf := gguf_file(name):
        return _fingerprint(gguf)
    config, folder = _config_file(name), Path(name)
    if folder.is_dir():
        files = sorted(path for path in folder.iterdir() if path.suffix in _FINGERPRINTED)
        own = digest([_fingerprint(path) for path in files])
    else:
        own = config.parent.name
    if base := _base_in(config):
        try:
            return digest(own, revision(base))
        except ModelError as error:
            raise ModelError(
                f"{name} is an adapter for {base!r}, as its adapter_config.json says. {error}"
            ) from error
    return own


def adapter_base(name: str) -> str | None:
    """The model that a PEFT adapter was trained on, or None if this is no adapter."""
    return None if gguf_file(name) else _base_in(_config_file(name))


def tokenizer_source(name: str) -> str:
    """An adapter is often saved without a tokenizer, and then takes that of its base."""
    base = adapter_base(name)
    return base if base and not _file(name, "tokenizer_config.json") else name


def has_chat_template(model: str) -> bool:
    """Whether the model's tokenizer comes with a chat template."""
    if in_memory.is_name(model):
        return bool(in_memory.find(model)[1].chat_template)
    if gguf := gguf_file(model):
        # GGUF's metadata comes first in the file, and each key follows its length.
        key = b"tokenizer.chat_template"
        with gguf.open("rb") as file:
            return struct.pack("<Q", len(key)) + key in file.read(_GGUF_METADATA_BYTES)
    source = tokenizer_source(model)
    if _file(source, "chat_template.jinja"):
        return True
    config = _file(source, "tokenizer_config.json")
    return bool(config and _read_json(config).get("chat_template"))


def gguf_file(name: str) -> Path | None:
    """The file, if the name is a path or `owner/repository/file` that ends in `.gguf`."""
    path = Path(name)
    if _is_local_gguf(path):
        return path
    if path.suffix.lower() != ".gguf" or path.is_dir():
        return None
    *repository, filename = name.split("/", 2)
    if len(repository) == 2 and (found := _file("/".join(repository), filename)):
        return found
    raise ModelError(
        f"Cannot find {name!r}. Give the path of a .gguf file, or owner/repository/file.gguf."
    )


def _is_local_gguf(path: Path) -> bool:
    """By content, since Ollama and the hub's cache keep such files under their hashes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.read(4) == b"GGUF":
            return True
    if path.suffix.lower() == ".gguf":
        raise ModelError(f"{path} does not begin as a GGUF file does. Download it again.")
    return False


def _config_file(name: str) -> Path:
    """config.json, or adapter_config.json where the weights are an adapter's alone."""
    folder, names = Path(name), ["config.json", "adapter_config.json"]
    if folder.is_dir() and not [*folder.glob("model*.safetensors"), *folder.glob("pytorch_model*")]:
        names.reverse()  # some trainers save the base's config.json beside an adapter
    for filename in names:
        if found := _file(name, filename):
            return found
    if folder.is_file():
        raise ModelError(
            f"{name} is a file, and not a GGUF one. Give the folder written by save_pretrained."
        )
    if folder.is_dir():
        ggufs = sorted(folder.glob("*.gguf"))
        advice = f"the file, as in {ggufs[0]}" if ggufs else "a folder written by save_pretrained"
        raise ModelError(f"The folder {name} has no config.json. Give {advice}.")
    raise ModelError(
        f"Cannot find the model {name!r}: it is no folder here, and the hub does not serve it. "
        "Check the name (as in openai-community/gpt2, or owner/repository/file.gguf); for a gated "
        "model, run `hf auth login`."
    )


def _base_in(config: Path) -> str | None:
    if config.name != "adapter_config.json":
        return None
    base = _read_json(config).get("base_model_name_or_path")
    if not base or Path(base).resolve() == config.parent.resolve():
        raise ModelError(
            f"{config} names no base model. Set its base_model_name_or_path to a hub name or a "
            "folder."
        )
    return str(base)


def _file(name: str, filename: str) -> Path | None:
    """One file of a folder or a hub repository, or None if there is no such file."""
    if Path(name).exists():
        path = Path(name) / filename
        return path if path.is_file() else None

    from huggingface_hub import errors, try_to_load_from_cache

    try:
        return _download(name, filename, minute=int(time.monotonic() // 60))
    except errors.LocalEntryNotFoundError as error:
        # Offline, a repository that was downloaded is taken to have only the files that came.
        configs = ("config.json", "adapter_config.json")
        downloaded = any(isinstance(try_to_load_from_cache(name, file), str) for file in configs)
        if not downloaded and not isinstance(error.__cause__, errors.HfHubHTTPError):
            raise ModelError(
                f"{name!r} is not downloaded yet, and the model hub cannot be reached. "
                "Check the network connection, or give a folder that holds the model."
            ) from error
    except (errors.HfHubHTTPError, errors.HFValidationError):
        pass
    return None


@lru_cache(maxsize=32)
def _download(name: str, filename: str, minute: int) -> Path:
    """Starting a model asks for its configuration several times, and the hub need answer once."""
    from huggingface_hub import hf_hub_download

    with _no_retry_messages():
        return Path(hf_hub_download(name, filename))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged. Save or download the model again.") from error


def _fingerprint(path: Path) -> str:
    """Samples from all through a file: any retraining changes them, and a copy does not."""
    size = path.stat().st_size
    with path.open("rb") as file:
        pieces = []
        for position in range(0, size, max(size // 256, 4096)):
            file.seek(position)
            pieces.append(file.read(4096).hex())
    return digest(path.name, size, pieces)


@contextmanager
def _no_retry_messages() -> Iterator[None]:
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
