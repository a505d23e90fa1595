"""`treemelt explore`."""

from typing import Annotated, Any

import typer

import treemelt
from treemelt.cli import options as o


@o.taking(
    "stack", "sampler", "system", "raw", "no_thinking", "device", "dtype",
    "base_url", "server", "api_key_env", "extra_body", "timeout", "parser",
)  # fmt: skip
def explore(
    context: typer.Context,
    model: o.Model,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    max_tokens: Annotated[
        int | None, typer.Option(help="New tokens per text.  [default: 48]")
    ] = None,
    **declared: Any,
) -> None:
    """Serve a local page on which a model writes as you change its temperature and sampler."""
    treemelt.explore(**o.given(context.params))
