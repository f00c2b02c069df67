"""Excel's sheets."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats.glyphs import placed, shifted
from hf_hiergnn.readers.opening import check_archive, check_size
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.readers.tables.header import Record, Row, find_header, records_under_header


def _cell_value(cell: Any) -> Any:
    """Return a cell as the sheet shows it: 7 with the format 000 is 007."""
    value = cell.value
    if isinstance(value, list):  # runs with formatting of their own
        value = placed("".join(map(_shown, value)))
    if isinstance(value, str):
        return import_extra("openpyxl.utils.escape").unescape(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    padded = type(value) is int and set(cell.number_format) == {"0"}
    return str(value).zfill(len(cell.number_format)) if padded else value


def _shown(run: Any) -> str:
    if isinstance(run, str):
        return run
    shift = {"superscript": 1, "subscript": -1}.get(run.font.vertAlign, 0)
    return "" if run.font.strike else shifted(run.text, shift)


def read_excel(path: Path, reading: Reading) -> Iterator[Record]:
    """Yield the records of an Excel workbook."""
    openpyxl = import_extra("openpyxl")
    check_size(path)
    if not zipfile.is_zipfile(path):
        raise ValueError(f"The file is locked with a password, damaged or not {path.suffix}.")
    with zipfile.ZipFile(path) as archive:
        check_archive(archive)

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs write a wrong size.
        for line, cells in enumerate(sheet.iter_rows(), start=1):
            yield Row(range(line, line + 1), list(map(_cell_value, cells)))

    with closing(
        openpyxl.load_workbook(path, read_only=True, data_only=True, rich_text=True)
    ) as book:
        sheets = book.worksheets
        if reading.sheet is not None:
            sheets = [each for each in sheets if each.title.casefold() == reading.sheet.casefold()]
        elif len(sheets) > 1:
            sheets = [each for each in sheets if find_header(rows(each), reading)] or sheets[:1]
        if len(sheets) != 1:
            raise ValueError(
                f"Choose a sheet with --sheet. There are {', '.join(map(repr, book.sheetnames))}."
            )
        yield from records_under_header(lambda: rows(sheets[0]), reading)
