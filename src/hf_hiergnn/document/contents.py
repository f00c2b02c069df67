"""Finding a table of contents, with or without a heading above it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from hf_hiergnn.document.record import Role
from hf_hiergnn.document.sentences import ends_a_sentence

_PAGE = r"(?:[A-Z]{1,3}[-‐–])?(\d{1,3}|[ivx]{1,5})"
LEADERS = re.compile(rf"(?:(?:\. ?){{5}}|……)\s*{_PAGE}(?:\s*$|\s+(?=[A-Z\d]))")
_ENTRY = re.compile(rf"(?:\| )?([^|]*?)(?:[\s.…|]+{_PAGE})?(?: \|)?")
_LONGEST_ENTRY = 300  # characters
_FEWEST_ENTRIES, _WIDEST_GAP = 3, 4  # blocks


def contents_entries(pieces: list[str], roles: list[Role]) -> Iterator[int]:
    """Yield the blocks that are entries: they have leaders, or name later parts in a run."""
    last = {_title(piece): at for at, piece in enumerate(pieces) if len(piece) <= _LONGEST_ENTRY}
    runs: list[list[tuple[int, int]]] = []  # the entries, each with its page
    for at, piece in enumerate(pieces):
        if roles[at] not in (Role.BODY, Role.TABLE, Role.CAPTION, Role.HEADING):
            continue
        page = _page_of(piece, at, last, roles)
        if roles[at] is not Role.TABLE and LEADERS.search(piece):
            yield at
        elif page is None:
            continue
        between = (
            pieces[runs[-1][-1][0] + 1 : at]
            if runs and at - runs[-1][-1][0] <= _WIDEST_GAP
            else None
        )
        if between is None or any(map(ends_a_sentence, between)):
            runs.append([])
        runs[-1].append((at, page or 0))
    for run in runs:
        pages = [page for _, page in run if page]
        if len(run) >= _FEWEST_ENTRIES and all(one <= other for one, other in pairwise(pages)):
            yield from range(run[0][0], run[-1][0] + 1)


def _page_of(piece: str, index: int, last: dict[str, int], roles: list[Role]) -> int | None:
    """Return the page of a block that names a later one, 0 if it gives none, or else None."""
    if len(piece) > _LONGEST_ENTRY or not (entry := _ENTRY.fullmatch(piece)):
        return None
    if entry[2] and len(title := _title(entry[1])) > 2 and last.get(title, 0) > index:
        return int(entry[2]) if entry[2].isdecimal() else 0
    target = last[_title(piece)]
    return (
        0
        if roles[index] is Role.BODY and target > index and roles[target] is Role.HEADING
        else None
    )


def _title(piece: str) -> str:
    return re.sub(r"^[\W\d]+|\W", "", piece).casefold()
