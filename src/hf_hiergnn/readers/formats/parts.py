"""The parts that every reader finds, as light Markdown with the roles that the reader knows."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hf_hiergnn.document.blocks import Block
from hf_hiergnn.document.record import PAGE_BREAK, Role
from hf_hiergnn.document.sentences import LINE, ends_a_sentence
from hf_hiergnn.document.spacing import single_spaced, without_control_codes

_READS_AS_MARKUP = re.compile(r"#{1,6} |\|.*\||```|~~~")
_LEAST_SHARE, _FEW_WORDS = 0.5, 30
_LONGEST_HEADING, _LONGEST_HEADING_WITH_A_FULL_STOP = 30, 3  # words


class Part(NamedTuple):
    """A stretch of a file as light Markdown. `known` are its blocks of certain role or speaker."""

    markdown: str = ""
    known: tuple[Block, ...] = ()


class Content(NamedTuple):
    """What a reader returns for a whole file."""

    text: Part
    warning: str | None = None
    has_pages: bool = False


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


def table(rows: Iterable[Iterable[str]]) -> Part:
    """Make a table or, where its cells only lay out prose, their paragraphs."""
    grid = [cells for row in rows if any(map(str.strip, cells := list(row)))]
    filled = [cell for row in grid for cell in row if cell.strip()]
    if len(filled) == 1 or sum(len(cell.split()) for cell in filled) > _FEW_WORDS * len(filled):
        return joined(map(Part, filled))
    return table_rows([_one_line(cell).replace("|", "\\|") for cell in row] for row in grid)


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
