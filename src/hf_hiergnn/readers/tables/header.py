"""Finding the header among a table's first rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.readers.tables.columns import Columns, names_the_text

HEADER_WITHIN_ROWS = 50
CODE_FENCE = "```"  # around a table that was copied from a chat or a README
_LONGEST_NAME = 8  # words

Record = dict[Any, Any] | ValueError  # a row, or what is wrong with it


class Row(NamedTuple):
    """A row of a table, before its header is known."""

    lines: range
    cells: Sequence[Any] = ()
    fault: str | None = None

    def error(self, fault: str) -> ValueError:
        first, last = self.lines[0], self.lines[-1]
        place = f"Line {first}" if first == last else f"Lines {first} to {last}: the row"
        return ValueError(f"{place} {fault}")


def filled(cells: Iterable[Any]) -> int:
    """Count the cells that are not empty."""
    return sum(
        cell is not None and not (isinstance(cell, str) and not cell.strip()) for cell in cells
    )


def _could_be_names(cells: Iterable[Any]) -> bool:
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    sentences = (
        each for each in texts if " " in each and ends_a_sentence(each) and each[-1] != "?"
    )
    return not any(sentences) and all(len(each.split()) <= _LONGEST_NAME for each in texts)


def find_header(rows: Iterable[Row], reading: Reading) -> Row | None:
    """Find the first row that names the text column, if only titles and notes precede it."""
    early = [row for row in islice(rows, HEADER_WITHIN_ROWS) if filled(row.cells)]
    for at, row in enumerate(early):
        if not names_the_text(row.cells, reading):
            continue
        below = [each for each in early[at + 1 : at + 3] if names_the_text(each.cells, reading)]
        if filled(row.cells) == 1 and any(
            filled(each.cells) > 1
            and _could_be_names(each.cells)
            and len(each.cells) >= len(row.cells)
            for each in below
        ):
            continue  # a title such as "Article"
        rivals = (each for each in early[:at] if filled(each.cells) >= max(2, filled(row.cells)))
        names_above = any(
            _could_be_names(each.cells)
            and not re.search(r"\b\d+\b|:", " ".join(map(str, each.cells)))
            for each in rivals
        )
        return row if not at or (_could_be_names(row.cells) and not names_above) else None
    return None


def records_under_header(rows: Callable[[], Iterator[Row]], reading: Reading) -> Iterator[Record]:
    """Find the header, and yield the rows below it as records."""
    early = list(islice(rows(), HEADER_WITHIN_ROWS))
    header = find_header(early, reading)
    if header is None:  # The message then lists the likeliest names.
        named = (row for row in early if not names_the_text(row.cells, reading))
        header = max(named, key=lambda row: filled(row.cells), default=None)
    if header is None or not (filled(header.cells) or header.fault):
        return
    if header.fault:
        raise header.error(header.fault)
    names = ["" if cell is None else str(cell) for cell in header.cells]
    Columns.among(names, reading)  # Repeated names would vanish in a dict.
    for row in rows():
        if row.lines[0] <= header.lines[0] or row.cells == [CODE_FENCE]:
            continue
        if row.fault:
            yield row.error(row.fault)
        elif filled(row.cells[len(names) :]):
            yield row.error(
                f"has {len(row.cells)} cells, and the header has {len(names)}. "
                "Put quotes around text that holds the separator."
            )
        elif filled(row.cells):
            yield dict.fromkeys(names) | dict(zip(names, row.cells, strict=False))
