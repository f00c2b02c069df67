"""From lines in reading order to Markdown, with sentences whole across columns and pages."""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from hf_hiergnn.document.record import PAGE_BREAK
from hf_hiergnn.document.roles import looks_like_heading
from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.pdf.blocks import (
    ITEM,
    Block,
    blocks_of,
    differ,
    had_room,
    is_numeral,
)
from hf_hiergnn.readers.formats.pdf.hyphens import Hyphens
from hf_hiergnn.readers.formats.pdf.kinds import NUMBERED, assign_kinds, reads_as_heading
from hf_hiergnn.readers.formats.pdf.order import Line


def write(pages: list[list[Line]]) -> parts.Part:
    """Group the pages' lines into paragraphs, headings and tables."""
    runs = [line.run for page in pages for line in page]
    if not runs:
        return parts.Part()
    steps = ((b.top - a.top) / a.size for a, b in pairwise(runs) if not ends_a_sentence(a.text))
    pitch = median([step for step in steps if 0.8 < step < 3] or [1.2])
    blocks = [block for at, page in enumerate(pages) for block in blocks_of(page, at, pitch)]
    assign_kinds(blocks)
    return parts.joined(_written(blocks, Hyphens("\n".join(run.text for run in runs))))


def _continuation(blocks: list[Block], at: int) -> int | None:
    """Find the block that finishes this one's sentence, past any table, figure or note."""
    block = blocks[at]
    may_go_on = re.search(r"\b(\w\.){2}$", block.text[-8:])  # as after "U.S."
    if (ends_a_sentence(block.text) and not may_go_on) or block.text.endswith(":"):
        return None
    for later in range(at + 1, min(at + 60, len(blocks))):
        other = blocks[later]
        if other.page > block.page + 1 or (
            other.kind == "heading" and not differ(other.size, block.size)
        ):
            return None
        if other.kind == "prose" and not differ(other.size, block.size):
            last, first = block.lines[-1], other.lines[0]
            moved = other.page > block.page or first.run.top < last.run.top
            full = moved and not had_room(last, first) and len(last.run.text.split()) > 3
            full = full and not may_go_on
            return (
                later if other.text[0].islower() or (full and not ITEM.match(other.text)) else None
            )
    return None


def _written(blocks: list[Block], hyphens: Hyphens) -> Iterator[parts.Part]:
    sizes = sorted({round(each.size) for each in blocks if each.kind == "heading"}, reverse=True)
    page, taken = 0, set()
    for at, block in enumerate(blocks):
        if at in taken or block.kind == "rule":
            continue
        yield parts.page_breaks(block.page - page)
        page, text = max(page, block.page), block.text
        while block.kind == "prose" and (later := _continuation(blocks, at)) and later not in taken:
            taken.add(at := later)
            text += "\n" + PAGE_BREAK * (blocks[at].page - page) + blocks[at].text
            page = max(page, blocks[at].page)
        yield _markdown(block, hyphens.rejoin(text), sizes)


def _markdown(block: Block, text: str, heading_sizes: list[int]) -> parts.Part:
    if block.kind == "heading":
        return parts.heading(text, _level(block, heading_sizes))
    if block.kind == "table":
        return parts.table_rows(line.cells for line in block.lines)
    if block.kind == "label":  # A figure's own words are kept, but as no prose.
        return parts.table_rows([[parts.paragraph(text).markdown]])
    if block.kind == "note":
        return parts.footnote(block.mark or "note", text[len(block.mark) :])
    if (bullet := ITEM.match(text)) and text[0] != "[":
        return parts.item(text[bullet.end() :])
    # The parser takes a short line for a heading, which finds those with no type of their own.
    line = " ".join(text.split())
    is_surely_prose = looks_like_heading(line) and not reads_as_heading(line)
    return parts.prose(text) if is_surely_prose and block.kind == "prose" else parts.paragraph(text)


def _level(heading: Block, sizes: list[int]) -> int:
    """Return a heading's level: by its number, as the file declares it, or by its size."""
    if number := NUMBERED.match(heading.text):
        return 2 + number[1].count(".")
    if is_numeral(heading.lines[0]):  # as in "II", then "A", then "1"
        return 2 if heading.text[0] in "IVX" else 3 if heading.text[0].isalpha() else 4
    return heading.lines[0].run.level or 1 + sizes.index(round(heading.size))
