"""Giving a table's row with its column headings, so that it can be read apart from its table."""

import re
from itertools import chain, takewhile
from typing import NamedTuple

from hf_hiergnn.document.record import Document, Role, Span
from hf_hiergnn.document.sentences import ends_a_sentence

_CELL = re.compile(r"\|[ \t]*((?:\\\||[^|])*?)\s*(?=\|)")
# An amount, as against a year or a date, which may head a column.
_AMOUNT = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d.,]*\W*[a-z]{0,2}\W*")
_DASHES = re.compile(r"[|:\s]*-[-|:\s]*")
_WORD = re.compile(r"[^\W\d_]{2}")
_SIGN = re.compile(r"[$£€¥%)]+")
_MOST_HEADING_ROWS = 4

Piece = Span | str  # a stretch of the source, or the punctuation that joins two of them


class Value(NamedTuple):
    """A cell after a row's label, with its column's heading if that is certain."""

    heading: Span | None
    cell: Span


class Row(NamedTuple):
    """A table's row, as it is read out."""

    text: str
    pieces: list[Piece]  # of its text
    values: list[Value]
    words: str  # its cells that hold more than figures, which say what it is about
    headings: list[int]  # the rows that its column headings came from


def table_rows(document: Document) -> dict[int, Row]:
    """Return each row of the document's tables that is not a row of headings."""
    rows = {}
    for table in _tables(document):
        cells = {index: _cells(document, index) for index in table}
        headings = _heading_rows(document, cells)
        width = max(map(len, cells.values()))
        for index in table[len(headings) :]:
            texts = [document.text[start:end] for start, end in cells[index]]
            if not any(texts):
                continue
            # A PDF's row omits its empty cells, and may have a currency sign as a cell of its own.
            is_aligned = len(texts) == width and not any(map(_SIGN.fullmatch, texts))
            values, others = _matched(cells[index], [cells[each] for each in headings], is_aligned)
            pieces = _read_out(cells[index][0], values, others)
            text = "".join(p if isinstance(p, str) else document.text[slice(*p)] for p in pieces)
            words = " ".join(filter(_WORD.search, texts))
            rows[index] = Row(" ".join(text.split()), pieces, values, words, headings)
    return rows


def _tables(document: Document) -> list[list[int]]:
    """Group rows into tables. In a PDF, one label such as "Expenses:" does not end a table."""
    tables: list[list[int]] = []
    for index, row in enumerate(document.sentences):
        if row.role is not Role.TABLE or _DASHES.fullmatch(document.text_of(index)):
            continue
        last = tables[-1][-1] if tables else None
        if last is not None and _continues(document, last, index):
            tables[-1].append(index)
        else:
            tables.append([index])
    return tables


def _continues(document: Document, last: int, index: int) -> bool:
    """Tell whether a row belongs to the table of the row before it."""
    before, row = document.sentences[last], document.sentences[index]
    if index <= last + 2 and document.text.count("\n", before.end, row.start) <= index - last:
        return True  # on the next line, or past Markdown's line of dashes
    is_near = index <= last + 2 and (before.file, before.page) == (row.file, row.page)
    is_past_prose = index == last + 2 and ends_a_sentence(document.text_of(last + 1))
    # A row with no amount may be the headings of another table.
    has_amount = _has_amount(document, _cells(document, index))
    return row.file.has_pages and is_near and has_amount and not is_past_prose


def _cells(document: Document, index: int) -> list[Span]:
    span = document.span(index)
    cells = [match.span(1) for match in _CELL.finditer(document.text, *span)]
    if not cells or document.text[span[0]] != "|":
        return [span]  # part of a row that was too long for one sentence
    rest = document.text[cells[-1][1] : span[1]].lstrip().removeprefix("|").lstrip()
    return cells + [(span[1] - len(rest), span[1])] * bool(rest)


def _has_amount(document: Document, cells: list[Span]) -> bool:
    return any(_AMOUNT.fullmatch(document.text, *cell) for cell in cells[1:])


def _heading_rows(document: Document, cells: dict[int, list[Span]]) -> list[int]:
    """Return the rows above a table's first amount or, in a table of words, its first row."""
    above = list(takewhile(lambda index: not _has_amount(document, cells[index]), cells))
    if len(above) < len(cells) and len(above) <= _MOST_HEADING_ROWS:
        return above
    # Two columns of words are as often a form, whose first row is like the others.
    return above[:1] if len(cells) > 1 and len(cells[above[0]]) > 2 else []


def _matched(
    cells: list[Span], headings: list[list[Span]], is_aligned: bool
) -> tuple[list[Value], list[Span]]:
    """Give a row's values their headings. Also return the headings that are left over."""
    cells, others = cells[1:], list(chain.from_iterable(headings))
    names: list[Span | None] = [None] * len(cells)
    # The cell above the labels is often empty, and then a PDF's headings lack it.
    if is_aligned and headings and cells and len(headings[-1]) - len(cells) in (0, 1):
        names = [each if _is_filled(each) else None for each in others[-len(cells) :]]
        del others[-len(cells) :]
    values = [Value(*pair) for pair in zip(names, cells, strict=True) if _is_filled(pair[1])]
    return values, list(filter(_is_filled, others))


def _read_out(label: Span, values: list[Value], other_headings: list[Span]) -> list[Piece]:
    """Write the label, each value after its heading, and then any headings that are left over."""
    pieces: list[Piece] = [label] if _is_filled(label) else []
    for number, (heading, cell) in enumerate(values):
        pieces += ["; " if number else " – "] if pieces else []
        pieces += [heading, ": ", cell] if heading else [cell]
    for number, heading in enumerate(other_headings):
        pieces += ["; " if number else " (headings: ", heading]
    return [*pieces, ")"] if other_headings else pieces


def _is_filled(cell: Span) -> bool:
    return cell[0] < cell[1]
