"""Finding a table's columns by name, whatever their case and spacing."""

import ast
import io
import json
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hf_hiergnn.document.limits import TEXT_COLUMNS
from hf_hiergnn.document.spacing import normalize
from hf_hiergnn.readers.opening import read_text
from hf_hiergnn.readers.rows import Reading, Row, flowed, normalize_summary
from hf_hiergnn.readers.tables.annotations import with_facts, with_labels, with_tree

SUMMARY_COLUMNS = ("summary", "highlights", "abstract")
_DEEPEST_CELL = 50
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_WRITTEN_LIST = re.compile(rf"\s*\[\s*(?:(?:{_STRING}|None|null|\.\.\.)[\s,]*)++\]\s*")


def plain(name: object) -> str:
    """Normalize a column's name for comparison."""
    return " ".join(str(name).split()).casefold()


def names_the_text(cells: Iterable[object], reading: Reading) -> bool:
    """Tell whether one of the cells is the name of the text column."""
    wanted = {plain(reading.text_column)} if reading.text_column else set(TEXT_COLUMNS)
    return any(plain(cell) in wanted for cell in cells)


def _find(names: list[str], option: str, asked: str | None, usual: tuple[str, ...] = ()) -> str:
    wanted = usual if asked is None else (plain(asked),)
    found = [name for name in names if plain(name) in wanted]
    if len(found) > 1 and found.count(asked or "") == 1:
        found = [str(asked)]
    remedy = f"Name one with {option}."
    if len(found) > 1:
        both = " and ".join(map(repr, found))
        raise ValueError(f"The columns {both} could both be meant. {remedy}")
    if not found:
        has = ", ".join(repr(name[:40]) for name in names if name) or "none"
        sought = " or ".join(map(repr, wanted))
        raise ValueError(f"No column is named {sought}. The columns are {has}. {remedy}")
    # Later rows may spell it otherwise, so keep the exact name only where it tells two apart.
    has_twin = [plain(name) for name in names].count(plain(found[0])) > 1
    return found[0] if has_twin else plain(found[0])


@dataclass(frozen=True)
class Columns:
    """Which of a table's columns hold what."""

    text: str
    summary: str | None
    id: str | None
    kept: dict[str, str]
    labels: str | None
    reading: Reading

    @classmethod
    def among(cls, header: Iterable[object], reading: Reading) -> "Columns":
        names = [str(name) for name in header]
        has_tree = reading.trees and "parents" in map(plain, names)
        has_facts = reading.facts and "facts" in map(plain, names)
        has_summary = reading.summary_column or set(SUMMARY_COLUMNS) & set(map(plain, names))
        has_id = reading.id_column or "id" in map(plain, names)
        return cls(
            _find(names, "--text-column", reading.text_column, TEXT_COLUMNS),
            _find(names, "--summary-column", reading.summary_column, SUMMARY_COLUMNS)
            if reading.needs_summary and (has_summary or not (has_tree or has_facts))
            else None,
            _find(names, "--id-column", reading.id_column, ("id",)) if has_id else None,
            {asked: _find(names, "--keep-columns", asked) for asked in reading.keep_columns},
            _find(names, "--label-column", reading.label_column) if reading.label_column else None,
            reading,
        )

    def document(self, record: Mapping[Any, Any], number: int) -> Row:
        cells = {plain(name): value for name, value in record.items()} | dict(record)
        id_, kept = str(number), {asked: cells.get(name) for asked, name in self.kept.items()}
        try:
            id_ = self._cell(cells, self.id).strip() or id_
            for name in filter(None, (self.text, self.summary)):
                cells[name] = _unquoted(cells.get(name), name)
            text, summary = self._cell(cells, self.text), self._cell(cells, self.summary)
            if _is_deep(kept):
                raise ValueError("A column to keep is nested too deeply.")
        except ValueError as error:
            return Row(id_, kept={} if _is_deep(kept) else kept, error=f"Row {number}: {error}")
        # A list of sentences has no line breaks of its own to keep.
        is_list = isinstance(cells.get(self.text), list)
        prose = flowed(text) if is_list else normalize(text)[0]
        document = Row(id_, prose, normalize_summary(summary), kept)
        if self.reading.trees and cells.get("parents"):
            return with_tree(replace(document, text=text), cells.get("sentences"), cells["parents"])
        if self.reading.facts and "facts" in cells and document.text:
            labelled = with_facts(document, cells["facts"])
            if labelled.error and document.summary:  # The column may mean something else.
                warnings.warn(
                    "Key facts are not scored: some rows have none that can be read.", stacklevel=1
                )
            else:
                document = labelled
        if self.labels is None or not document.text:
            return document
        return with_labels(document, cells.get(self.text), cells.get(self.labels))

    def _cell(self, cells: Mapping[Any, Any], name: str | None) -> str:
        """Return a cell as text. A list of sentences gives one on each line."""
        value = None if name is None else cells.get(name)
        if _is_deep(value):
            raise ValueError(f"{name!r} is nested too deeply.")
        if isinstance(value, list):
            return "\n".join(self._cell({name: each}, name) for each in value)
        if isinstance(value, dict | tuple):
            raise ValueError(f"{name!r} holds an object, and not text.")
        if isinstance(value, bytes):
            return read_text(io.BytesIO(value), self.reading.encoding)
        return "" if value is None or value != value else str(value)


def _unquoted(cell: Any, name: str) -> Any:
    """Return the list of strings that a cell spells out as NumPy, Python or JSON writes one."""
    if not isinstance(cell, str) or not _WRITTEN_LIST.fullmatch(cell):
        return cell
    if not (strings := re.findall(_STRING, cell)):
        return cell
    if "..." in re.sub(_STRING, "", cell):
        raise ValueError(
            f"{name!r} holds a list that was cut short with '...' when the table was saved. "
            "Save it as JSON Lines or Parquet."
        )
    try:
        return json.loads(cell)
    except ValueError:
        pass  # NumPy puts no commas between the strings, so each is read alone.
    try:
        return list(map(ast.literal_eval, strings))
    except SyntaxError as error:
        raise ValueError(f"{name!r} holds a list that cannot be read: {error.msg}.") from None


def _is_deep(value: Any, room: int = _DEEPEST_CELL) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return not room or any(_is_deep(each, room - 1) for each in inner)
