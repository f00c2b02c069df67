"""From the inputs on a command line to a stream of documents."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from hf_hiergnn.document.limits import MAX_CHARACTERS, checked_text
from hf_hiergnn.document.parser import DocumentText, combine
from hf_hiergnn.document.spacing import printable
from hf_hiergnn.jobs.identity import STDIN, Table, TableRow
from hf_hiergnn.jobs.results import is_output
from hf_hiergnn.readers.files import PARSERS, read_file, read_plain
from hf_hiergnn.readers.opening import codec
from hf_hiergnn.readers.rows import Reading, Row
from hf_hiergnn.readers.tables import TABLE_READERS, read_table, table_ending
from hf_hiergnn.readers.tables.columns import Columns, names_the_text, plain
from hf_hiergnn.readers.tables.header import HEADER_WITHIN_ROWS
from hf_hiergnn.readers.worker import Worker, describe
from hf_hiergnn.render.files import is_ours

_MOST_NAMED = 10
_SYSTEM_NAMES = {
    "thumbs.db",
    "desktop.ini",
    "__macosx",
    "$recycle.bin",
    "system volume information",
}


def _is_system_file(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _check_inputs(inputs: list[str], reading: Reading) -> None:
    codec(reading.encoding)
    for name in inputs:
        if name != STDIN and not os.path.exists(name):
            raise FileNotFoundError(f"No such file or folder: {name}")


def is_one_text(inputs: list[str]) -> bool:
    """Tell whether the inputs are a single document, and not a table or a folder."""
    return len(inputs) == 1 and not os.path.isdir(inputs[0]) and not table_ending(Path(inputs[0]))


def read_one_text(name: str, reading: Reading) -> Row:
    """Read a single document, or standard input for `-`."""
    [document] = read_documents([name], reading)
    if document.error is not None:
        raise ValueError(f"{name}: {document.error}")
    checked_text(document.text, "The text on stdin" if name == STDIN else name)
    return document


def read_documents(inputs: list[str], reading: Reading) -> Iterator[Row]:
    """Yield a row for each input. A file that fails gives an `error`, unless it is a lone table."""
    _check_inputs(inputs, reading)
    lone_table = len(inputs) == 1 and not os.path.isdir(inputs[0]) and not is_one_text(inputs)
    with closing(Worker()) as worker:
        for name, path in _files(inputs):
            try:
                if isinstance(path, OSError):
                    raise path
                if table_ending(path):
                    for row in _table_rows(path, reading):
                        yield row if lone_table else replace(row, id=f"{name}#{row.id}")
                else:
                    yield _read_document(name, path, reading.encoding, worker)
            except Exception as error:  # Libraries raise their own kinds for damaged files.
                if lone_table:
                    raise ValueError(f"{name}: {describe(error)}") from error
                yield Row(
                    name, error=describe(error), origin=None if isinstance(path, OSError) else path
                )


def _table_rows(path: Path, reading: Reading) -> Iterator[Row]:
    """Yield a table's rows, each with the sheet and the columns that it was read from."""
    ending = table_ending(path) or ""
    with warnings.catch_warnings(action="ignore"):  # They come again with the rows.
        first = islice(TABLE_READERS[ending](path, reading), HEADER_WITHIN_ROWS)
        records = [record for record in first if isinstance(record, dict)]
    if not records:
        yield from read_table(path, reading)  # It says what is wrong.
        return
    header = max(records, key=lambda record: (names_the_text(record, reading), len(record)))
    columns = Columns.among(header, reading)
    sheet = reading.sheet.casefold() if reading.sheet and ending.startswith(".xls") else None
    table = Table(sheet, columns.text, frozenset([*map(plain, header), *map(str, header)]))
    asked = reading.keep_columns
    if columns.id is not None:  # A row whose cell there is blank gets its number.
        reading = replace(reading, keep_columns=(*asked, columns.id))
    for row in read_table(path, reading):
        cell = row.kept.get(columns.id or "")
        has_id = cell is not None and cell == cell and str(cell).strip()
        kept = {name: row.kept[name] for name in asked if name in row.kept}
        yield TableRow(
            **vars(replace(row, kept=kept, origin=path, in_table=True)),
            table=table,
            own_id=row.id,
            id_column=columns.id if has_id else None,
        )


def _files(inputs: list[str]) -> Iterator[tuple[str, Path | OSError]]:
    for name in inputs:
        if not os.path.isdir(name):
            yield Path(name).as_posix(), Path(name)
            continue
        base = Path(name if len(inputs) == 1 else "")
        unreadable: list[OSError] = []
        for folder, folders, files in os.walk(name, onerror=unreadable.append):
            folders[:] = sorted(each for each in folders if not _is_system_file(each))
            for path in (Path(folder, file) for file in sorted(files) if not _is_system_file(file)):
                special = path.exists() and not path.is_file()
                if not (special or is_output(path) or is_ours(path)):
                    yield (path.relative_to(base) if base.parts else path).as_posix(), path
        yield from ((Path(error.filename).as_posix(), error) for error in unreadable)


def _read_document(name: str, path: Path, encoding: str, worker: Worker) -> Row:
    if name == STDIN:
        text = read_plain(sys.stdin.buffer, encoding)
    elif path.suffix.lower() in PARSERS:
        text = worker.call(read_file, path, encoding)
    else:
        text = read_file(path, encoding)
    return Row(name, text, origin=path)


def combined(rows: Iterable[Row]) -> tuple[str, int]:
    """Join rows into one text, each under its name, and count those that could not be read."""
    texts, length, left_out, in_doubt = [], 0, [], []
    for row in rows:
        if problem := row.error or ("It is empty." if not row.text.strip() else None):
            warnings.warn(f"{row.id} is left out. {problem}", stacklevel=1)
            left_out.append(printable(row.id))
            continue
        if isinstance(row.text, DocumentText) and row.text.warning:
            warnings.warn(f"{row.id}: {row.text.warning}", stacklevel=1)
            in_doubt.append(printable(row.id))
        texts.append((printable(row.id), row.text))
        if (length := length + len(row.text)) > MAX_CHARACTERS:
            break
    text = combine(texts)
    # Whoever reads the brief has not seen the terminal.
    notes = {
        "These are left out, as they are empty or could not be read": left_out,
        "These may not have been read in full": in_doubt,
    }
    said = [f"{note}: {_listed(names)}." for note, names in notes.items() if names]
    text.warning = " ".join(said) or None
    return checked_text(text, "The combined text"), len(left_out)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
