"""The SQLite file beside an output, which holds every finished row and where it came from.

A summary leaves it only when a newer summary of the same document has been stored.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from hf_hiergnn.jobs.identity import Identity, Source, digest
from hf_hiergnn.jobs.lines import ResultRow

JOURNAL_VERSION = 3
# Users' strings are stored as JSON, since SQLite refuses a file name that is not valid Unicode.
_SCHEMA = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT)",
    "CREATE TABLE sources (source INTEGER PRIMARY KEY, json TEXT UNIQUE, text_column TEXT)",
    """CREATE TABLE results (
        place INTEGER PRIMARY KEY,  -- in the output
        json TEXT,                  -- the row as the output has it
        id TEXT,
        failed INTEGER,
        source INTEGER, id_column TEXT, name BLOB, text BLOB,  -- its `Identity`
        stale TEXT,                 -- the error that kept it from being replaced
        replaced INTEGER DEFAULT 0, -- a summary of its changed text has been stored
        number INTEGER,             -- its place among this run's inputs, if it is one
        revised TEXT, revised_id TEXT  -- the row with this run's id and kept columns
    )""",
    "CREATE INDEX by_name ON results (source, name, text, number)",
    "CREATE INDEX by_text ON results (source, text, number, id_column)",
    "CREATE INDEX by_id ON results (id, source, number)",
    "CREATE TABLE crashes (document BLOB PRIMARY KEY, count INTEGER)",
    f"PRAGMA user_version={JOURNAL_VERSION}",
)
_UNCLAIMED = "number IS NULL AND NOT failed"


class Ticket(NamedTuple):
    """One of a run's inputs."""

    number: int
    source: int
    identity: Identity


def journal_of(output: Path) -> Path:
    """Return the path of an output file's journal."""
    return output.with_name(f".{output.name}.journal")


def _stored(identity: Identity) -> tuple[str | None, bytes, bytes]:
    id_column = None if identity.id_column is None else json.dumps(identity.id_column)
    return id_column, identity.name, identity.text


def _own_id(id_: str) -> str:
    return id_.rpartition("#")[2]


class Journal:
    """The database of a run's finished rows, from which its output is written and resumed."""

    def __init__(self, path: Path) -> None:
        self.database = sqlite3.connect(path, timeout=0)
        self.execute = self.database.execute
        self._folder = path.resolve().parent

    def lock(self) -> int:
        """Lock the journal until it is closed, and return its version, which is 0 if it is new."""
        self.database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        return self.one("PRAGMA user_version")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all of a block's changes or none, even those to the tables' layout."""
        self.database.commit()
        with self.database:
            self.execute("BEGIN")
            yield

    def create(self) -> None:
        for statement in _SCHEMA:
            self.execute(statement)

    def one(self, query: str, *values: Any) -> Any:
        """Return the first value that a query finds, or None."""
        found = self.execute(query, values).fetchone()
        return found and found[0]

    def fact(self, name: str) -> Any:
        return json.loads(self.one("SELECT json FROM facts WHERE name = ?", name) or "null")

    def record(self, **facts: Any) -> None:
        for name, value in facts.items():
            self.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def has_work(self) -> bool:
        return bool(self.one("SELECT 1 FROM results WHERE NOT failed"))

    def count_stale(self) -> int:
        return self.one("SELECT count(stale) FROM results")

    def rows(self, current_only: bool = False) -> Iterator[ResultRow]:
        """Yield the output's rows, or else what this run made of each of its inputs."""
        order = "WHERE number IS NOT NULL ORDER BY number" if current_only else "ORDER BY place"
        for stored, stale in self.execute(f"SELECT json, stale FROM results {order}"):
            row = json.loads(stored)
            if stale is None:
                yield row
            elif current_only:
                yield {"id": row["id"], "error": json.loads(stale)}
            else:
                error = f"The summary is stale. {json.loads(stale)}"
                yield row | {"error": error, "stale": row.get("stale", True)}

    def begin_run(self) -> None:
        """Forget the last run's inputs and its errors, so that those documents are tried again."""
        self.execute("DELETE FROM results WHERE failed")
        self.execute("UPDATE results SET number = NULL, revised = NULL, revised_id = NULL")

    def source_number(self, source: Source) -> int:
        self.execute("INSERT OR IGNORE INTO sources (json) VALUES (?)", (json.dumps(source),))
        return self.one("SELECT source FROM sources WHERE json = ?", json.dumps(source))

    def text_column(self, source: int) -> str | None:
        """Return the column that a table's stored summaries were made from, if it has any."""
        stored = self.one(
            "SELECT text_column FROM sources JOIN results USING (source) "
            "WHERE source = ? AND NOT failed",
            source,
        )
        return stored and json.loads(stored)

    def set_text_column(self, source: int, column: str) -> None:
        self.execute(
            "UPDATE sources SET text_column = ? WHERE source = ?", (json.dumps(column), source)
        )

    def claim(self, ticket: Ticket, ids: list[str]) -> int | None:
        """Find a document's summary, note that it is current, and return its place."""
        source, (id_column, name, text) = ticket.source, _stored(ticket.identity)
        same_text = f"SELECT place FROM results WHERE source = ? AND text = ? AND {_UNCLAIMED}"
        place = (
            self.one(f"{same_text} AND name = ?", source, text, name)
            # Where the ids cannot be compared, the text decides.
            or self.one(
                f"{same_text} AND (id_column IS NULL OR id_column IS NOT ?)",
                *(source, text, id_column),
            )
            or self._moved(ticket, ids)
        )
        if place is not None:
            self.execute("UPDATE results SET number = ? WHERE place = ?", (ticket.number, place))
        return place

    def _moved(self, ticket: Ticket, ids: list[str]) -> int | None:
        """Find a row with this id and text, whose file is gone or is this one by another name."""
        file, sheet = ticket.identity.source
        for id_ in ids:
            for place, stored in self._of_other_sources(id_, ticket.source, ticket.identity.text):
                old = Source(*json.loads(stored))
                is_gone = old.file is None or not (self._folder / old.file).exists()
                if is_gone or (old.file == file and None in (old.sheet, sheet)):
                    return place
        return None

    def _of_other_sources(self, id_: str, source: int, text: bytes | None = None) -> list[Any]:
        """List the summaries with this id that came from elsewhere, and only this text's if any."""
        query = " UNION ALL ".join(
            "SELECT place, sources.json FROM results INDEXED BY by_id LEFT JOIN sources "
            f"USING (source) WHERE id = ?1 AND source {side} ?2 AND NOT failed "
            "AND (?3 IS NULL OR text = ?3 AND number IS NULL)"
            for side in "<>"  # Unlike !=, these skip a table's own rows, which may all share an id.
        )
        return self.execute(query, (json.dumps(id_), source, text)).fetchall()

    def id_for(self, ticket: Ticket, ids: list[str]) -> str:
        """Return the id that a document has here, or else the first of `ids` that is free."""
        if ticket.identity.id_column is not None:
            query = "SELECT id FROM results WHERE source = ? AND name = ?"
            known = json.loads(self.one(query, ticket.source, ticket.identity.name) or "null")
            # A row that was matched by its text may still have its number, or another column's id.
            if known and (not ticket.identity.id_column or _own_id(known) == _own_id(ids[0])):
                return known
        return next((id_ for id_ in ids if not self._of_other_sources(id_, ticket.source)), ids[-1])

    def identify(self, place: int, ticket: Ticket) -> None:
        """Record which document a row is the summary of."""
        self.execute(
            "UPDATE results SET source = ?, id_column = ?, name = ?, text = ? WHERE place = ?",
            (ticket.source, *_stored(ticket.identity), place),
        )

    def revise(self, place: int, cells: ResultRow) -> None:
        """Give a claimed row its id and its kept columns, which the output gets at the end."""
        row = json.loads(self.one("SELECT json FROM results WHERE place = ?", place)) | cells
        self.execute(
            "UPDATE results SET revised = ?, revised_id = ? WHERE place = ?",
            (json.dumps(row, default=str), json.dumps(row["id"]), place),
        )

    def crashes(self, ticket: Ticket) -> int:
        """Count the runs that were killed or crashed while they worked on this document."""
        query = "SELECT count FROM crashes WHERE document = ?"
        return self.one(query, digest(ticket.identity)) or 0

    def attempt(self, tickets: list[Ticket], change: int = 1) -> None:
        with self.database:
            self.database.executemany(
                "INSERT INTO crashes VALUES (?1, ?2) "
                "ON CONFLICT (document) DO UPDATE SET count = count + ?2",
                [(digest(ticket.identity), change) for ticket in tickets],
            )

    def add(self, ticket: Ticket, row: ResultRow) -> ResultRow:
        """Store a new row, and return it as it will be read back. The caller commits."""
        stored, failed = json.dumps(row, default=str), "error" in row
        if not failed and ticket.identity.id_column is not None:
            namesakes = self.execute(
                "SELECT place, number FROM results WHERE source = ? AND name = ? "
                "AND NOT failed AND NOT replaced LIMIT 2",
                (ticket.source, ticket.identity.name),
            ).fetchall()
            # An id that several rows have is no identity.
            if len(namesakes) == 1 and namesakes[0][1] is None:
                self.execute("UPDATE results SET replaced = 1 WHERE place = ?", namesakes[0][:1])
        self.execute(
            "INSERT INTO results (json, id, failed, number, source, id_column, name, text) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(stored, json.dumps(row["id"]), failed, ticket.number, ticket.source),
                *_stored(ticket.identity),
            ),
        )
        self.execute("DELETE FROM crashes WHERE document = ?", (digest(ticket.identity),))
        return json.loads(stored)

    def end_run(self) -> int:
        """Settle the rows that this run outdated, and return the number that it did not read.

        Those come first, and this run's follow in the order of its inputs.
        """
        self.execute(
            "UPDATE results SET json = coalesce(revised, json), id = coalesce(revised_id, id), "
            "revised = NULL, stale = NULL, replaced = 0 WHERE number IS NOT NULL"
        )
        # Only now is it known whether the inputs had an id once or several times.
        current = (
            "replaced AND (source, name) IN (SELECT source, name FROM results "
            "WHERE number IS NOT NULL GROUP BY source, name HAVING"
        )
        self.execute(f"UPDATE results SET replaced = 0 WHERE {current} count(*) > 1)")
        self.execute(f"DELETE FROM results WHERE {current} NOT max(failed))")
        self._mark_stale()
        self._rename_departed()
        top = self.one("SELECT coalesce(max(place), 0) FROM results")
        self.execute("UPDATE results SET place = ? + number WHERE number IS NOT NULL", (top,))
        return self.one("SELECT count(*) FROM results WHERE number IS NULL")

    def _mark_stale(self) -> None:
        """Put each error on the older summary that has its id, if there is one."""
        for place, number, id_, source, error in self.execute(
            "SELECT place, number, id, source, json FROM results WHERE failed"
        ).fetchall():
            query = f"SELECT place FROM results WHERE id = ? AND source = ? AND {_UNCLAIMED}"
            if older := self.one(query, id_, source):
                self.execute(
                    "UPDATE results SET stale = ?, number = ? WHERE place = ?",
                    (json.dumps(json.loads(error)["error"]), number, older),
                )
                self.execute("DELETE FROM results WHERE place = ?", (place,))

    def _rename_departed(self) -> None:
        """Take its number from each row that left its table, where another row now has it."""
        for place, stored in self.execute(
            "SELECT place, json FROM results WHERE number IS NULL AND id_column IS NULL "
            "AND (id, source) IN (SELECT id, source FROM results WHERE number IS NOT NULL)"
        ).fetchall():
            row = json.loads(stored)
            ids = (json.dumps(f"{row['id']} (old {version})") for version in count(1))
            id_ = next(
                id_ for id_ in ids if not self.one("SELECT 1 FROM results WHERE id = ?", id_)
            )
            self.execute(
                "UPDATE results SET id = ?, json = ? WHERE place = ?",
                (id_, json.dumps(row | {"id": json.loads(id_)}), place),
            )
