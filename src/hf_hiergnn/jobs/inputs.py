"""From the inputs on a command line to a stream of documents."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from hf_hiergnn.document.limits import MAX_CHARACTERS, checked_text
from hf_hiergnn.document.parser import DocumentText, combine
from hf_hiergnn.document.spacing import printable
from hf_hiergnn.jobs.results import is_output
from hf_hiergnn.readers.files import PARSERS, read_file, read_plain
from hf_hiergnn.readers.opening import codec
from hf_hiergnn.readers.rows import Reading, Row
from hf_hiergnn.readers.tables import read_table, table_ending
from hf_hiergnn.readers.worker import Worker, describe
from hf_hiergnn.render.files import is_ours

STDIN = "-"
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
                    for row in read_table(path, reading):
                        id_ = row.id if lone_table else f"{name}#{row.id}"
                        yield replace(row, id=id_, origin=path, in_table=True)
                else:
                    yield _read_document(name, path, reading.encoding, worker)
            except Exception as error:  # Libraries raise their own kinds for damaged files.
                if lone_table:
                    raise ValueError(f"{name}: {describe(error)}") from error
                yield Row(
                    name, error=describe(error), origin=None if isinstance(path, OSError) else path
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
    texts, length, failed = [], 0, 0
    for row in rows:
        if problem := row.error or ("It is empty." if not row.text.strip() else None):
            warnings.warn(f"{row.id} is left out. {problem}", stacklevel=1)
            failed += 1
            continue
        if isinstance(row.text, DocumentText) and row.text.warning:
            warnings.warn(f"{row.id}: {row.text.warning}", stacklevel=1)
        texts.append((printable(row.id), row.text))
        if (length := length + len(row.text)) > MAX_CHARACTERS:
            break
    return checked_text(combine(texts), "The combined text"), failed
