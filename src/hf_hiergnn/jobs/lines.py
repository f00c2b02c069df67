"""A result row as a line of JSON or of CSV."""

import csv
import io
import json
import math
import re
from typing import Any

ResultRow = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def plain_values(value: Any) -> Any:
    """Replace the values that JSON cannot hold, such as NaN and bytes."""
    if isinstance(value, dict):
        return {name: plain_values(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_values, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_line(row: ResultRow) -> bytes:
    """Encode a row as one line of JSON."""
    line = json.dumps(row, ensure_ascii=False, default=str) + "\n"
    return line.encode(errors="backslashreplace")


def csv_line(cells: list[Any], guards_numbers: bool) -> bytes:
    """Encode cells as a line of CSV, with an apostrophe before any that looks like a formula."""

    def written(cell: Any) -> Any:
        if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
            return f"'{cell}" if guards_numbers or not _NEGATIVE_NUMBER.fullmatch(cell) else cell
        return json.dumps(cell) if isinstance(cell, list | dict) else cell

    line = io.StringIO()
    csv.writer(line).writerow(map(written, cells))
    return line.getvalue().encode(errors="backslashreplace")
