"""Leaving out what is printed on every page: running headers, and page and line numbers."""

import re
from collections import Counter
from itertools import chain, pairwise
from statistics import median

from hf_hiergnn.document.blocks import furniture_pattern, is_furniture
from hf_hiergnn.readers.formats.pdf.order import rows_of
from hf_hiergnn.readers.formats.pdf.runs import Page, on_one_line
from hf_hiergnn.readers.formats.pdf.words import Run

_ROWS_OF_FURNITURE, _NUMBERED_LINES = 3, 8
_MARGIN, _WIDE_MARGIN = 0.12, 0.2  # of a page's height
_SMALL_TYPE, _WIDE_RUN = 0.9, 15  # in sizes of the type
_LEAST_PAGES, _LEAST_WIDE_RUNS = 3, 4


def without_furniture(pages: list[Page]) -> list[list[Run]]:
    """Return each page's runs, without those that recur at one place in a margin."""

    def key(run: Run) -> tuple[str, int]:
        return furniture_pattern(run.text), round(run.top / 20)

    usual_size = median(run.size for page in pages for run in page.runs for _ in run.text[::10])
    edges = [{*_outer(rows := rows_of(page.runs)), *_outer(rows[::-1])} for page in pages]
    repeats = Counter(each for runs in edges for each in set(map(key, runs)))
    kept = []
    for page, outer, aside in zip(pages, edges, _in_side_margins(pages), strict=True):
        furniture = set(aside)
        for run in outer:
            if page.depth(run) >= _WIDE_MARGIN or _is_among_figures(run, outer):
                continue
            count = repeats[key(run)]
            # Further in, only small type is a header. A table's headings recur there too.
            is_small = run.size < _SMALL_TYPE * usual_size
            if is_furniture(key(run)[0], count * (page.depth(run) < _MARGIN), len(pages)) or (
                is_small and count >= _LEAST_PAGES and not _is_in_a_row(run, page)
            ):
                furniture.add(run)
        kept.append(_without_line_numbers([run for run in page.runs if run not in furniture]))
    return kept


def _is_among_figures(run: Run, runs: set[Run]) -> bool:
    """Tell whether a run is in a table's row, which may end each page as a footer does."""
    words = (word for other in runs if on_one_line(run, other) for word in other.text.split())
    figures = [word for word in words if re.fullmatch(r"\W*\d[\d.,]*\W*", word)]
    return len(figures) > 1 and any(re.search(r"[$£€¥%]|\d,\d{3}", word) for word in figures)


def _is_in_a_row(run: Run, page: Page) -> bool:
    return sum(on_one_line(run, other) for other in page.runs) > 2


def _in_side_margins(pages: list[Page]) -> list[list[Run]]:
    """Find the runs beside each page's text that recur at one place, or count the pages."""
    found = []
    for number, page in enumerate(pages):
        wide = [run for run in page.runs if run.right - run.left > _WIDE_RUN * run.size]
        left = min((run.left for run in wide), default=0)
        right = max((run.right for run in wide), default=0)
        beside = [run for run in page.runs if run.right < left or run.left > right]
        found.append(
            {
                run: (_text_or_offset(run.text, number), round(run.left / 20), round(run.top / 20))
                for run in (beside if len(wide) >= _LEAST_WIDE_RUNS else ())
                if len(run.text) > 1 or run.text.isdecimal()  # not a bullet
            }
        )
    repeats = Counter(place for own in found for place in set(own.values()))
    least = max(_LEAST_PAGES, len(pages) / 4)
    # Left and right pages may each have their own.
    return [[run for run, place in own.items() if repeats[place] >= least] for own in found]


def _text_or_offset(text: str, page: int) -> str | int:
    """Return what stays the same from page to page: a text, or a number less its page's."""
    return int(text) - page if text.isdecimal() and len(text) < 6 else text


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
    rows = rows_of(runs)
    counted = [row[0] for row in rows if row[0].text.isdecimal() and len(row[0].text) < 5]
    steps = sum(int(b.text) - int(a.text) == 1 for a, b in pairwise(counted))
    numbers = set(counted) if steps >= max(_NUMBERED_LINES, 0.7 * len(rows)) else set()
    return [run for run in runs if run not in numbers]
