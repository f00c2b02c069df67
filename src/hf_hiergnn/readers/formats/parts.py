"""What every reader finds, and the light Markdown that it becomes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hf_hiergnn.document.markup import PAGE_BREAK

_READS_AS_MARKUP = re.compile(r"#{1,6} |\|.*\||```|~~~")
_LEAST_SHARE, _FEW_WORDS = 0.5, 30


class Text(NamedTuple):
    markdown: str
    warning: str | None = None


def _one_line(text: str) -> str:
    pages = text.replace("\xad", "").replace("\u200b", "").split(PAGE_BREAK)
    return PAGE_BREAK.join(" ".join(page.split()) for page in pages)


def paragraph(text: str) -> str:
    line = _one_line(text)
    return "\\" * bool(_READS_AS_MARKUP.match(line)) + line


def heading(text: str, level: int) -> str:
    return (line := _one_line(text)) and f"{'#' * min(level, 6)} {line}"


def item(text: str, marker: str = "-") -> str:
    return (line := _one_line(text)) and f"{marker} {line}"


def footnote(mark: str, text: str) -> str:
    return item(text, f"[^{mark}]:")


def code(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("```")]
    return "\n".join(["```", *lines, "```"]) if lines else ""


def table(rows: Iterable[Iterable[str]]) -> str:
    """A table that only lays out prose gives its paragraphs."""
    grid = [cells for row in rows if any(map(str.strip, cells := list(row)))]
    filled = [cell for row in grid for cell in row if cell.strip()]
    if len(filled) == 1 or sum(len(cell.split()) for cell in filled) > _FEW_WORDS * len(filled):
        return joined(filled)
    lines = ([_one_line(cell).replace("|", "\\|") for cell in row] for row in grid)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def joined(parts: Iterable[str]) -> str:
    """A page break goes just before the part that follows it."""
    text = "\n\n".join(filter(None, parts))
    return re.sub(r"\f\n\n", PAGE_BREAK, text).rstrip()


def checked(markdown: str, words_in_file: int) -> Text:
    kept = len(markdown.split())
    if kept >= _LEAST_SHARE * words_in_file or words_in_file - kept < _FEW_WORDS:
        return Text(markdown)
    return Text(
        markdown,
        f"Only {kept:,} of the file's {words_in_file:,} words or so were read. "
        "`hiergnn read` shows which.",
    )
