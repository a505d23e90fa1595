"""Loading through transformers, onto a device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from treemelt.core.errors import InputError, ModelError

DTYPES = ("float32", "bfloat16", "float16")


def choose_device(name: str) -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return accelerator or torch.device("cpu")
    available = ["cpu", *([accelerator.type] if accelerator else [])]
    if name.partition(":")[0] not in available:
        raise InputError(f"There is no device {name!r} here. Use auto or {' or '.join(available)}.")
    return torch.device(name)


def choose_dtype(name: str | None, device: torch.device) -> str:
    """float32 on a CPU and the checkpoint's own type elsewhere, unless one is named."""
    if name is not None and name not in DTYPES:
        raise InputError(f"Unknown dtype {name!r}. Choose from {', '.join(DTYPES)}.")
    return name or ("float32" if device.type == "cpu" else "auto")


@contextmanager
def quiet() -> Iterator[None]:
    logging: Any = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load(auto_class: Any, name: str, **options: Any) -> Any:
    """`auto_class.from_pretrained`, which never runs code from the checkpoint."""
    try:
        with quiet():
            return auto_class.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # each file format has its own exception types
        cause = str(error).partition("\n")[0][:300]
        raise ModelError(
            f"Cannot load {name!r} with {auto_class.__name__}: {cause} "
            "Check that its files are whole and that it is the right kind of model."
        ) from error


def load_weights(auto_class: Any, name: str, dtype: str = "float32") -> Any:
    """The model, refused if transformers would fill in some weights at random."""
    model, report = load(auto_class, name, dtype=dtype, output_loading_info=True)
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ModelError(
            f"{name!r} lacks weights that {type(model).__name__} needs, such as {missing[0]}. "
            "Choose a model of that kind."
        )
    return model.eval().requires_grad_(False)
