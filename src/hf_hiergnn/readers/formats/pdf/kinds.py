"""Telling a PDF's headings, footnotes and labels from its prose. In doubt, a block is prose."""

import re
from collections import Counter
from typing import NamedTuple

from hf_hiergnn.document.roles import is_caption
from hf_hiergnn.document.sentences import ends_a_sentence, split_sentences
from hf_hiergnn.readers.formats.parts import can_be_heading
from hf_hiergnn.readers.formats.pdf.blocks import ITEM, LEADERS, RULE, Block, differ, is_numeral

NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? +[A-Z]")
NOTE_MARK = re.compile(r"(\d{1,3})(?![B-HJ-Z]\b) ?(?=[^\d\s.,)])")
_LONGEST_HEADING, _LONGEST_LABEL, _SHORTEST_PROSE = 25, 8, 12  # words
_SMALLEST_HEADING = 0.88  # of the size of the prose under it


class Body(NamedTuple):
    """The type in which most of a document is set."""

    size: float
    bold: bool

    @classmethod
    def of(cls, blocks: list[Block]) -> "Body":
        runs = [line.run for block in blocks for line in block.lines]
        sizes: Counter[float] = Counter()
        for run in runs:
            sizes[round(run.size, 1)] += len(run.text)
        return cls(sizes.most_common(1)[0][0], 2 * sum(run.bold for run in runs) > len(runs))


def assign_kinds(blocks: list[Block]) -> None:
    """Set the `kind` of each block that is not a table."""
    body = Body.of(blocks)
    _find_notes(blocks)
    # Backwards, since what stands under a block tells whether it is a heading.
    for at, block in reversed(list(enumerate(blocks))):
        if block.kind != "prose":
            continue
        text = " ".join(block.text.split())
        if is_caption(text) or LEADERS.search(text):
            block.kind = "aside"
        elif _is_heading(blocks, at, text, body):
            block.kind = "heading"
        elif _is_label(block, text, body):
            block.kind = "label"


def _is_long(block: Block) -> bool:
    return block.kind == "prose" and len(block.text.split()) >= _SHORTEST_PROSE


def _find_notes(blocks: list[Block]) -> None:
    """Mark as notes the small type below a page's prose that has a mark, or is under a rule."""
    page, prose_size, last, is_below = -1, 0.0, blocks[0], False
    for block in blocks:
        if block.page != page:
            page, prose_size, is_below = block.page, 0.0, False
        is_smaller = block.size < prose_size and differ(block.size, prose_size)
        is_below &= is_smaller and block.lines[0].run.top > last.lines[0].run.top
        if is_smaller and block.kind == "prose" and not is_caption(block.text):
            has_mark = NOTE_MARK.match(block.text) and len(block.text.split()) > 1
            is_last = block.ends_page and len(block.lines) < 4 and len(block.text.split()) > 1
            is_below |= bool(RULE.fullmatch(block.text))
            if (is_below or has_mark or is_last) and not block.lines[0].run.bold:
                block.kind = "rule" if RULE.fullmatch(block.text) else "note"
        elif _is_long(block) and block.lines[1:]:
            prose_size = block.size
        last = block


def _is_heading(blocks: list[Block], at: int, text: str, body: Body) -> bool:
    block, runs = blocks[at], [line.run for line in blocks[at].lines]
    if runs[0].level:
        return can_be_heading(text) and not _has_several_sentences(text)
    above, below = blocks[max(at - 1, 0)], blocks[min(at + 1, len(blocks) - 1)]
    heads_prose = below is not block and (_has_a_sentence(below) or below.kind == "heading")
    if is_numeral(block.lines[0]):
        return heads_prose and below.page == block.page
    if not reads_as_heading(text):
        return False
    other_size = differ(block.size, body.size)
    if other_size and block.size > body.size:
        return True
    is_bold = all(run.bold for run in runs) and not body.bold
    if is_bold and (not other_size or NUMBERED.match(text) or text.isupper()):
        # Between two rows, or in small type with no prose below, it names a part of a table.
        is_between_rows = above.kind == below.kind == "table" and above.page == block.page
        return heads_prose if other_size else not is_between_rows
    # Lesser headings have only a font of their own, and space above them.
    under = below.lines[0].run
    has_own_font = all((run.font, run.italic) != (under.font, under.italic) for run in runs)
    is_apart = block.stands_apart or not _is_long(above)
    is_large_enough = block.size >= _SMALLEST_HEADING * below.size
    opens_prose = _has_a_sentence(below) and not under.text[0].islower() and text[-1] != ":"
    return has_own_font and is_apart and is_large_enough and opens_prose and not ITEM.match(text)


def reads_as_heading(text: str) -> bool:
    """Tell whether a text names something, and is no statement, address or list of authors."""
    number = NUMBERED.match(text)
    name = text[number.end() - 1 :] if number else text
    words = name.split()
    is_named = re.search(r"[^\W\d]{3}", name) and name[0].isalnum() and not name[0].islower()
    is_statement = (ends_a_sentence(name) and name[-1] != "?" and not number) or name[-1] in ",;"
    is_data = 3 * sum(any(map(str.isdigit, word)) for word in words) > len(words) > 3 or "@" in name
    is_short = len(words) <= _LONGEST_HEADING and not _has_several_sentences(name)
    return bool(is_named and is_short and not (is_statement or is_data or name.count("[^") > 1))


def _has_several_sentences(text: str) -> bool:
    """Tell whether one sentence follows another. A label such as "Item 1." is none."""
    return any(len(each.split()) > 3 for each in split_sentences(text)[:-1])


def _has_a_sentence(block: Block) -> bool:
    return _is_long(block) and bool(block.ends_page or re.search(r"[a-z)\]][.:?]", block.text))


def _is_label(block: Block, text: str, body: Body) -> bool:
    """Tell whether a block is a few words in a type of their own, as in a figure."""
    is_short = len(text.split()) <= _LONGEST_LABEL * len(block.lines)
    is_unfinished = not (ends_a_sentence(text) or text.endswith(":") or ITEM.match(text))
    return differ(block.size, body.size) and is_short and is_unfinished
