"""`treemelt explore`."""

from typing import Annotated

import typer

import treemelt
from treemelt.cli import options as o


def explore(
    context: typer.Context,
    model: o.Model,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    max_tokens: Annotated[
        int | None, typer.Option(help="New tokens per text.  [default: 48]")
    ] = None,
    system: o.System = None,
    raw: o.Raw = False,
    device: o.Device = None,
    dtype: o.Dtype = None,
    base_url: o.BaseUrl = None,
    server: o.Server = None,
    api_key_env: o.ApiKeyEnv = None,
    extra_body: o.ExtraBody = None,
) -> None:
    """Serve a local page that samples, parses and compares as you move the temperature."""
    treemelt.explore(**o.given(context.params))
