"""Result rows as the bytes of JSON Lines, JSON, CSV or TSV."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from hf_hiergnn.results import AnswerSpan

ResultRow = dict[str, Any]

ROW_FORMATS = {
    "": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_SEPARATORS = {"csv": ",", "tsv": "\t"}
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def plain_values(value: Any) -> Any:
    """Replace the values that JSON cannot hold, such as NaN and bytes."""
    if isinstance(value, dict):
        return {name: plain_values(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_values, value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_line(row: ResultRow) -> bytes:
    """Encode a row as one line of JSON."""
    line = json.dumps(row, ensure_ascii=False, default=str) + "\n"
    return line.encode(errors="backslashreplace")


def _cell(value: Any) -> Any:
    """Return a value for a spreadsheet, with an apostrophe if it looks like a formula."""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return value if _NEGATIVE_NUMBER.fullmatch(value) else f"'{value}"
    return json.dumps(value) if isinstance(value, list | dict) else value


@dataclass(frozen=True)
class Layout:
    """How an output holds its rows: a header, the rows, and a footer."""

    format: str  # a value of `ROW_FORMATS`
    columns: list[str]

    @property
    def header(self) -> bytes:
        if self.format in _SEPARATORS:
            # Excel reads a CSV as UTF-8 only if it has a byte-order mark.
            return b"\xef\xbb\xbf" + self._delimited(self.columns)
        return b"[" if self.format == "json" else b""

    @property
    def footer(self) -> bytes:
        return b"\n]\n" if self.format == "json" else b""

    def encode(self, rows: Iterable[ResultRow], written: int = 0) -> Iterator[bytes]:
        """Encode rows that follow `written` others."""
        for index, row in enumerate(rows, written):
            if self.format == "jsonl":
                yield json_line(row)
            elif self.format == "json":
                yield (b",\n" if index else b"\n") + json_line(row).rstrip(b"\n")
            else:
                answer = row.get("answer")
                if isinstance(answer, dict) and answer.keys() >= AnswerSpan.__required_keys__:
                    row = row | {"answer": answer["text"]}
                yield self._delimited([row.get(name) for name in self.columns])

    def _delimited(self, values: list[Any]) -> bytes:
        line = io.StringIO()
        csv.writer(line, delimiter=_SEPARATORS[self.format]).writerow(map(_cell, values))
        return line.getvalue().encode(errors="backslashreplace")

    def matches(self, file: IO[bytes], rows: Iterable[ResultRow]) -> bool:
        """Tell whether a file holds the first of these rows, though it may be cut at any byte."""
        if not self.header.startswith(file.read(len(self.header))):
            return False
        for piece in self.encode(rows):
            if not piece.startswith(found := file.read(len(piece))):
                return self.footer.startswith(found + file.read(len(self.footer)))
        return self.footer.startswith(file.read(len(self.footer) + 1))
