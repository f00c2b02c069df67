"""The parts that every reader finds, as light Markdown with the roles that the reader knows."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from itertools import groupby, zip_longest
from typing import NamedTuple

from hf_hiergnn.document.blocks import Block
from hf_hiergnn.document.record import PAGE_BREAK, Role
from hf_hiergnn.document.sentences import LINE, LIST_MARKER, ends_a_sentence
from hf_hiergnn.document.spacing import single_spaced, without_control_codes

_READS_AS_MARKUP = re.compile(r"#{1,6} |\|.*\||```|~~~")
_LEAST_SHARE, _FEW_WORDS = 0.5, 30
_WORDS_OF_A_SENTENCE, _WORDS_OF_A_PARAGRAPH = 12, 60
_LONGEST_HEADING, _LONGEST_HEADING_WITH_A_COLON, _LONGEST_HEADING_WITH_A_FULL_STOP = (
    30,
    7,
    3,
)  # words


class Part(NamedTuple):
    """A stretch of a file as light Markdown. `known` are its blocks of certain role or speaker."""

    markdown: str = ""
    known: tuple[Block, ...] = ()


class Content(NamedTuple):
    """What a reader returns for a whole file."""

    text: Part
    warning: str | None = None
    has_pages: bool = False
    unread: tuple[str, ...] = ()  # the names of the parts that were left out

    def without(self, names: Iterable[str]) -> "Content":
        """Return the content, with more parts named as left out."""
        return self._replace(unread=tuple(dict.fromkeys([*self.unread, *names])))


class Merged(Enum):
    """A place in a table that belongs to the cell above it, or to the one on its left."""

    ABOVE = auto()
    LEFT = auto()


def _one_line(text: str) -> str:
    return single_spaced(without_control_codes(text).replace("\xad", "").replace("\u200b", ""))


def _with_role(markdown: str, role: Role) -> Part:
    return Part(markdown, tuple(Block(*line.span(), role) for line in LINE.finditer(markdown)))


def paragraph(text: str) -> Part:
    """Make a paragraph of one line, escaped if it would read as markup."""
    line = _one_line(text)
    return Part("\\" * bool(_READS_AS_MARKUP.match(line)) + line)


def lines(text: str) -> Part:
    """Make a paragraph that keeps its line breaks."""
    return Part("\n".join(paragraph(line).markdown for line in text.split("\n")).strip())


def turn(speaker: str, text: str) -> Part:
    """Make one speaker's turn in a conversation."""
    name = _one_line(speaker)
    line = f"{name}: {_one_line(text)}".rstrip()
    return Part(line, (Block(0, len(line), None, name, True),))


def prose(text: str) -> Part:
    """Make a paragraph that is body text, whatever it looks like."""
    return _with_role(paragraph(text).markdown, Role.BODY)


def aside(text: str) -> Part:
    """Make a paragraph that is shown, but is not the document's own prose."""
    return _with_role(paragraph(text).markdown, Role.OTHER)


def can_be_heading(text: str) -> bool:
    """Tell whether a text is short enough for a heading, and is not a statement."""
    words = re.findall(r"[^\W\d]\S*", text)
    is_statement = ends_a_sentence(text.strip()) and text.strip().rstrip('"”’)').endswith(".")
    if text.rstrip().endswith(":") and len(words) > _LONGEST_HEADING_WITH_A_COLON:
        return False
    return len(words) <= (_LONGEST_HEADING_WITH_A_FULL_STOP if is_statement else _LONGEST_HEADING)


def heading(text: str, level: int) -> Part:
    """Make a heading of this level or, of prose in a heading's style, a paragraph."""
    if not can_be_heading(line := _one_line(text)):
        return paragraph(line)
    return _with_role(line and f"{'#' * min(level, 6)} {line}", Role.HEADING)


def item(text: str, marker: str = "-") -> Part:
    """Make an item of a list."""
    return Part((line := _one_line(text)) and f"{marker} {line}")


def footnote(mark: str, text: str) -> Part:
    """Make a footnote."""
    return _with_role(item(text, f"[^{mark}]:").markdown, Role.FOOTNOTE)


def code(text: str) -> Part:
    """Make a block of code."""
    kept = [
        line
        for line in without_control_codes(text).splitlines()
        if line.strip() and not line.startswith("```")
    ]
    return _with_role("\n".join(["```", *kept, "```"]) if kept else "", Role.CODE)


def table(rows: Iterable[Iterable[str | Merged]]) -> Part:
    """Make a table of cells in light Markdown. Rows that only lay out prose give paragraphs."""
    grid = [cells for cells in map(list, rows) if _filled(cells)]
    filled = [cell for row in grid for cell in _filled(row)]
    is_layout = len(filled) == 1 or len(" ".join(filled).split()) > _FEW_WORDS * len(filled)
    is_one_column = len(filled) == len(grid)
    found: list[Part] = []
    for is_prose, group in groupby(grid, lambda row: is_layout or _is_prose(row, is_one_column)):
        alike = list(group)
        found += map(_paragraphs, alike) if is_prose else [table_rows(_aligned(alike))]
    return joined(found)


def _filled(row: Iterable[str | Merged]) -> list[str]:
    return [cell.strip() for cell in row if isinstance(cell, str) and cell.strip()]


def _is_numbered(cells: list[str]) -> bool:
    return len(cells) == 2 and bool(LIST_MARKER.fullmatch(cells[0]))


def _is_prose(row: list[str | Merged], is_one_column: bool) -> bool:
    """Tell whether a row holds a table or paragraphs, as a form's box does, and not data."""
    cells = _filled(row)
    words = max(len(cell.split()) for cell in cells)
    if any(re.search(r"^\|.*\|$", cell, re.MULTILINE) for cell in cells):
        return True
    if len(cells) == 1 or _is_numbered(cells):
        is_sentence = ends_a_sentence(cells[-1]) and (
            is_one_column or words >= _WORDS_OF_A_SENTENCE
        )
        return is_sentence or words > _FEW_WORDS
    return words > _WORDS_OF_A_PARAGRAPH and all(re.search(r"[^\W\d]{3}", cell) for cell in cells)


def _paragraphs(row: list[str | Merged]) -> Part:
    cells = _filled(row)
    return Part(" ".join(cells)) if _is_numbered(cells) else joined(map(Part, cells))


def _aligned(grid: list[list[str | Merged]]) -> list[list[str]]:
    """Give every row a one-line cell in each column. One merged downwards is repeated."""
    has_spans = any(Merged.LEFT in row for row in grid)
    columns: list[list[str]] = []
    for column in zip_longest(*grid, fillvalue=""):
        cells = [""]
        for cell in column:
            text = re.sub(r"(?m)^#+ ", "", cell) if isinstance(cell, str) else ""
            cells.append(cells[-1] if cell is Merged.ABOVE else _one_line(text).replace("|", "\\|"))
        pairs = list(zip(columns[-1], cells[1:], strict=True)) if columns else []
        # Where cells span columns, a ragged edge makes columns that no row tells apart.
        if has_spans and pairs and not any(map(all, pairs)):
            columns[-1] = list(map("".join, pairs))
        else:
            columns.append(cells[1:])
    return list(map(list, zip(*columns, strict=True)))


def table_rows(rows: Iterable[Iterable[str]]) -> Part:
    """Write rows of one-line cells as a Markdown table."""
    return _with_role("\n".join(f"| {' | '.join(row)} |" for row in rows), Role.TABLE)


def page_breaks(count: int) -> Part:
    """Make `count` page breaks."""
    return Part(PAGE_BREAK * count)


def joined(parts: Iterable[Part]) -> Part:
    """Join parts with blank lines. A page break goes just before the part that follows it."""
    pieces: list[str] = []
    known: list[Block] = []
    length = 0
    for part in (each for each in parts if each.markdown):
        gap = "\n\n" * bool(pieces and not pieces[-1].endswith(PAGE_BREAK))
        start = length + len(gap)
        known += (b._replace(start=start + b.start, end=start + b.end) for b in part.known)
        pieces.append(gap + part.markdown)
        length += len(pieces[-1])
    return Part("".join(pieces).rstrip(), tuple(known))


def checked(text: Part, words_in_file: int) -> Content:
    """Return a file's content, with a warning if it has far fewer words than the file."""
    kept = len(text.markdown.split())
    if kept >= _LEAST_SHARE * words_in_file or words_in_file - kept < _FEW_WORDS:
        return Content(text)
    return Content(
        text,
        f"Only {kept:,} of the file's {words_in_file:,} words or so were read. "
        "`hiergnn read` shows which.",
    )
