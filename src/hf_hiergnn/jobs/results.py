"""An output file that a run can be killed over and resume.

A small SQLite journal beside the file holds every finished row, and the file is always a prefix of
those rows. So a file cut at any byte can be completed, and any other file is someone else's.
"""

import csv
import hashlib
import io
import json
import sqlite3
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from hf_hiergnn.catalog import is_older_bundle
from hf_hiergnn.readers.document import Document

RESULT_COLUMNS = ["id", "summary_text", "error"]
JOURNAL_VERSION = 1
_TABLES = """
CREATE TABLE IF NOT EXISTS settings (json TEXT);
CREATE TABLE IF NOT EXISTS rows (
    place INTEGER PRIMARY KEY, key BLOB, digest BLOB, failed INTEGER, json TEXT);
CREATE INDEX IF NOT EXISTS rows_by_key ON rows (key);
CREATE TABLE IF NOT EXISTS attempts (digest BLOB PRIMARY KEY, count INTEGER);
CREATE TEMP TABLE inputs (number INTEGER PRIMARY KEY, name BLOB, key BLOB, digest BLOB);
CREATE INDEX inputs_by_name ON inputs (name);
CREATE INDEX inputs_by_key ON inputs (key);
"""
_CURRENT = "FROM inputs JOIN rows USING (key, digest)"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")

ResultRow = dict[str, Any]


class Ticket(NamedTuple):
    """A document's place in the journal. The key tells repeated ids apart."""

    key: bytes
    digest: bytes


def _journal_of(output: Path) -> Path:
    return output.with_name(f".{output.name}.journal")


def is_output(path: Path) -> bool:
    return _journal_of(path).exists()


def _hash(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).digest()[:16]


def json_line(row: ResultRow) -> bytes:
    line = json.dumps(row, ensure_ascii=False, default=str) + "\n"
    return line.encode(errors="backslashreplace")


def _csv_line(cells: list[Any]) -> bytes:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    safe = [
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
        else cell
        for cell in cells
    ]
    line = io.StringIO()
    csv.writer(line).writerow(json.dumps(c) if isinstance(c, list | dict) else c for c in safe)
    return line.getvalue().encode(errors="backslashreplace")


class ResultFile:
    """JSON Lines, or CSV with the given `columns` if the name ends in .csv."""

    def __init__(self, path: Path, columns: list[str], settings: dict[str, Any]) -> None:
        self.path = path
        self._columns = columns if path.suffix.lower() == ".csv" else None
        self.check_path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._journal = sqlite3.connect(_journal_of(path), timeout=0)
        try:
            self._open(json.loads(json.dumps(settings | {"columns": columns}, default=str)))
        except BaseException as error:
            self._journal.close()
            if getattr(error, "sqlite_errorname", None) == "SQLITE_BUSY":
                raise ValueError(f"Another run is writing to {path}.") from None
            raise

    @staticmethod
    def check_path(path: Path) -> None:
        if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv", ".gz"):
            raise ValueError(
                f"Results cannot be written as {path.suffix}. Name a .jsonl or .csv file."
            )
        if path.is_dir():
            raise ValueError(f"The output {path} is a folder. Name a file.")
        if path.exists() and path.stat().st_size and not is_output(path):
            raise ValueError(
                f"{path} exists and this command did not write it. Name another output."
            )

    def _open(self, settings: dict[str, Any]) -> None:
        journal = self._journal
        # The lock lasts until the process ends, however it ends.
        journal.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        if (version := self._one("PRAGMA user_version")) > JOURNAL_VERSION:
            raise ValueError(f"{self.path} has journal version {version}. Upgrade hf_hiergnn.")
        journal.executescript(f"{_TABLES} PRAGMA user_version={JOURNAL_VERSION};")
        if not self.path.exists():  # Deleting the output starts afresh.
            journal.executescript("DELETE FROM rows; DELETE FROM attempts;")
        if self._one("SELECT count(*) FROM rows WHERE NOT failed"):
            saved = json.loads(self._one("SELECT json FROM settings"))
            if is_older_bundle(saved.get("model"), settings.get("model")):
                warnings.warn(
                    f"{self.path} was begun with older weights of this model. Its rows stay, and "
                    "the newer weights write the rest.",
                    stacklevel=1,
                )
                saved["model"] = settings["model"]
            if changed := [
                name for name in saved | settings if saved.get(name) != settings.get(name)
            ]:
                raise ValueError(
                    f"{self.path} was written with another {', '.join(changed)}. Name another "
                    "output, or delete it to start again."
                )
        if self.path.exists() and not self._file_is_a_prefix():
            raise ValueError(f"{self.path} was changed by another program. Name another output.")
        self._rewrite(
            ("DELETE FROM rows WHERE failed", ()),
            ("DELETE FROM settings", ()),
            ("INSERT INTO settings VALUES (?)", (json.dumps(settings),)),
        )

    def _one(self, query: str, *values: Any) -> Any:
        found = self._journal.execute(query, values).fetchone()
        return found and found[0]

    def _line(self, row_json: str, columns: list[str] | None) -> bytes:
        row = json.loads(row_json)
        return json_line(row) if columns is None else _csv_line([row.get(name) for name in columns])

    def _lines(self) -> Iterator[bytes]:
        saved = json.loads(self._one("SELECT json FROM settings") or "{}")
        columns = self._columns and saved.get("columns")
        # Excel reads a CSV as UTF-8 only if it has a byte-order mark.
        header = [b"\xef\xbb\xbf" + _csv_line(columns)] if columns else []
        rows = self._journal.execute("SELECT json FROM rows ORDER BY place")
        return chain(header, (self._line(row, columns) for (row,) in rows))

    def _file_is_a_prefix(self) -> bool:
        with self.path.open("rb") as file:
            return all(
                line.startswith(file.read(len(line))) for line in self._lines()
            ) and not file.read(1)

    def _rewrite(self, *statements: tuple[str, tuple[Any, ...]]) -> None:
        """An empty file is a prefix of the journal both before and after it changes."""
        with self.path.open("wb") as file:
            with self._journal:
                for statement in statements:
                    self._journal.execute(*statement)
            file.writelines(self._lines())

    def register(self, document: Document) -> Ticket:
        """Call this once for each input document, in order."""
        name = _hash(document.id)
        last = self._one("SELECT key FROM inputs WHERE name = ? ORDER BY number DESC LIMIT 1", name)
        key = name if last is None else _hash(last.hex())
        digest = _hash(key.hex(), document.text, document.kept, document.error)
        self._journal.execute("INSERT INTO inputs VALUES (NULL, ?, ?, ?)", (name, key, digest))
        return Ticket(key, digest)

    def has(self, ticket: Ticket) -> bool:
        return bool(self._one("SELECT 1 FROM rows WHERE key = ? AND digest = ?", *ticket))

    def deaths(self, ticket: Ticket) -> int:
        """How many runs ended while they worked on this document."""
        return self._one("SELECT count FROM attempts WHERE digest = ?", ticket.digest) or 0

    def attempt(self, tickets: list[Ticket], change: int = 1) -> None:
        with self._journal:
            self._journal.executemany(
                "INSERT INTO attempts VALUES (?1, ?2) "
                "ON CONFLICT (digest) DO UPDATE SET count = count + ?2",
                [(ticket.digest, change) for ticket in tickets],
            )

    def add(self, finished: list[tuple[Ticket, ResultRow]]) -> None:
        rows = [(*ticket, "error" in row, json.dumps(row, default=str)) for ticket, row in finished]
        with self._journal:
            self._journal.executemany("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?)", rows)
            self._journal.executemany(
                "DELETE FROM attempts WHERE digest = ?", [row[1:2] for row in rows]
            )
        with self.path.open("ab") as file:
            file.writelines(self._line(row[3], self._columns) for row in rows)

    def finish(self) -> int:
        """Put the rows in input order, without those of changed documents.

        Rows of documents that are not among this run's inputs stay, ahead of the others. Returns
        their number.
        """
        top = self._one("SELECT coalesce(max(place), 0) FROM rows")
        self._rewrite(
            (f"INSERT INTO rows SELECT ? + number, key, digest, failed, json {_CURRENT}", (top,)),
            ("DELETE FROM rows WHERE place <= ? AND key IN (SELECT key FROM inputs)", (top,)),
        )
        return self._one("SELECT count(*) FROM rows WHERE place <= ?", top)

    def current_rows(self) -> Iterator[ResultRow]:
        found = self._journal.execute(f"SELECT json {_CURRENT} ORDER BY number")
        return (json.loads(row) for (row,) in found)

    def close(self) -> None:
        self._journal.close()
