"""Grouping a page's lines into blocks: paragraphs, headings and tables."""

import re
from dataclasses import dataclass
from statistics import median

from hf_hiergnn.document.contents import LEADERS
from hf_hiergnn.document.sentences import BULLET, ends_a_sentence
from hf_hiergnn.readers.formats.pdf.order import Line

ITEM = re.compile(rf"(?:{BULLET.pattern})(?=.) ?|\[\d{{1,3}}\] ")  # or an entry of a bibliography
RULE = re.compile(r"[—–_-]{4,}")
_NUMERAL = re.compile(r"(?:[IVX]{1,5}|[A-H]|\d{1,2})\.?")
_SAME_SIZE, _NEXT_LINE = 0.07, 1.3
_SHORTEST_FULL_LINE = 5  # words


@dataclass
class Block:
    """Lines that belong together."""

    lines: list[Line]
    page: int
    kind: str = "prose"
    stands_apart: bool = True  # from the line above it
    ends_page: bool = False
    mark: str = ""  # of a note

    @property
    def text(self) -> str:
        return "\n".join(line.run.text for line in self.lines)

    @property
    def size(self) -> float:
        return median(line.run.size for line in self.lines)


def differ(one: float, other: float) -> bool:
    """Tell whether two sizes of type are different ones."""
    return abs(one - other) > _SAME_SIZE * max(one, other)


def had_room(line: Line, following: Line) -> bool:
    """Tell whether the next line's first word would have fitted, so this line ended on purpose."""
    word = len(following.run.text.split()[0]) + 2
    return line.column[1] - line.run.right > 0.6 * word * line.run.size


def is_numeral(line: Line) -> bool:
    """Tell whether a line is only a section's number, such as "II", in the middle of its column."""
    off_centre = abs(line.run.left + line.run.right - sum(line.column)) / 2
    is_wide = line.column[1] - line.column[0] > 15 * line.run.size
    return bool(_NUMERAL.fullmatch(line.run.text)) and is_wide and off_centre < 2 * line.run.size


def blocks_of(lines: list[Line], page: int, pitch: float) -> list[Block]:
    """Group a page's lines. `pitch` is the usual step from line to line, in sizes of the type."""
    rows = [_is_row(lines, at, pitch) for at in range(len(lines))]
    blocks: list[Block] = []
    for at, line in enumerate(lines):
        is_next = bool(at) and _is_next(lines[at - 1], line, pitch)
        if not is_next or rows[at] != rows[at - 1] or _opens_block(blocks[-1], line):
            blocks.append(Block([], page, "table" if rows[at] else "prose", not is_next))
        blocks[-1].lines.append(line)
    if blocks[1:]:
        blocks[-1].ends_page = True
    return blocks


def _is_next(above: Line, line: Line, pitch: float) -> bool:
    size = max(above.run.size, line.run.size)
    return 0 < line.run.top - above.run.top < _NEXT_LINE * pitch * size


def _opens_block(block: Block, line: Line) -> bool:
    """Tell whether a line starts something new, though it stands right below the last."""
    last = block.lines[-1]
    above, run = last.run, line.run
    # Where a sentence wraps, a dash or a sign may fall at the start of a line.
    is_full = len(above.text.split()) > _SHORTEST_FULL_LINE and not had_room(last, line)
    is_wrapped = is_full and above.text[-1].isalnum() and not ITEM.match(block.lines[0].run.text)
    ended, goes_on = ends_a_sentence(above.text), run.text[0].islower()
    is_indented = run.left - above.left > 0.7 * run.size
    changes_font = (above.bold, above.font) != (run.bold, run.font) and len(line.cells) == 1
    return bool(
        differ(above.size, run.size)
        or (above.level != run.level and (ended or not goes_on))
        or (
            changes_font
            and not goes_on
            and (had_room(last, line) or (ended and above.bold != run.bold))
        )
        or (ended and (is_indented or had_room(last, line)) and not goes_on)
        or (ITEM.match(run.text) and not (is_wrapped and run.text[0] in "+-–"))
        or LEADERS.search(above.text)
        or any(is_numeral(each) or RULE.fullmatch(each.run.text) for each in (last, line))
    )


def _is_row(lines: list[Line], at: int, pitch: float) -> bool:
    """Tell whether a line with wide gaps is a table's row. Justified prose has them too."""
    line = lines[at]
    if len(line.cells) == 1 or line.run.level:
        return False
    words = line.run.text.split()
    if 2 * sum(not re.search(r"[^\W\d]", word) for word in words) > len(words):
        return True

    def runs_into(above: Line, below: Line) -> bool:
        is_full = not had_room(above, below) and not ends_a_sentence(above.run.text)
        is_level = abs(above.run.left - below.run.left) < 4 * line.run.size
        same_type = not differ(above.run.size, below.run.size)
        return is_full and is_level and same_type and _is_next(above, below, pitch)

    above, below = lines[at - 1] if at else line, lines[at + 1] if lines[at + 1 :] else line
    is_plain = len(above.cells) == 1 and len(above.run.text.split()) >= _SHORTEST_FULL_LINE
    if is_plain and runs_into(above, line):
        return False
    if not all(re.search(r"[^\W\d]", cell) for cell in line.cells):
        return True
    if len(below.cells) == 1 and runs_into(line, below) and _has_even_gaps(line):
        return False
    return not (line.column[1] - line.run.right < 1 and line.run.text.islower())


def _has_even_gaps(line: Line) -> bool:
    """Justification stretches every space of a line, so that each cell is one word."""
    return len(line.cells) > 2 and all(len(cell.split()) <= 2 for cell in line.cells)
