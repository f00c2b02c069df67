"""Telling a PDF's headings, footnotes and labels from its prose. In doubt, a block is prose."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from hf_hiergnn.document.contents import LEADERS
from hf_hiergnn.document.roles import is_caption
from hf_hiergnn.document.sentences import ends_a_sentence, split_sentences
from hf_hiergnn.document.words import FUNCTION_WORDS
from hf_hiergnn.readers.formats.parts import can_be_heading
from hf_hiergnn.readers.formats.pdf.blocks import ITEM, RULE, Block, differ, is_numeral

NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.? +[A-Z]")
NOTE_MARK = re.compile(r"(\d{1,3})(?![B-HJ-Z]\b) ?(?=[^\d\s.,)])")
_REFERENCE = re.compile(r"\[\^[^]]*\]|[⁰¹²³⁴-⁹]+|(?<=[a-z.][a-z.,;)”])\d{1,3}\b")
_LONGEST_HEADING, _LONGEST_LABEL, _SHORTEST_PROSE = 25, 8, 12  # words
_LINES_OF_NOTES = 10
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
    _find_notes(blocks, body)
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


def _find_notes(blocks: list[Block], body: Body) -> None:
    """Mark as notes the small type below a page's prose that has a mark, or is under a rule."""
    marks, lines = _marks(blocks), Counter[tuple[int, float]]()
    page, prose_size, last, is_below = -1, 0.0, blocks[0], False
    for block in blocks:
        if block.page != page:
            page, prose_size, is_below = block.page, 0.0, False
        is_smaller = block.size < prose_size and differ(block.size, prose_size)
        is_below &= is_smaller and block.lines[0].run.top > last.lines[0].run.top
        if is_smaller and block.kind == "prose" and not is_caption(block.text):
            has_words = len(block.text.split()) > 1 and re.search(r"[^\W\d]{2}", block.text)
            block.mark = _mark_of(block, marks)
            # Much small type is a part of its own, such as a box or a list of references.
            lines[page, round(block.size, 1)] += len(block.lines)
            is_last = (
                block.ends_page
                and len(block.lines) < 4
                and lines[page, round(block.size, 1)] <= _LINES_OF_NOTES
            )
            is_below |= bool(RULE.fullmatch(block.text))
            if (is_below or (has_words and (block.mark or is_last))) and not block.lines[
                0
            ].run.bold:
                block.kind = "rule" if RULE.fullmatch(block.text) else "note"
        elif _is_long(block) and block.lines[1:]:
            prose_size = min(block.size, body.size) if reads_as_heading(block.text) else block.size
        last = block


def _mark_of(block: Block, marks: set[tuple[int, str]]) -> str:
    """Return the mark that opens a note. "789 pregnant smokers" has none: nothing refers to it."""
    if not (number := NOTE_MARK.match(block.text)):
        return ""
    opens_a_sentence = block.text[number.end()].isupper() and len(block.text.split()) > 4
    is_attached = number[0] == number[1] and block.text[number.end()].isupper()
    is_early = len(number[1]) == 1 and opens_a_sentence
    return number[1] if is_attached or is_early or (block.page, number[1]) in marks else ""


def _marks(blocks: list[Block]) -> set[tuple[int, str]]:
    """Return each page with the numbers that are raised on it, or follow a word with no space."""
    return {
        (block.page, number)
        for block in blocks
        for mark in _REFERENCE.findall(block.text)
        for number in re.findall(r"\d+", unicodedata.normalize("NFKC", mark))
    }


def _is_heading(blocks: list[Block], at: int, text: str, body: Body) -> bool:
    block, runs = blocks[at], [line.run for line in blocks[at].lines]
    above, below = blocks[max(at - 1, 0)], blocks[min(at + 1, len(blocks) - 1)]
    alike = (each for each in (above, below) if each.lines[0].run.level == runs[0].level)
    if ITEM.match(text) and any(each is not block and ITEM.match(each.text) for each in alike):
        return False
    if runs[0].level:
        is_aside = ";" in text and text.endswith(")") and "(" not in text[1:]
        return can_be_heading(text) and not _has_several_sentences(text) and not is_aside
    heads_prose = below is not block and (_has_a_sentence(below) or below.kind == "heading")
    if is_numeral(block.lines[0]):
        return heads_prose and below.page == block.page
    runs_on = (
        below.text[0].islower() and not below.stands_apart and not differ(below.size, block.size)
    )
    if runs_on or not reads_as_heading(text):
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
    is_data = is_data or len(re.findall(r" [A-Z]{1,2},", name)) > 2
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
    # A narrow column has short lines too, and may break off in mid-sentence.
    words = text.split()
    is_prose = len(words) > _LONGEST_HEADING and 5 * sum(w in FUNCTION_WORDS for w in words) > len(
        words
    )
    return differ(block.size, body.size) and is_short and is_unfinished and not is_prose
