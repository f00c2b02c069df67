"""What makes an input the same document as one that an output already holds."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hf_hiergnn.readers.rows import Row

STDIN = "-"


@dataclass(frozen=True)
class Table:
    """Which part of a file a table's rows were read from."""

    sheet: str | None
    text_column: str
    columns: frozenset[str]


@dataclass(frozen=True, kw_only=True)
class TableRow(Row):
    """A row of a table."""

    table: Table
    own_id: str  # without its file's name
    id_column: str | None  # None where the id is only the row's number


class Source(NamedTuple):
    """A file, or one sheet of it. The file is named relative to the output's folder."""

    file: str | None
    sheet: str | None = None


class Identity(NamedTuple):
    """A document as a journal knows it."""

    source: Source
    id_column: str | None  # "" for an id from no column, such as a path; None for a mere number
    name: bytes  # of its id. A row that has none is told from its twins by its kept columns.
    text: bytes


def digest(*parts: Any) -> bytes:
    """Hash values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).digest()[:16]


def identify(document: Row, folder: Path) -> Identity:
    """Describe a document for the journal of an output in `folder`."""
    file, sheet, id_column, id_ = _relative(document.origin, folder), None, None, document.id
    if isinstance(document, TableRow):
        sheet, id_column, id_ = document.table.sheet, document.id_column, document.own_id
    elif file is None:  # Examples to score do not say where their ids came from.
        id_column = None if id_.rpartition("#")[2].isdigit() else ""
    elif file != STDIN:
        id_column, id_ = "", ""
    name = digest(document.kept) if id_column is None else digest(id_column, id_)
    # Words and pages alone: how a reader lays them out may change from release to release.
    words = [" ".join(page.split()) for page in document.text.split("\f")]
    return Identity(Source(file, sheet), id_column, name, digest(words, document.error))


def _relative(origin: Path | None, folder: Path) -> str | None:
    """Name a file relative to the output's folder, so that the two can move together."""
    if origin is None:
        return None
    if origin == Path(STDIN):
        return STDIN
    try:
        return Path(os.path.relpath(origin.resolve(), folder)).as_posix()
    except ValueError:  # On another of Windows' drives.
        return str(origin.resolve())


def full_id(document: Row) -> str:
    """Return a document's id with its file and sheet, for where another has its short one."""
    if document.origin is None:
        return document.id
    if not isinstance(document, TableRow):
        return document.origin.as_posix()
    parts = document.origin.as_posix(), document.table.sheet, document.own_id
    return "#".join(filter(None, parts))
