"""From a page's runs to its lines, column by column."""

import math
import re
from itertools import pairwise, product
from statistics import median
from typing import NamedTuple

from hf_hiergnn.document.contents import LEADERS
from hf_hiergnn.document.sentences import LIST_MARKER
from hf_hiergnn.readers.formats.pdf.declared import Bookmark
from hf_hiergnn.readers.formats.pdf.runs import on_one_line, united
from hf_hiergnn.readers.formats.pdf.words import Run

_NARROWEST_GUTTER, _NARROWEST_COLUMN = 0.6, 8  # in sizes of the type
_LINES_OF_A_TITLE = 4
_MOST_RUNS_OF_PROSE = 16  # in one row, across all its columns


class Line(NamedTuple):
    """A line of text, with the column that it stands in."""

    run: Run
    cells: list[str]  # more than one in a table
    column: tuple[float, float]  # its left and right


def rows_of(runs: list[Run]) -> list[list[Run]]:
    """Group runs that stand at one height, from the top down and each from the left."""
    rows: list[list[Run]] = []
    longest = None
    for run in sorted(runs, key=lambda run: run.top + run.bottom):
        if longest and on_one_line(longest, run):
            rows[-1].append(run)
            longest = max(longest, run, key=lambda each: len(each.text))
        else:
            rows.append([longest := run])
    return [sorted(row, key=lambda run: run.left) for row in rows]


def in_reading_order(runs: list[Run]) -> list[Line]:
    """Order a page's lines. Rows that share a gutter form a band, read left side first."""
    if not runs:
        return []
    rows, lines = rows_of(runs), []
    column = min(run.left for run in runs), max(run.right for run in runs)
    at, size = 0, median(run.size for run in runs)
    # Columns need a wide run on each side, and a page of figures or a table has none.
    wide = [number for number, row in enumerate(rows) for run in row if _is_wide(run)]
    while at < len(rows):
        has_prose = bool(wide[1:]) and at <= wide[-2] and len(rows[at]) <= _MOST_RUNS_OF_PROSE
        end, gutter = _band(rows, at, column, size) if has_prose else (at + 1, None)
        if gutter is None:
            lines.append(_line(rows[at], column))
        else:
            band = [run for row in rows[at:end] for run in row]
            for on_left in (True, False):
                lines += in_reading_order([run for run in band if (run.left < gutter) == on_left])
        at = end
    return lines


def _band(
    rows: list[list[Run]], first: int, column: tuple[float, float], size: float
) -> tuple[int, float | None]:
    """Find the longest band from the `first` row on with prose on both sides of a gutter."""
    gaps, ended = [column], []
    for at in range(first, len(rows) + 1):
        narrowed = []
        for gap in gaps:
            left_of_it = _uncovered(gap, rows[at], size) if at < len(rows) else []
            narrowed += left_of_it
            inner = [each for each in left_of_it if column[0] < each[0] and each[1] < column[1]]
            if not inner and column[0] < gap[0] and gap[1] < column[1]:
                ended.append((at, sum(gap) / 2))
        if not (gaps := narrowed):
            break
    for end, gutter in sorted(ended, key=lambda each: (-each[0], each[1])):
        if _divides_prose(rows[first:end], gutter):
            return end, gutter
    return first + 1, None


def _uncovered(gap: tuple[float, float], row: list[Run], size: float) -> list[tuple[float, float]]:
    found, left = [], gap[0]
    for run in row:
        found.append((left, min(run.left, gap[1])))
        left = max(left, run.right)
    found.append((left, gap[1]))
    return [(left, right) for left, right in found if right - left >= _NARROWEST_GUTTER * size]


def _is_wide(run: Run) -> bool:
    return run.right - run.left > _NARROWEST_COLUMN * run.size


def _divides_prose(rows: list[list[Run]], gutter: float) -> bool:
    """Tell whether a gutter parts two columns of prose, and not table cells or list markers."""
    sides = [
        [run for row in rows for run in row if (run.left < gutter) == on_left]
        for on_left in (True, False)
    ]
    wide = [list(filter(_is_wide, side)) for side in sides]
    if min(map(len, wide)) < 1 or len(rows) < 2:
        return False
    # The end of one line, drawn apart from its start, is no column.
    gaps = (b.left - a.right for row in rows for a, b in pairwise(row) if b is sides[1][0])
    if len(sides[1]) == 1 and next(gaps, math.inf) < sides[1][0].size:
        return False
    # Beside figures, lines that all open with a capital are their labels.
    words = [word for run in sides[1] for word in run.text.split()]
    figures = sum(bool(re.fullmatch(r"\W*\d[\d.,]*\W*|\W+", word)) for word in words)
    if 3 * figures > len(words) and 5 * sum(run.text[0].islower() for run in wide[0]) < len(
        wide[0]
    ):
        return False
    tops, bottoms = (
        [pick(getattr(run, edge) for run in side) for side in sides]
        for pick, edge in ((min, "top"), (max, "bottom"))
    )
    mostly_wide = all(
        len(long) >= min(5, len(side) / 2) for long, side in zip(wide, sides, strict=True)
    )
    return mostly_wide and max(tops) < min(bottoms)


def _line(row: list[Run], column: tuple[float, float]) -> Line:
    cells = [[row[0]]]
    for last, run in pairwise(row):
        is_marker = last is row[0] and (
            LIST_MARKER.fullmatch(last.text) or re.fullmatch(r"\W|\[?\d{1,6}\]?", last.text)
        )
        if run.left - last.right > 2 * last.size and not (is_marker and len(row) == 2):
            cells.append([])
        cells[-1].append(run)
    run, texts = united(row), [united(cell).text for cell in cells]
    if not LEADERS.search(run.text):  # Dots that lead to no page lead to a table's next cell.
        texts = [cell for text in texts for cell in re.split(r" ?\.{5,} ?", text) if cell] or texts
    return Line(run, texts, column)


def mark_bookmarked(pages: list[list[Line]], bookmarks: list[Bookmark]) -> None:
    """Give a bookmark's level to the lines of its page that are its title, and nothing more."""
    wanted: dict[int | None, dict[str, int]] = {}
    for title, level, page in bookmarks:
        wanted.setdefault(page, {})[_unnumbered(title)] = level
    for number, lines in enumerate(pages):
        titles = wanted.get(number, {})
        for first, count in product(range(len(lines) if titles else 0), range(_LINES_OF_A_TITLE)):
            own = lines[first : first + count + 1]
            title = _unnumbered(" ".join(line.run.text for line in own))
            is_one_text = all(len(line.cells) <= 2 and _unnumbered(line.run.text) for line in own)
            if is_one_text and not own[0].run.text[0].islower() and title in titles:
                level = titles.pop(title)
                for at, line in enumerate(own, first):
                    lines[at] = line._replace(run=line.run._replace(level=level))


def _unnumbered(title: str) -> str:
    """Reduce a title to its letters and figures, without any section number before it."""
    return re.sub(r"^\s*(?:[\d.]+|[IVXA-H]+[.)])\s|[\W_]", "", title).casefold()
