"""From a page's runs to its lines, column by column."""

import re
from collections import Counter
from itertools import chain, pairwise
from statistics import median
from typing import NamedTuple

from hf_hiergnn.document.blocks import furniture_pattern, is_furniture
from hf_hiergnn.readers.formats.pdf.runs import Page, Run, on_one_line, united

_NARROWEST_GUTTER, _NARROWEST_COLUMN = 0.6, 8  # in sizes of the type
_ROWS_OF_FURNITURE, _NUMBERED_LINES = 3, 8
_MARGIN, _MARGIN_OF_NUMBERS = 0.12, 0.2  # of a page's height


class Line(NamedTuple):
    """A line of text, with the column that it stands in."""

    run: Run
    cells: list[str]  # more than one in a table
    column: tuple[float, float]  # its left and right


def _rows(runs: list[Run]) -> list[list[Run]]:
    rows: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.top + run.bottom):
        if rows and on_one_line(max(rows[-1], key=lambda each: len(each.text)), run):
            rows[-1].append(run)
        else:
            rows.append([run])
    return [sorted(row, key=lambda run: run.left) for row in rows]


def without_furniture(pages: list[Page]) -> list[list[Run]]:
    """Running headers recur at one height in the margin, and stand apart from the text."""

    def key(run: Run) -> tuple[str, int]:
        return furniture_pattern(run.text), round(run.top / 20)

    edges = [{*_outer(rows := _rows(page.runs)), *_outer(rows[::-1])} for page in pages]
    repeats = Counter(each for runs in edges for each in set(map(key, runs)))
    kept = []
    for page, outer in zip(pages, edges, strict=True):
        furniture = {
            run
            for run in outer
            if page.depth(run) < _MARGIN_OF_NUMBERS
            and is_furniture(
                key(run)[0], repeats[key(run)] * (page.depth(run) < _MARGIN), len(pages)
            )
        }
        kept.append(_without_line_numbers([run for run in page.runs if run not in furniture]))
    return kept


def _outer(rows: list[list[Run]]) -> list[Run]:
    """Return the runs of the first rows, up to the last wide gap after one."""
    apart = [
        count
        for count, (one, other) in enumerate(pairwise(rows[: _ROWS_OF_FURNITURE + 1]), start=1)
        if abs(one[0].top - other[0].top) > 1.7 * other[0].size
    ]
    return (
        [run for row in rows[: max(apart, default=0)] for run in row]
        if rows[1:]
        else [*chain(*rows)]
    )


def _without_line_numbers(runs: list[Run]) -> list[Run]:
    """Remove a transcript's line numbers from the margin. A table's row numbers stay."""
    rows = _rows(runs)
    counted = [row[0] for row in rows if row[0].text.isdecimal() and len(row[0].text) < 5]
    steps = sum(int(b.text) - int(a.text) == 1 for a, b in pairwise(counted))
    numbers = set(counted) if steps >= max(_NUMBERED_LINES, 0.7 * len(rows)) else set()
    return [run for run in runs if run not in numbers]


def in_reading_order(runs: list[Run]) -> list[Line]:
    """Order a page's lines. Rows that share a gutter form a band, read left side first."""
    if not runs:
        return []
    rows, lines = _rows(runs), []
    column = min(run.left for run in runs), max(run.right for run in runs)
    at, size = 0, median(run.size for run in runs)
    while at < len(rows):
        end, gutter = _band(rows, at, column, size)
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


def _divides_prose(rows: list[list[Run]], gutter: float) -> bool:
    """Tell whether a gutter parts two columns of prose, and not table cells or list markers."""
    sides = [
        [run for row in rows for run in row if (run.left < gutter) == on_left]
        for on_left in (True, False)
    ]
    wide = [
        [run for run in side if run.right - run.left > _NARROWEST_COLUMN * run.size]
        for side in sides
    ]
    if min(map(len, wide)) < 1 or len(rows) < 2:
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
        is_marker = last is row[0] and re.fullmatch(
            r"\W|\(?\w{1,3}[.)]|[\d.]{1,6}|\[\d+\]", last.text
        )
        if run.left - last.right > 2 * last.size and not (is_marker and len(row) == 2):
            cells.append([])
        cells[-1].append(run)
    return Line(united(row), [united(cell).text for cell in cells], column)
