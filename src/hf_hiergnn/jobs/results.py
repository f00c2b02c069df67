"""An output file that a run can be killed over and resume.

The file is always a prefix of its journal's rows. So a file cut at any byte can be completed, and
any other file is someone else's.
"""

import json
import os
import shutil
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hf_hiergnn.checkpoints.base.catalog import is_older_bundle
from hf_hiergnn.jobs.journal import JOURNAL_VERSION, Journal, Ticket, journal_of
from hf_hiergnn.jobs.lines import ResultRow, csv_line, json_line, plain_values
from hf_hiergnn.readers.rows import Row, flowed
from hf_hiergnn.results import AnswerSpan

PRECISION_USED = "precision used"  # a setting that may change between runs, with a warning
RESULT_COLUMNS = ["id", "summary_text", "error"]
_OF_AN_ANSWER = AnswerSpan.__required_keys__


def is_output(path: Path) -> bool:
    """Tell whether a file is the output of an earlier run."""
    return journal_of(path).exists()


def check_output(path: Path) -> None:
    """Raise if results cannot be written to this path."""
    if path.is_dir():
        raise ValueError(f"The output {path} is a folder. Name a file.")
    if path.exists() and path.stat().st_size and not is_output(path):
        raise ValueError(f"{path} exists and this command did not write it. Name another output.")


@contextmanager
def open_results(
    path: Path, columns: list[str], settings: dict[str, Any]
) -> Iterator["ResultFile"]:
    """Open an output to write or resume: JSON Lines, or CSV if its name ends in .csv."""
    check_output(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    place, journal = journal_of(path), None
    try:
        if not path.exists() and place.exists():
            _discard(place)
        journal = Journal(place)
        yield ResultFile(path, journal, columns, json.loads(json.dumps(settings, default=str)))
    except sqlite3.Error as error:
        raise ValueError(_trouble(path, error)) from None
    finally:
        if journal is not None:
            journal.database.close()


def _discard(place: Path) -> None:
    """Deleting the output starts afresh, whatever the state of its journal, unless it is in use."""
    try:
        with closing((journal := Journal(place)).database):
            journal.open()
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

    def __init__(
        self, path: Path, journal: Journal, columns: list[str], settings: dict[str, Any]
    ) -> None:
        self.path, self.journal = path, journal
        self._is_csv = path.suffix.lower() == ".csv"
        self._tables: dict[str, bool] = {}  # whether each was read to its end
        if (version := journal.open()) > JOURNAL_VERSION:
            raise ValueError(f"{path} has journal version {version}. Upgrade hf_hiergnn.")
        self._first_version = version == 1
        self._holds_warnings = not self._first_version and "warning" not in columns
        if journal.has_work() and "answer" not in journal.settings().get("columns", ()):
            columns = [name for name in columns if name != "answer"]  # begun by an older release
        settings = settings | {"columns": columns + ["warning"] * self._holds_warnings}
        if journal.has_work():
            self._refuse_other_settings(journal.settings(), settings)
        self._columns = journal.settings().get("columns")
        if path.exists() and not self._file_is_a_prefix():
            changed = f"{path} was changed by another program. Name another output."
            raise ValueError(changed if self._columns else _trouble(path))
        with self._rewritten():
            journal.restart(settings)
            self._columns = settings["columns"]

    def _refuse_other_settings(self, saved: dict[str, Any], settings: dict[str, Any]) -> None:
        changed = [name for name in saved | settings if saved.get(name) != settings.get(name)]
        if PRECISION_USED in changed:  # The default follows the device, which may change.
            changed.remove(PRECISION_USED)
            if PRECISION_USED in saved and not changed:
                warnings.warn(
                    f"{self.path} was begun in {saved[PRECISION_USED]}, and the rest is written in "
                    f"{settings[PRECISION_USED]}, which may word a summary differently.",
                    stacklevel=1,
                )
        if changed == ["model"] and is_older_bundle(saved["model"], settings["model"]):
            warnings.warn(
                f"{self.path} was begun with older weights of this model. Its rows stay, and the "
                "newer weights write the rest.",
                stacklevel=1,
            )
        elif changed:
            raise ValueError(
                f"{self.path} was written with another {', '.join(changed)}. Name another "
                "output, or delete it to start again."
            )

    def _line(self, row: ResultRow) -> bytes:
        if not self._is_csv:
            return json_line(row)
        if isinstance(answer := row.get("answer"), dict) and answer.keys() >= _OF_AN_ANSWER:
            row = row | {"answer": answer["text"]}
        return csv_line([row.get(name) for name in self._columns or ()], self._first_version)

    def _lines(self) -> Iterator[bytes]:
        if self._is_csv and self._columns:
            # Excel reads a CSV as UTF-8 only if it has a byte-order mark.
            yield b"\xef\xbb\xbf" + csv_line(self._columns, self._first_version)
        yield from map(self._line, self.journal.rows())

    def _file_is_a_prefix(self) -> bool:
        with self.path.open("rb") as file:
            agrees = all(line.startswith(file.read(len(line))) for line in self._lines())
            return agrees and not file.read(1)

    @contextmanager
    def _rewritten(self) -> Iterator[None]:
        """Empty the file while the journal changes, so that a crash leaves the two consistent."""
        with self.path.open("wb") as file:
            try:
                yield
            finally:
                file.writelines(self._lines())

    def register(self, document: Row) -> tuple[Ticket, Row]:
        """Note an input row. If another file's row has its id, add its file's name to the id."""
        origin = self._origin(document)
        if origin is not None and (document.in_table or origin in self._tables):
            self._tables[origin] = document.in_table
        ticket, taken = self.journal.register(document, origin)
        if taken and document.origin is not None:
            row = f"#{document.id.rpartition('#')[2]}" * document.in_table
            document = replace(document, id=document.origin.as_posix() + row)
        return ticket, document

    def _origin(self, document: Row) -> str | None:
        """Name a row's file relative to the output, so that the two can move together."""
        if document.origin is None:
            return None
        if document.origin == Path("-"):
            return flowed(document.text)
        try:
            return Path(
                os.path.relpath(document.origin.resolve(), self.path.resolve().parent)
            ).as_posix()
        except ValueError:  # On another of Windows' drives.
            return str(document.origin.resolve())

    def add(self, finished: list[tuple[Ticket, ResultRow, str | None]]) -> None:
        """Write finished rows, each with its warning."""
        stored = []
        with self.journal.database:
            for ticket, row, warning in finished:
                if warning and self._holds_warnings:
                    row = row | {"warning": warning}
                elif warning:
                    warnings.warn(f"{row['id']}: {warning}", stacklevel=1)
                if self._first_version:
                    row = {name: row[name] for name in row if name in (self._columns or ())}
                as_it_was = self._is_csv and self._first_version
                stored.append(self.journal.add(ticket, row if as_it_was else plain_values(row)))
        with self.path.open("ab") as file:
            file.writelines(map(self._line, stored))

    def finish(self) -> int:
        """Put the output in order, and return the number of rows kept from other inputs."""
        with self._rewritten():
            return self.journal.put_in_order(
                {name for name, whole in self._tables.items() if whole}
            )
