"""Files with one document a row."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.columns import Columns, names_the_text
from hf_hiergnn.readers.document import Document, Reading
from hf_hiergnn.readers.opening import (
    MAX_ROW_CHARACTERS,
    check_office_file,
    read_lines,
    read_text,
)

_HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\0"
_CODE_FENCE = "```"  # around a table that was copied from a chat or a README

Record = dict[Any, Any] | ValueError  # a row, or what is wrong with it
Row = tuple[int, Sequence[Any] | ValueError]  # with the line on which it starts


def documents_of(records: Iterable[Record], reading: Reading) -> Iterator[Document]:
    """The first record that has the text column decides the columns."""
    records = iter(records)
    first = list(islice(records, _HEADER_WITHIN_ROWS))
    if not first:
        raise ValueError("The file holds no rows.")
    whole = [record for record in first if isinstance(record, dict)]
    if not whole:
        raise ValueError(str(first[0]))
    columns = Columns.among(
        max(whole, key=lambda each: (names_the_text(each, reading), len(each))), reading
    )
    for number, record in enumerate(chain(first, records), start=1):
        if isinstance(record, ValueError):
            yield Document(str(number), error=str(record))
        else:
            yield columns.document(record, number)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _header(rows: Iterable[Row], reading: Reading) -> tuple[int, Sequence[Any]] | None:
    """The widest early row that names the text column. A title above it is narrower."""
    early = (row for row in islice(rows, _HEADER_WITHIN_ROWS) if not isinstance(row[1], ValueError))
    candidates: list[Any] = [row for row in early if names_the_text(row[1], reading)]  # type: ignore[arg-type]
    return max(candidates, key=lambda row: _filled(row[1]), default=None)


def _filled(cells: Any) -> int:
    return 0 if isinstance(cells, ValueError) else sum(not _is_blank(cell) for cell in cells)


def _records_under_header(rows: Callable[[], Iterator[Row]], reading: Reading) -> Iterator[Record]:
    widest: Any = max(
        islice(rows(), _HEADER_WITHIN_ROWS), key=lambda row: _filled(row[1]), default=None
    )
    if widest is None or not _filled(widest[1]):
        return
    header_line, header = _header(rows(), reading) or widest
    names = ["" if cell is None else str(cell) for cell in header]
    Columns.among(names, reading)  # Repeated names would vanish in a dict.
    for line, cells in rows():
        if line <= header_line or cells == [_CODE_FENCE]:
            continue
        if isinstance(cells, ValueError):
            yield cells
        elif _filled(cells[len(names) :]):
            yield ValueError(
                f"Line {line} has {len(cells)} cells, and the header has {len(names)}. "
                "Put quotes around text that holds the separator."
            )
        elif _filled(cells):
            yield dict.fromkeys(names) | dict(zip(names, cells, strict=False))


def _csv_rows(path: Path, encoding: str, separator: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    reader = csv.reader(
        read_lines(path, encoding), delimiter=separator, skipinitialspace=True, strict=True
    )
    while True:
        line = reader.line_num + 1
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield line, ValueError(f"Line {line} has a broken quote ({error}).")


def _read_csv(path: Path, reading: Reading) -> Iterator[Record]:
    def rank(separator: str) -> tuple[bool, int]:
        header = _header(_csv_rows(path, reading.encoding, separator), reading)
        first = next(_csv_rows(path, reading.encoding, separator), (0, []))
        return header is not None, len(header[1]) if header else _filled(first[1])

    # In a table of one column, a comma is part of the text.
    separator = max(_NO_SEPARATOR + _SEPARATORS, key=rank)
    return _records_under_header(lambda: _csv_rows(path, reading.encoding, separator), reading)


def _cell_value(cell: Any) -> Any:
    """As the sheet shows it: 7 with the format 000 is 007."""
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    padded = type(value) is int and set(cell.number_format) == {"0"}
    return str(value).zfill(len(cell.number_format)) if padded else value


def _read_excel(path: Path, reading: Reading) -> Iterator[Record]:
    openpyxl = import_extra("openpyxl")
    check_office_file(path)

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs write a wrong size.
        return enumerate(
            ([_cell_value(cell) for cell in row] for row in sheet.iter_rows()), start=1
        )

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        sheets = book.worksheets
        if reading.sheet is not None:
            sheets = [each for each in sheets if each.title.casefold() == reading.sheet.casefold()]
        elif len(sheets) > 1:
            sheets = [each for each in sheets if _header(rows(each), reading)] or sheets[:1]
        if len(sheets) != 1:
            raise ValueError(
                f"Choose a sheet with --sheet. There are {', '.join(map(repr, book.sheetnames))}."
            )
        yield from _records_under_header(lambda: rows(sheets[0]), reading)


def _json_record(value: Any, place: str, reading: Reading) -> Record:
    if isinstance(value, str):
        return {reading.text_column or "text": value}
    return value if isinstance(value, dict) else ValueError(f"{place} is not a JSON object.")


def _read_json_lines(path: Path, reading: Reading) -> Iterator[Record]:
    for number, line in enumerate(read_lines(path, reading.encoding), start=1):
        if number == 1 and line.strip() == "[":
            raise ValueError("The file is one JSON array, so its name must end in .json.")
        if line.strip() and not line.startswith(_CODE_FENCE):
            try:
                yield _json_record(json.loads(line, strict=False), f"Line {number}", reading)
            except (ValueError, RecursionError) as error:
                yield ValueError(
                    f"Line {number} is not valid JSON: {getattr(error, 'msg', error)}."
                )


def _read_json(path: Path, reading: Reading) -> Iterator[Record]:
    try:
        value = json.loads(read_text(path, reading.encoding).strip() or "[]", strict=False)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise ValueError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
        return _read_json_lines(path, reading)  # `datasets` writes JSON Lines under this ending.
    if isinstance(value, dict) and not names_the_text(value, reading):
        lists = [each for each in value.values() if isinstance(each, list)]
        value = lists[0] if len(lists) == 1 else value
    items = value if isinstance(value, list) else [value]
    return (_json_record(item, f"Item {number}", reading) for number, item in enumerate(items, 1))


def _read_parquet(path: Path, reading: Reading) -> Iterator[Record]:
    with import_extra("pyarrow.parquet").ParquetFile(path) as file:
        for batch in file.iter_batches(batch_size=256):
            yield from batch.to_pylist()


TABLE_READERS: dict[str, Callable[[Path, Reading], Iterator[Record]]] = {
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".json": _read_json,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
    ".xlsx": _read_excel,
    ".xlsm": _read_excel,
}


def table_ending(path: Path) -> str | None:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    return ending if ending in TABLE_READERS else None


def read_table(path: Path, reading: Reading) -> Iterator[Document]:
    ending = table_ending(path)
    if ending is None:
        raise ValueError(f"A table's name must end in one of {', '.join(TABLE_READERS)}.")
    records = TABLE_READERS[ending](path, reading)
    filled = (each for each in records if isinstance(each, ValueError) or _filled(each.values()))
    return documents_of(filled, reading)
