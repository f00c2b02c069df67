"""The headings that a PDF declares, in its structure tree and its bookmarks."""

import ctypes
import re
from typing import Any, NamedTuple

_HEADING_TAG = re.compile(r"H([1-6]?)|Title")
_MOST_ELEMENTS = 100_000  # of one page, since a damaged tree may have a cycle


class Bookmark(NamedTuple):
    """An entry of a file's outline."""

    title: str
    level: int  # from 1
    page: int | None  # from 0


def bookmarks_of(document: Any) -> list[Bookmark]:
    """List a file's bookmarks."""
    return [
        Bookmark(each.get_title(), each.level + 1, (place := each.get_dest()) and place.get_index())
        for each in document.get_toc()
    ]


def tagged_headings(page: Any, raw: Any) -> dict[int, int]:
    """Return the level of each piece of a page's marked content that is tagged as a heading."""
    if not (tree := raw.FPDF_StructTree_GetForPage(page)):
        return {}
    tops = range(raw.FPDF_StructTree_CountChildren(tree))
    waiting = [(raw.FPDF_StructTree_GetChildAtIndex(tree, at), 0) for at in tops]
    levels, name = {}, ctypes.create_string_buffer(64)
    for _ in range(_MOST_ELEMENTS):
        if not waiting:
            break
        element, level = waiting.pop()
        if not element:
            continue
        size = raw.FPDF_StructElement_GetType(element, name, len(name))
        tag = name.raw[: size if size <= len(name) else 0].decode("utf-16-le", "replace")
        if found := _HEADING_TAG.fullmatch(tag.rstrip("\0")):
            level = int(found[1] or 1)
        for at in range(raw.FPDF_StructElement_CountChildren(element)):
            if child := raw.FPDF_StructElement_GetChildAtIndex(element, at):
                waiting.append((child, level))
            elif level:
                levels[raw.FPDF_StructElement_GetChildMarkedContentID(element, at)] = level
    raw.FPDF_StructTree_Close(tree)
    levels.pop(-1, None)  # what stands on another page
    return levels
