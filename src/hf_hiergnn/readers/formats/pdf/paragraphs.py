"""From lines in reading order to headings, paragraphs, tables and footnotes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from hf_hiergnn.document.record import PAGE_BREAK
from hf_hiergnn.document.roles import is_caption
from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.pdf.hyphens import Hyphens
from hf_hiergnn.readers.formats.pdf.order import Line

_ITEM = re.compile(r"[•▪◦·●■►] ?|[-*–] |\[\d{1,3}\] ")
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? +[A-Z]")
_NOTE = re.compile(r"(\d{1,3}) ?(?=[^\d\s.,)])")
_LEADERS = re.compile(r"(\. ?){5}\s*\w+$")
_LONGEST_HEADING, _LONGEST_LABEL = 20, 8  # words
_SAME_SIZE = 0.07


@dataclass
class _Block:
    lines: list[Line]
    page: int
    kind: str = "prose"
    ends_page: bool = False

    @property
    def text(self) -> str:
        return "\n".join(line.run.text for line in self.lines)

    @property
    def size(self) -> float:
        return median(line.run.size for line in self.lines)


def write(pages: list[list[Line]]) -> parts.Part:
    """Group the pages' lines into paragraphs, headings and tables."""
    runs = [line.run for page in pages for line in page]
    if not runs:
        return parts.Part()
    sizes: Counter[float] = Counter()
    for run in runs:
        sizes[round(run.size, 1)] += len(run.text)
    [(size, _)] = sizes.most_common(1)
    steps = ((b.top - a.top) / a.size for a, b in pairwise(runs) if not ends_a_sentence(a.text))
    pitch = median([step for step in steps if 0.8 < step < 3] or [1.2])
    blocks = [block for at, page in enumerate(pages) for block in _blocks(page, at, pitch)]
    mostly_bold = 2 * sum(run.bold for run in runs) > len(runs)
    for block in blocks:
        block.kind = _kind(block, size, mostly_bold)
    return parts.joined(_written(blocks, Hyphens("\n".join(run.text for run in runs))))


def _differ(one: float, other: float) -> bool:
    return abs(one - other) > _SAME_SIZE * max(one, other)


def _had_room(line: Line, following: Line) -> bool:
    """Tell whether the next line's first word would have fitted, so this line ended on purpose."""
    word = len(following.run.text.split()[0]) + 2
    return line.column[1] - line.run.right > 0.6 * word * line.run.size


def _blocks(lines: list[Line], page: int, pitch: float) -> list[_Block]:
    blocks = [_Block(lines[:1], page)] if lines else []
    for last, line in pairwise(lines):
        above, run = last.run, line.run
        ended = ends_a_sentence(above.text)
        indented = run.left - above.left > 0.7 * run.size
        if (
            not 0 < run.top - above.top < 1.3 * pitch * max(above.size, run.size)
            or _differ(above.size, run.size)
            or (
                above.bold != run.bold
                and not run.text[0].islower()
                and (ended or _had_room(last, line))
            )
            or (ended and (indented or _had_room(last, line)) and not run.text[0].islower())
            or _ITEM.match(run.text)
            or _LEADERS.search(above.text)
            or _is_row(last) != _is_row(line)
        ):
            blocks.append(_Block([], page))
        blocks[-1].lines.append(line)
    if blocks[1:]:
        blocks[-1].ends_page = True
    return blocks


def _is_row(line: Line) -> bool:
    """Justified prose has wide gaps too, but fills its column with words."""
    in_figures = any(not re.search(r"[^\W\d]", cell) for cell in line.cells)
    spread = line.column[1] - line.run.right < 1 and line.run.text.islower()
    return len(line.cells) > 1 and (in_figures or not spread)


def _kind(block: _Block, usual_size: float, mostly_bold: bool) -> str:
    text, other_size = " ".join(block.text.split()), _differ(block.size, usual_size)
    words, unfinished = len(text.split()), not ends_a_sentence(text)
    if _is_row(block.lines[0]):
        return "table"
    if is_caption(text) or _LEADERS.search(text):
        return "aside"
    if _is_heading(block, text, usual_size, mostly_bold):
        return "heading"
    smaller = other_size and block.size < usual_size
    if smaller and words > 1 and (_NOTE.match(text) or (block.ends_page and len(block.lines) < 4)):
        return "note"
    if (
        other_size
        and unfinished
        and words <= _LONGEST_LABEL * len(block.lines)
        and not _ITEM.match(text)
    ):
        return "label"
    return "prose"


def _is_heading(block: _Block, text: str, usual_size: float, mostly_bold: bool) -> bool:
    numbered, other_size = _NUMBERED.match(text), _differ(block.size, usual_size)
    bold = all(line.run.bold for line in block.lines) and not mostly_bold
    larger = other_size and block.size > usual_size
    stands_out = larger or (bold and (not other_size or numbered or text.isupper()))
    named = re.search(r"[^\W\d]{3}", text) and not text[0].islower() and not _ITEM.match(text)
    no_statement = not ends_a_sentence(text) or text[-1] == "?" or numbered
    return bool(stands_out and named and no_statement) and len(text.split()) <= _LONGEST_HEADING


def _continuation(blocks: list[_Block], at: int) -> int | None:
    """Find the block that finishes this one's sentence, past any table, figure or note."""
    block = blocks[at]
    if ends_a_sentence(block.text) or block.text.endswith(":"):
        return None
    for later in range(at + 1, min(at + 60, len(blocks))):
        other = blocks[later]
        if other.page > block.page + 1 or (
            other.kind == "heading" and not _differ(other.size, block.size)
        ):
            return None
        if other.kind == "prose" and not _differ(other.size, block.size):
            last, first = block.lines[-1], other.lines[0]
            moved = other.page > block.page or first.run.top < last.run.top
            full = moved and not _had_room(last, first) and len(last.run.text.split()) > 3
            return (
                later if other.text[0].islower() or (full and not _ITEM.match(other.text)) else None
            )
    return None


def _written(blocks: list[_Block], hyphens: Hyphens) -> Iterator[parts.Part]:
    sizes = sorted({round(each.size) for each in blocks if each.kind == "heading"}, reverse=True)
    page, taken = 0, set()
    for at, block in enumerate(blocks):
        if at in taken:
            continue
        yield parts.page_breaks(block.page - page)
        page, text = max(page, block.page), block.text
        while block.kind == "prose" and (later := _continuation(blocks, at)) and later not in taken:
            taken.add(at := later)
            text += "\n" + PAGE_BREAK * (blocks[at].page - page) + blocks[at].text
            page = max(page, blocks[at].page)
        yield _markdown(block, hyphens.rejoin(text), sizes)


def _markdown(block: _Block, text: str, heading_sizes: list[int]) -> parts.Part:
    if block.kind == "heading":
        number = _NUMBERED.match(text)
        level = 2 + number[1].count(".") if number else 1 + heading_sizes.index(round(block.size))
        return parts.heading(text, level)
    if block.kind == "table":
        return parts.table_rows(line.cells for line in block.lines)
    if block.kind == "label":  # A figure's own words are kept, but as no prose.
        return parts.table_rows([[parts.paragraph(text).markdown]])
    if block.kind == "note":
        mark = _NOTE.match(text)
        return parts.footnote(mark[1], text[mark.end() :]) if mark else parts.footnote("note", text)
    bullet = _ITEM.match(text)
    return parts.item(text[bullet.end() :]) if bullet and text[0] != "[" else parts.paragraph(text)
