"""Finding a table's columns by name, whatever their case and spacing."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hf_hiergnn.readers.document import Document, Reading, tidy, tidy_summary
from hf_hiergnn.sentences.text import split_sentences
from hf_hiergnn.summarize.texts import TEXT_COLUMNS

SUMMARY_COLUMNS = ("summary", "highlights", "abstract")


def plain(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def names_the_text(cells: Iterable[object], reading: Reading) -> bool:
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
    text: str
    summary: str | None
    id: str | None
    kept: dict[str, str]
    labels: str | None

    @classmethod
    def among(cls, header: Iterable[object], reading: Reading) -> "Columns":
        names = [str(name) for name in header]
        has_id = reading.id_column or "id" in map(plain, names)
        return cls(
            _find(names, "--text-column", reading.text_column, TEXT_COLUMNS),
            _find(names, "--summary-column", reading.summary_column, SUMMARY_COLUMNS)
            if reading.needs_summary
            else None,
            _find(names, "--id-column", reading.id_column, ("id",)) if has_id else None,
            {asked: _find(names, "--keep-columns", asked) for asked in reading.keep_columns},
            _find(names, "--label-column", reading.label_column) if reading.label_column else None,
        )

    def document(self, record: Mapping[Any, Any], number: int) -> Document:
        cells = {plain(name): value for name, value in record.items()} | dict(record)
        text = _as_text(cells.get(self.text))
        document = Document(
            id=_as_text(cells.get(self.id)).strip() or str(number),
            text=tidy(text),
            summary=tidy_summary(_as_text(cells.get(self.summary))),
            kept={asked: cells.get(name) for asked, name in self.kept.items()},
        )
        if self.labels is None or not document.text:
            return document
        return _labelled(document, cells.get(self.text), cells.get(self.labels))


def _labelled(document: Document, text: Any, labels: Any) -> Document:
    """The labelled sentences stand in for the summary."""
    sentences = (
        [str(each) for each in text] if isinstance(text, list) else split_sentences(document.text)
    )
    marks = re.findall(r"[^\s,;\[\]]+", _as_text(labels))
    if len(marks) != len(sentences) or not set(marks) <= {"0", "1"}:
        return replace(
            document,
            error=f"Row {document.id} has {len(sentences)} sentences and {len(marks)} labels. It "
            "needs a 0 or 1 for each. To use your own sentences, give the text as a list of them.",
        )
    summary = "\n".join(each for each, mark in zip(sentences, marks, strict=True) if mark == "1")
    return replace(
        document, summary=summary, sentences=sentences, sentence_labels=list(map(int, marks))
    )


def _as_text(value: Any) -> str:
    """Some data sets keep a text as a list of its sentences."""
    if isinstance(value, list):
        return "\n".join(map(_as_text, value))
    return "" if value is None or value != value else str(value)
