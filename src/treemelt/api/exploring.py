"""The live explorer."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from treemelt.api.sweeping import configure, split_sampler
from treemelt.backends.backend import StreamingBackend
from treemelt.backends.selection import make_backend
from treemelt.core.progress import notice
from treemelt.parsing.choosing import ParserNames, Parsers
from treemelt.pipeline.sampling import source_name
from treemelt.reporting.explorer.server import ExplorerServer
from treemelt.reporting.explorer.views import Views

EXPLORER_TOKENS = 48


def explorer(
    model: str | Path, port: int = 0, parser: ParserNames = None, **options: Any
) -> ExplorerServer:
    parsers = Parsers().adding(parser)
    options.setdefault("max_tokens", EXPLORER_TOKENS)
    sampler, options = split_sampler(options)
    settings, execution = configure(model, **options)
    # The model is loaded here in any case, and a cluster would not stream.
    backend, inside = make_backend(settings, replace(execution, scheduler=None)), None
    assert isinstance(backend, StreamingBackend)
    if not settings.remote:
        from treemelt.backends.local import LocalBackend
        from treemelt.models.scorer import TextScorer
        from treemelt.reporting.explorer.inside import Inside

        assert isinstance(backend, LocalBackend)
        inside = Inside(backend, TextScorer(settings.model, execution.device, settings.dtype))
    views = Views(source_name(settings.model), backend, sampler, inside, parsers)
    return ExplorerServer(views, port)


def explore(model: str | Path, port: int = 0, **options: Any) -> None:
    """Serve the explorer on this computer until interrupted.

    It takes the options of `sample`, and `parser`.
    """
    with explorer(model, port, **options) as server, suppress(KeyboardInterrupt):
        notice(f"Open {server.url} in a browser. Press Ctrl-C to stop.")
        server.serve_forever()
