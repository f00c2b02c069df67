"""JSON and JSON Lines."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from hf_hiergnn.readers.opening import MAX_FILE_BYTES, fault_in, read_lines, read_text
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.readers.tables.columns import names_the_text, plain
from hf_hiergnn.readers.tables.header import CODE_FENCE, Record


def _record(value: Any, place: str, reading: Reading) -> Record:
    if isinstance(value, str):
        return {reading.text_column or "text": value}
    return value if isinstance(value, dict) else ValueError(f"{place} is not a JSON object.")


def read_json_lines(path: Path, reading: Reading) -> Iterator[Record]:
    """Yield the records of a JSON Lines file."""
    for number, line in enumerate(read_lines(path, reading.encoding), start=1):
        if number == 1 and line.strip() == "[":
            raise ValueError("The file is one JSON array, so its name must end in .json.")
        if fault := fault_in(line, reading.encoding):
            yield ValueError(f"Line {number} {fault}")
        elif line.strip() and not line.startswith(CODE_FENCE):
            try:
                yield _record(json.loads(line, strict=False), f"Line {number}", reading)
            except RecursionError:
                yield ValueError(f"Line {number} is nested too deeply.")
            except ValueError as error:
                yield ValueError(
                    f"Line {number} is not valid JSON: {getattr(error, 'msg', error)}."
                )


def read_json(path: Path, reading: Reading) -> Iterator[Record]:
    """Yield the records of a JSON file."""
    # `datasets` writes JSON Lines under this ending.
    opening = [
        line.strip()
        for line in islice(filter(str.strip, read_lines(path, reading.encoding, MAX_FILE_BYTES)), 2)
    ]
    if len(opening) == 2 and all(line[0] + line[-1] in ("{}", '""') for line in opening):
        return read_json_lines(path, reading)
    try:
        value = json.loads(read_text(path, reading.encoding).strip() or "[]", strict=False)
    except RecursionError:
        raise ValueError("The file is nested too deeply.") from None
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise ValueError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
        return read_json_lines(path, reading)
    items = _items(value, reading) if isinstance(value, dict) else value
    items = items if isinstance(items, list) else [items]
    return (_record(item, f"Item {number}", reading) for number, item in enumerate(items, 1))


def _items(table: dict[str, Any], reading: Reading) -> list[Any]:
    """Return the rows of a JSON object: in one of pandas' shapes, as a list, or as one row."""
    parts = list(table.values())
    if all(isinstance(each, dict) for each in parts):
        if not names_the_text(table, reading):
            return [{"id": index} | row for index, row in table.items()]
        if all(each.keys() == parts[0].keys() for each in parts) and (
            parts[1:] or all(map(str.isdecimal, parts[0]))
        ):
            return [{name: table[name][index] for name in table} for index in parts[0]]
    lists = [each for each in parts if isinstance(each, list)]
    if {"columns", "data"} <= table.keys() and len(lists) == len(parts):
        return [dict(zip(table["columns"], row, strict=False)) for row in table["data"]]
    if not names_the_text(table, reading):
        return lists[0] if len(lists) == 1 else [table]
    if (
        len(lists) == len(parts) > 1
        and len(set(map(len, lists))) == 1
        and "id" in map(plain, table)
    ):
        return [dict(zip(table, row, strict=True)) for row in zip(*lists, strict=True)]
    return [table]
