"""CSV and TSV."""

import csv
import warnings
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hf_hiergnn.readers.opening import MAX_ROW_CHARACTERS, fault_in, read_lines
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.readers.tables.header import Record, Row, filled, find_header, records_under_header

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_MOST_LINES_READ_AGAIN = 10_000


def read_delimited(path: Path, reading: Reading) -> Iterator[Record]:
    """Yield the records of a CSV or TSV file."""
    rows = partial(_rows, path, reading.encoding)

    def rank(separator: str) -> tuple[bool, int, int]:
        if header := find_header(rows(separator), reading):
            return True, len(header.cells), -header.lines[0]
        return False, 0, filled(next(rows(separator), Row(range(0))).cells)

    # In a table of one column, a comma is part of the text.
    separator = max(_NO_SEPARATOR + _SEPARATORS, key=rank)
    if separator != "\t":
        return records_under_header(partial(rows, separator), reading)
    warned: set[range] = set()

    def watched() -> Iterator[Row]:
        for row in rows(separator):
            # TSV is seldom quoted, so a cell that holds tabs and lines is more likely other rows.
            if row.lines not in warned and any("\t" in each and "\n" in each for each in row.cells):
                warned.add(row.lines)
                warnings.warn(
                    f"{path.name}: a quotation mark on line {row.lines[0]} makes one row of lines "
                    f"{row.lines[0]} to {row.lines[-1]}. If they are separate rows, remove it.",
                    stacklevel=1,
                )
            yield row

    return records_under_header(watched, reading)


def _rows(path: Path, encoding: str, separator: str) -> Iterator[Row]:
    """Yield a file's rows. An unclosed quote costs its own line, and the rest are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    unread, again, taken, first = read_lines(path, encoding), deque[str](), list[str](), 1

    def lines() -> Iterator[str]:
        while line := again.popleft() if again else next(unread, ""):
            taken.append(line)
            yield line

    while True:
        taken.clear()
        cells, fault = [], None
        try:
            cells = next(
                csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
            )
        except StopIteration:
            return
        except csv.Error as error:
            if len(taken) <= _MOST_LINES_READ_AGAIN:
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
            if separator in ("\t", _NO_SEPARATOR) and len(taken) == 1:  # These are seldom quoted.
                cells = taken[0].rstrip("\r\n").split(separator)
            else:
                fault = f"has a broken quote ({error})."
        yield Row(
            range(first, first + len(taken)), cells, fault_in("".join(taken), encoding) or fault
        )
        first += len(taken)
