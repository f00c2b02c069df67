"""The files that a text was made of."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from hf_hiergnn.document.markup import PAGE_BREAK


class Origin(NamedTuple):
    """A file, and where its text starts in the one that was summarized."""

    name: str
    start: int


class Place(NamedTuple):
    file: str
    page: int | None  # within that file, if it has pages


class Places:
    def __init__(self, text: str, origins: Sequence[Origin]) -> None:
        self.title = origins[0].name if len(origins) == 1 else f"{len(origins)} documents"
        self._origins = origins
        self._starts = [*(each.start for each in origins), len(text)]
        self._breaks = [each.start() for each in re.finditer(PAGE_BREAK, text)]

    def of(self, offset: int) -> Place:
        number = bisect_right(self._starts, offset) - 1
        name, start = self._origins[number]
        before, up_to_here, up_to_end = (
            bisect_left(self._breaks, each) for each in (start, offset, self._starts[number + 1])
        )
        has_pages = up_to_end > before or name.lower().endswith(".pdf")
        return Place(name, 1 + up_to_here - before if has_pages else None)
