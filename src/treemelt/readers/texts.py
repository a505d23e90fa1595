"""Texts written elsewhere, as rows of a run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from treemelt.core.errors import InputError
from treemelt.core.progress import notice
from treemelt.core.text import whole_characters
from treemelt.readers import files, treebanks, wikipedia
from treemelt.readers.cells import Table, first_steps
from treemelt.readers.conversations import CONVERSATION_COLUMNS
from treemelt.readers.documents import DOCUMENTS, read_document
from treemelt.readers.logs import openai
from treemelt.readers.rows import TABLES, frame_table, is_frame, is_table, read_tables
from treemelt.readers.text_tables import USUAL_COLUMNS, AsWritten, read_text_table
from treemelt.readers.text_tables import Reading as Reading
from treemelt.trees.forest import Forest

MAX_TEXT_CHARACTERS = 10_000_000


@dataclass
class TextFile:
    """The texts of a file, an article or a DataFrame."""

    place: str  # as the user named it, which may be its folder
    path: Path | None = None
    is_document: bool = False  # its rows are named by `file`, and not by a model
    tables: list[Table] = field(default_factory=list)  # until they are read into `rows`
    rows: list[dict[str, Any]] = field(default_factory=list)
    as_written: list[AsWritten] = field(default_factory=list)  # one for each of `rows`

    @property
    def address(self) -> str:
        """The same wherever the file is named from."""
        return str(self.path.resolve()) if self.path else str(self.rows[0].get("file"))

    def add_document(self, text: str, name: str, source: str, **columns: Any) -> None:
        self.is_document = True
        self.as_written.append((None, None, text))
        self.rows.append(
            {
                "text": whole_characters(text),
                "status": "ok" if text.strip() else "invalid",
                "continues": False,
                "source": whole_characters(source),
                "file": whole_characters(name),
                **columns,
            }
        )


def read_texts(places: Iterable[Any], reading: Reading) -> list[dict[str, Any]]:
    """A row for each text in files, folders, `wikipedia:TITLE` articles and DataFrames."""
    return [row for file in read_files(places, reading) for row in file.rows]


def read_files(places: Iterable[Any], reading: Reading) -> list[TextFile]:
    """The files that hold texts. A notice names others, such as a summary beside its log."""
    skipped: list[files.NothingToRead] = []

    @contextmanager
    def skipping() -> Iterator[None]:
        try:
            yield
        except files.NothingToRead as error:
            skipped.append(error)

    found, places = [], list(places)
    names = dict.fromkeys(str(place) for place in places if not is_frame(place))
    seen: set[str] = set()  # a file may be named on its own and through its folder
    for place in places:
        for file, source in _files_at(place, alone=len(names) == 1):
            if file.path is None or file.address not in seen:
                seen.add(file.address if file.path else "")
                with skipping():
                    _load(file, source, reading)
                    found.append(file)
    # A batch's replies are in one file, and their prompts in another.
    batches = openai.join_batches([table.rows for file in found for table in file.tables])
    for file in found:
        for table in file.tables:
            with skipping():
                _read_table(file, table, reading, batches)
        file.tables = []
    found = [file for file in found if file.rows]
    if not found:
        raise skipped[0] if skipped else InputError(_no_reply(places))
    for error in skipped:
        notice(f"Skipped: {error}")
    if unanswered := batches.unanswered:
        notice(
            f"{len(unanswered):,} of a batch's {len(batches.requests):,} requests have no result "
            f"in these files, such as {unanswered[0]!r:.60}, and are left out. Name the batch's "
            "output file and its error file in the same command, or submit those requests again."
        )
    _name_sources([row for file in found for row in file.rows], reading)
    return found


def _no_reply(places: list[Any]) -> str:
    if not places:
        return "There is no file to read. Give at least one."
    return f"{places[0]} holds a batch's requests, and no reply. Name its output file too."


def _read_table(file: TextFile, table: Table, reading: Reading, batches: openai.Batches) -> None:
    if not table.rows:
        raise files.NothingToRead(
            f"{file.path or file.place} holds no text. Check that it has rows."
        )
    if not openai.is_batch_input(table.rows):
        rows, as_written = read_text_table(table, file.path, reading, batches)
        file.rows += rows
        file.as_written += as_written


def _name_sources(rows: list[dict[str, Any]], reading: Reading) -> None:
    """Apply --source and --origin, and split a source that has texts of two origins."""
    for row in rows:
        row["source"] = whole_characters(reading.source or row["source"])
        row["origin"] = row.get("origin") or reading.origin or "unknown"
        if len(row["text"]) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"A text in {row.get('file') or row['source']} has {len(row['text']):,} "
                f"characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split it into chapters."
            )
    origins = Counter(source for source, _ in {(row["source"], row["origin"]) for row in rows})
    for row in rows:
        if origins[row["source"]] > 1:
            row["source"] += f" ({row['origin']})"


def _files_at(place: Any, alone: bool) -> Iterator[tuple[TextFile, str]]:
    """Each file, and the source that it has if it is a document."""
    if is_frame(place):
        yield TextFile("The DataFrame", tables=[frame_table(place)]), ""
    elif not isinstance(place, str | Path):
        raise InputError(f"{place!r:.60} is no file. Give paths, or a pandas DataFrame.")
    elif isinstance(place, str) and place.startswith(wikipedia.PREFIX):
        title, text = wikipedia.fetch(place.removeprefix(wikipedia.PREFIX))
        article = TextFile(place)
        article.add_document(text, title, "Wikipedia", origin="human")
        yield article, ""
    elif (path := Path(place).expanduser()).is_dir():
        yield from ((TextFile(str(place), file), path.resolve().name) for file in _in_folder(path))
    else:
        yield TextFile(str(place), path), files.stem(path) if alone else path.resolve().parent.name


def _in_folder(folder: Path) -> list[Path]:
    kinds = (*DOCUMENTS, *TABLES)
    found = [path for path in sorted(folder.rglob("*")) if path.is_file() and _wanted(path, folder)]
    if others := [path for path in found if files.kind(path) not in kinds]:
        notice(
            f"Skipped {len(others):,} file(s) of other kinds in {folder}, such as {others[0].name}."
        )
    if len(others) == len(found):
        raise InputError(f"{folder} holds no text. Give files ending {', '.join(kinds)}.")
    return [path for path in found if files.kind(path) in kinds]


def _wanted(file: Path, folder: Path) -> bool:
    """Not hidden, not the lock of an open Office file, and not part of a run in the folder."""
    relative = file.relative_to(folder)
    hidden = any(part.startswith((".", "~$")) for part in relative.parts)
    in_run = any((folder / above / "run.json").exists() for above in relative.parents)
    return not hidden and not in_run


def _text_columns(reading: Reading) -> list[str]:
    named = first_steps(filter(None, [reading.columns.get("text")]))
    return [*named, *USUAL_COLUMNS["text"], *CONVERSATION_COLUMNS]


def holds_table(path: str | Path, reading: Reading) -> bool:
    if reading.columns and files.kind(path) == "":
        return True
    return is_table(path, _text_columns(reading), reading.encoding)


def _load(file: TextFile, source: str, reading: Reading) -> None:
    if (path := file.path) is None:
        return
    kind = files.kind(path)
    if holds_table(path, reading):
        usual = [name for names in USUAL_COLUMNS.values() for name in names]
        others = [*first_steps(reading.columns.values()), *usual]
        file.tables = read_tables(path, _text_columns(reading), others, encoding=reading.encoding)
    elif kind == ".conllu":
        for document in treebanks.read_conllu(path, reading.encoding):
            name = f"{path.name}: {document.name}" if document.name else path.name
            trees = {"brackets": document.source} if document.has_trees else {}
            file.add_document(document.text, name, source, **trees)
    elif kind not in (*DOCUMENTS, "") and path.exists():
        raise files.unknown_format(path, kind)
    elif isinstance(text := read_document(path, reading.encoding), Forest):
        brackets = "\n".join(tree.brackets() for tree in text)
        file.add_document("\n".join(t.text for t in text), path.name, source, brackets=brackets)
    else:
        file.add_document(text, path.name, source)


def read_named_texts(
    places: Iterable[Any], reading: Reading
) -> tuple[list[dict[str, Any]], list[str]]:
    """As `read_texts`, with what to call each text: its file, and its number in that file."""
    found = read_files(places, reading)
    uses = Counter(file.path.name for file in found if file.path)
    names = []
    for file in found:
        label = file.place
        if file.path:
            label = file.path.name if uses[file.path.name] == 1 else str(file.path)
        if label == "-":
            label = "stdin"
        for number, row in enumerate(file.rows, 1):
            names.append(str(row["file"]) if file.is_document else f"{label} #{number}")
    return [row for file in found for row in file.rows], names
