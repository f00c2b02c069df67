"""Files with one document a row."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.rows import Reading, Row
from hf_hiergnn.readers.tables.columns import Columns, names_the_text
from hf_hiergnn.readers.tables.delimited import read_delimited
from hf_hiergnn.readers.tables.excel import read_excel
from hf_hiergnn.readers.tables.header import HEADER_WITHIN_ROWS, Record, filled
from hf_hiergnn.readers.tables.json_rows import read_json, read_json_lines


def documents_of(records: Iterable[Record], reading: Reading) -> Iterator[Row]:
    """Turn a table's records into rows. The first with a text column decides the columns."""
    records = iter(records)
    first = list(islice(records, HEADER_WITHIN_ROWS))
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
            yield Row(str(number), error=str(record))
        else:
            yield columns.document(record, number)


def _read_parquet(path: Path, reading: Reading) -> Iterator[Record]:
    with import_extra("pyarrow.parquet").ParquetFile(path) as file:
        for batch in file.iter_batches(batch_size=256):
            for row in range(len(batch)):
                try:
                    yield from batch.slice(row, 1).to_pylist()
                except UnicodeError:
                    yield ValueError("A cell of this row is not UTF-8, as Parquet's text must be.")


TABLE_READERS: dict[str, Callable[[Path, Reading], Iterator[Record]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": _read_parquet,
    ".xlsx": read_excel,
    ".xlsm": read_excel,
}


def table_ending(path: Path) -> str | None:
    """Return the ending that makes a file's name a table's, or None."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    return ending if ending in TABLE_READERS else None


def read_table(path: Path, reading: Reading) -> Iterator[Row]:
    """Yield the rows of a table in any of our formats."""
    ending = table_ending(path)
    if ending is None:
        raise ValueError(f"A table's name must end in one of {', '.join(TABLE_READERS)}.")
    records = TABLE_READERS[ending](path, reading)
    whole = (each for each in records if isinstance(each, ValueError) or filled(each.values()))
    return documents_of(whole, reading)
