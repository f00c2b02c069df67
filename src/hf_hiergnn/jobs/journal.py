"""The SQLite file beside an output, which holds every finished row and where it came from."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hf_hiergnn.readers.rows import Row, flowed

# Version 1 has no origins and no `warning` column, and its CSV guards negative numbers too.
JOURNAL_VERSION = 2
_TABLES = """
CREATE TABLE IF NOT EXISTS settings (json TEXT);
CREATE TABLE IF NOT EXISTS rows (
    place INTEGER PRIMARY KEY, key BLOB, digest BLOB, failed INTEGER, json TEXT);
CREATE INDEX IF NOT EXISTS rows_by_key ON rows (key);
CREATE TABLE IF NOT EXISTS attempts (digest BLOB PRIMARY KEY, count INTEGER);
CREATE TABLE IF NOT EXISTS origins (key BLOB PRIMARY KEY, origin BLOB);
CREATE TEMP TABLE inputs (number INTEGER PRIMARY KEY, name BLOB, key BLOB, digest BLOB);
CREATE INDEX inputs_by_name ON inputs (name);
CREATE INDEX inputs_by_key ON inputs (key);
"""
_CURRENT = "FROM inputs JOIN rows USING (key, digest)"


class Ticket(NamedTuple):
    """A document's place in the journal. The key tells repeated ids apart."""

    key: bytes
    digest: bytes


def journal_of(output: Path) -> Path:
    """Return the path of an output file's journal."""
    return output.with_name(f".{output.name}.journal")


def _hash(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).digest()[:16]


class Journal:
    """The database of a run's finished rows, from which its output is written and resumed."""

    def __init__(self, path: Path) -> None:
        self.database = sqlite3.connect(path, timeout=0)

    def open(self) -> int:
        """Lock the journal until the process ends, and return its version."""
        self.database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        version = self._one("PRAGMA user_version") or JOURNAL_VERSION
        if version <= JOURNAL_VERSION:
            self.database.executescript(f"{_TABLES} PRAGMA user_version={version};")
        return version

    def _one(self, query: str, *values: Any) -> Any:
        found = self.database.execute(query, values).fetchone()
        return found and found[0]

    def settings(self) -> dict[str, Any]:
        return json.loads(self._one("SELECT json FROM settings") or "{}")

    def has_work(self) -> bool:
        return bool(self._one("SELECT count(*) FROM rows WHERE NOT failed"))

    def restart(self, settings: dict[str, Any]) -> None:
        with self.database:
            self.database.execute("DELETE FROM rows WHERE failed")
            self.database.execute("DELETE FROM settings")
            self.database.execute("INSERT INTO settings VALUES (?)", (json.dumps(settings),))

    def rows(self, current_only: bool = False) -> Iterator[dict[str, Any]]:
        query = f"{_CURRENT} ORDER BY number" if current_only else "FROM rows ORDER BY place"
        return (json.loads(row) for (row,) in self.database.execute(f"SELECT json {query}"))

    def register(self, document: Row, origin: str | None) -> tuple[Ticket, bool]:
        """Call this for each input in order. Also says whether another file has taken its id."""
        own, name = origin and _hash(origin), _hash(document.id)
        ticket = self._ticket(name, document)
        owner = self._one(
            "SELECT origin FROM origins JOIN rows USING (key) WHERE key = ?", ticket.key
        )
        if taken := bool(own) and owner not in (None, own) and not self.has(ticket):
            ticket = self._ticket(name := _hash(origin, document.id), document)
        self.database.execute("INSERT INTO inputs VALUES (NULL, ?, ?, ?)", (name, *ticket))
        if own:
            self.database.execute("REPLACE INTO origins VALUES (?, ?)", (ticket.key, own))
        return ticket, taken

    def _ticket(self, name: bytes, document: Row) -> Ticket:
        last = self._one("SELECT key FROM inputs WHERE name = ? ORDER BY number DESC LIMIT 1", name)
        key = name if last is None else _hash(last.hex())
        return Ticket(key, _hash(key.hex(), flowed(document.text), document.kept, document.error))

    def has(self, ticket: Ticket) -> bool:
        return bool(self._one("SELECT 1 FROM rows WHERE key = ? AND digest = ?", *ticket))

    def crashes(self, ticket: Ticket) -> int:
        """Count the runs that were killed or crashed while they worked on this document."""
        return self._one("SELECT count FROM attempts WHERE digest = ?", ticket.digest) or 0

    def attempt(self, tickets: list[Ticket], change: int = 1) -> None:
        with self.database:
            self.database.executemany(
                "INSERT INTO attempts VALUES (?1, ?2) "
                "ON CONFLICT (digest) DO UPDATE SET count = count + ?2",
                [(ticket.digest, change) for ticket in tickets],
            )

    def add(self, ticket: Ticket, row: dict[str, Any]) -> dict[str, Any]:
        """Within a transaction. Returns the row as it will be read back."""
        stored = json.dumps(row, default=str)
        self.database.execute(
            "INSERT INTO rows VALUES (NULL, ?, ?, ?, ?)", (*ticket, "error" in row, stored)
        )
        self.database.execute("DELETE FROM attempts WHERE digest = ?", (ticket.digest,))
        return json.loads(stored)

    def put_in_order(self, whole_tables: set[str]) -> int:
        """Move this run's rows to the end, in input order, and return the number of others.

        Rows of changed documents are deleted, as are those that one of `whole_tables` no longer
        has.
        """
        top, execute = self._one("SELECT coalesce(max(place), 0) FROM rows"), self.database.execute
        stale = "DELETE FROM rows WHERE place <= ? AND key IN (SELECT key FROM"
        with self.database:
            execute(
                f"INSERT INTO rows SELECT ? + number, key, digest, failed, json {_CURRENT}", (top,)
            )
            execute(f"{stale} inputs)", (top,))
            for origin in whole_tables:
                execute(f"{stale} origins WHERE origin = ?)", (top, _hash(origin)))
        return self._one("SELECT count(*) FROM rows WHERE place <= ?", top)
