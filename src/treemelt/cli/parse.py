"""`treemelt parse`."""

import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

import typer
from typer import Option

from treemelt.cli import options as o
from treemelt.cli.reading_options import Encoding
from treemelt.core.errors import InputError
from treemelt.core.plain import to_json
from treemelt.core.progress import notice
from treemelt.core.text import printable

Format = Literal["brackets", "pretty", "conllu", "svg", "json"]


def parse(
    text: Annotated[
        str | None, typer.Argument(help="The text. Without it or --file, standard input.")
    ] = None,
    file: Annotated[
        str | None, Option(metavar="FILE", help="Text, Word, PDF, CoNLL-U or Penn brackets.")
    ] = None,
    tokenized: Annotated[
        bool, Option("--tokenized", help="A sentence a line, with words split on spaces.")
    ] = False,
    form: Annotated[
        Format | None, Option("--format", help="[default: pretty, or brackets when piped]")
    ] = None,
    parser: o.Parser = None,
    encoding: Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Parse text into trees: English, or another language with --parser."""
    if text is not None and file is not None:
        raise InputError("There is both a text and --file. Give one of the two.")
    if text is None and file is None and sys.stdin.isatty():
        raise InputError(
            'There is no text. Give some, as in treemelt parse "I ran.", or use --file.'
        )
    from treemelt.api import trees as api
    from treemelt.readers.documents import text_or_trees

    if text is None or text == "-":
        forests = api.parse_file(file or "-", tokenized, encoding, parser)
    else:
        o.warn_of_file_names([text])
        forests = api.forests(text_or_trees(text), tokenized, parser)

    def trees() -> Iterator[Any]:
        warned, count = False, 0
        for forest in forests:
            if not warned and not forest.readable.all():
                notice(api.unread_warning(parser))
                warned = True
            count += len(forest)
            yield from forest
        if not count:
            notice("There is no sentence in the text.")

    form = "json" if as_json else form or ("pretty" if sys.stdout.isatty() else "brackets")
    sys.stdout.writelines(_pieces(trees(), form))


def _pieces(trees: Iterable[Any], form: Format) -> Iterator[str]:
    if form == "json":
        yield "["
        for number, tree in enumerate(trees):
            if number:
                yield ",\n"
            yield to_json(tree.to_dict())
        yield "]\n"
    elif form == "svg":
        from treemelt.trees.drawing import stacked

        yield stacked([tree.svg() for tree in trees]) + "\n"
    elif form == "conllu":
        yield from (
            f"# sent_id = {number}\n{tree.conllu()}" for number, tree in enumerate(trees, start=1)
        )
    elif form == "pretty":
        yield from (f"{tree.pretty()}\n\n" for tree in trees)
    else:
        yield from (printable(tree.brackets()) + "\n" for tree in trees)
