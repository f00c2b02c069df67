"""An output file that a run can be killed over and resume.

The file holds the first of its journal's rows, or else it is one that the journal was about to
replace. So a file cut at any byte can be completed, and any other file is someone else's.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from hf_hiergnn.jobs import migration
from hf_hiergnn.jobs.identity import TableRow, full_id, identify
from hf_hiergnn.jobs.journal import JOURNAL_VERSION, Journal, Ticket, journal_of
from hf_hiergnn.jobs.lines import ROW_FORMATS, Layout, ResultRow, plain_values
from hf_hiergnn.jobs.settings import COLUMNS, check_settings
from hf_hiergnn.readers.rows import Row
from hf_hiergnn.render.files import replacing

RESULT_COLUMNS = ["id", "summary_text", "error"]


def is_output(path: Path) -> bool:
    """Tell whether a file is the output of an earlier run."""
    return path.exists() and journal_of(path).exists()


def check_output(path: Path) -> None:
    """Raise if results cannot be written to this path."""
    if path.is_dir():
        raise ValueError(f"The output {path} is a folder. Name a file.")
    if path.exists() and not path.is_file():
        raise ValueError(f"The output {path} is not a file. With no --output, rows go to stdout.")
    if is_output(path):  # A run that was begun goes on, whatever its name.
        return
    if path.suffix.lower() not in ROW_FORMATS:
        raise ValueError(
            f"Results cannot be written as {path.suffix}. Name a .jsonl, .json, .csv or .tsv file "
            "for rows, or a .md, .docx or .html file for one brief."
        )
    if path.exists() and path.stat().st_size:
        raise ValueError(f"{path} exists and this command did not write it. Name another output.")


def warning_column(kept: list[str] | dict[str, Any]) -> str:
    """Name the column of warnings, which gives way to a kept column of the same name."""
    return "summary_warning" if "warning" in kept else "warning"


@contextmanager
def open_results(
    path: Path, columns: list[str], settings: dict[str, Any]
) -> Iterator["ResultFile"]:
    """Open an output to write or resume, in the format that its ending names."""
    check_output(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    place = journal_of(path)
    settings = settings | {COLUMNS: [*columns, warning_column(columns)]}
    try:
        if not path.exists() and place.exists():
            _discard(place)
        with closing((journal := Journal(place)).database):
            yield ResultFile(path, journal, json.loads(json.dumps(settings, default=str)))
    except sqlite3.Error as error:
        raise ValueError(_trouble(path, error)) from None


def _discard(place: Path) -> None:
    """Deleting the output starts afresh, whatever the state of its journal, unless it is in use."""
    try:
        with closing((journal := Journal(place)).database):
            journal.lock()
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise
    shutil.rmtree(place) if place.is_dir() else place.unlink()


def _trouble(path: Path, error: sqlite3.Error | None = None) -> str:
    name, journal = getattr(error, "sqlite_errorname", ""), journal_of(path)
    if name == "SQLITE_BUSY":
        return f"Another run is writing to {path}."
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")):
        return (
            f"The journal {journal} cannot be written ({error}). Make it and its folder writable, "
            "with room on the disk, or name another output."
        )
    return (
        f"The journal {journal} is damaged, so the run cannot go on. Name another output, or "
        f"delete {path} to start again."
    )


class ResultFile:
    """An output file, kept in step with its journal."""

    def __init__(self, path: Path, journal: Journal, settings: dict[str, Any]) -> None:
        self.path, self.journal = path, journal
        self._folder, self._numbers = path.resolve().parent, count(1)
        self._checked_tables: set[int] = set()
        if (version := journal.lock()) > JOURNAL_VERSION:
            raise ValueError(f"{path} has journal version {version}. Upgrade hf_hiergnn.")
        path.open("ab").close()  # A file that is read-only fails here.
        self._columns = settings[COLUMNS]
        with self._rewritten():  # A refusal undoes the migration too.
            if not version:
                journal.create()
            elif version < JOURNAL_VERSION:
                migration.migrate(journal, version, path)
            if journal.has_work():
                check_settings(path, journal.fact("settings"), settings)
            self._refuse_a_foreign_file()
            journal.begin_run()
            journal.record(settings=settings)
        self._has_old_rows = migration.has_old_rows(journal)

    def _file_hash(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _refuse_a_foreign_file(self) -> None:
        if not self.path.stat().st_size or self.journal.fact("replacing") == self._file_hash():
            return
        if (layout := self.journal.fact("layout")) is None:
            raise ValueError(_trouble(self.path))
        with self.path.open("rb") as file:
            if not Layout(**layout).matches(file, self.journal.rows()):
                raise ValueError(
                    f"{self.path} was changed by another program. Name another output."
                )

    @contextmanager
    def _rewritten(self) -> Iterator[None]:
        """Let the journal's rows change, and then replace the file in one step."""
        with self.journal.transaction():
            yield
            columns = self._columns
            if self.journal.count_stale() and "stale" not in columns:
                columns = [*columns, "stale"]
            # Only a run that an older release began can have another ending.
            self._layout = Layout(ROW_FORMATS.get(self.path.suffix.lower(), "jsonl"), columns)
            self.journal.record(layout=vars(self._layout), replacing=self._file_hash())
        with replacing(self.path) as file:
            file.write(self._layout.header)
            file.writelines(self._layout.encode(self.journal.rows()))
            file.write(self._layout.footer)
        self._written = self.journal.one("SELECT count(*) FROM results")

    def register(self, document: Row) -> tuple[Ticket, Row | None]:
        """Note the next input. Return it under its id here, or None if it has its summary."""
        journal, identity = self.journal, identify(document, self._folder)
        ticket = Ticket(next(self._numbers), journal.source_number(identity.source), identity)
        if isinstance(document, TableRow) and ticket.source not in self._checked_tables:
            self._refuse_another_column(document, ticket.source)
        ids = [document.id, full_id(document)]
        if self._has_old_rows:
            migration.recognize(journal, ticket, document)
        place = journal.claim(ticket, ids)
        if place is None:
            return ticket, replace(document, id=journal.id_for(ticket, ids))
        journal.identify(place, ticket)
        id_ = journal.id_for(ticket, ids)
        journal.revise(place, plain_values({"id": id_, **document.kept}))
        return ticket, None

    def _refuse_another_column(self, document: TableRow, source: int) -> None:
        """Raise if a table's summaries were made from another column, which it still has."""
        table, before = document.table, self.journal.text_column(source)
        if before != table.text_column and before in table.columns:
            raise ValueError(
                f"{self.path} holds summaries of the column {before!r} of {document.origin}, and "
                f"not of {table.text_column!r}. Give that --text-column, or name another output."
            )
        self.journal.set_text_column(source, table.text_column)
        self._checked_tables.add(source)

    def add(self, finished: list[tuple[Ticket, ResultRow]]) -> None:
        """Write finished rows."""
        with self.journal.database:
            stored = [self.journal.add(ticket, row) for ticket, row in finished]
        with self.path.open("r+b") as file:
            file.truncate(file.seek(-len(self._layout.footer), os.SEEK_END))
            file.writelines(self._layout.encode(stored, self._written))
            file.write(self._layout.footer)
        self._written += len(stored)

    def finish(self) -> int:
        """Put the output in order, and return the number of rows kept from other inputs."""
        with self._rewritten():
            return self.journal.end_run()
