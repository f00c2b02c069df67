"""Headings, lists, tables and notes, by anydoc: the one route for office files and whole HTML.

anydoc reads every character of a file, whatever its formatting. So each format's module first
rewrites the file to hold what it shows, with the marks of `glyphs` around what is raised.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import archives, parts
from hf_hiergnn.readers.formats.glyphs import placed

EMBEDDED = "\ufdd4"  # With a number after it, this paragraph stands for an embedded part.
_STRUCTURAL_ATTRIBUTES = ("colspan", "rowspan", "start", "type", "value", "reversed", "display")
_MOST_LEVELS = 200
_BOOK = {
    "META-INF/container.xml": b'<container><rootfile full-path="book.opf"/></container>',
    "book.opf": b'<package><item id="a" href="a.xhtml"/><itemref idref="a"/></package>',
}


def read_structure(data: bytes, kind: str, embedded: Sequence[parts.Part] = ()) -> parts.Part:
    """Read a file in one of anydoc's formats, with the notes that its text refers to."""
    document = import_extra("anydoc").to_document(data, kind)
    writer = _Writer(embedded)
    found = list(writer.blocks(document.blocks))
    notes = {note.id: note.blocks for note in document.notes}
    for name, mark in list(writer.marks.items()):
        found.append(parts.footnote(mark, writer.flat(notes.get(name, []))))
    return parts.joined(found)


def read_page(page: Any) -> parts.Part:
    """Read all of a parsed HTML page. anydoc takes HTML only as a chapter of a book."""
    etree = import_extra("lxml.etree")
    etree.strip_elements(page, "head", "title", "script", "style", with_tail=False)
    depths: dict[Any, int] = {None: 0}
    for element in page.iter(etree.Element):
        depths[element] = depths[element.getparent()] + 1
        if element.get("role") == "presentation":  # a table that only lays out a page
            for each in (element, *element.xpath("(.|*)/tr|(.|*)/tr/*|tbody")):
                each.tag = "div"
        # The rest need not be valid XML, as Word's <o:p> is not.
        element.tag = re.sub(r".*:|[^a-z0-9]", "", element.tag) or "span"
        for name in [name for name in element.attrib if name not in _STRUCTURAL_ATTRIBUTES]:
            del element.attrib[name]
    # Tags that were never closed nest past anydoc's limit, so the deepest only break the line.
    for element, depth in depths.items():
        if element is not None and depth > _MOST_LEVELS:
            if element.tag in ("div", "p", "li", "tr", "td", "blockquote", "br"):
                element.addprevious(element.makeelement("br"))
            element.drop_tag()
    return read_structure(archives.zipped(_BOOK | {"a.xhtml": etree.tostring(page)}), "epub")


def _marker(number: int, kind: str) -> str:
    """Write an item's marker, such as "4.", "d." or "IV."."""
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif kind.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + ",i,ii,iii,iv,v,vi,vii,viii,ix".split(",")[number % 10]
    return f"{label.upper() if kind.startswith('upper') else label}."


class _Writer:
    """Turns anydoc's blocks into parts, and numbers the notes as it meets their marks."""

    def __init__(self, embedded: Sequence[parts.Part]) -> None:
        self.marks: dict[str, str] = {}
        self._embedded = {f"{EMBEDDED}{number}": part for number, part in enumerate(embedded)}

    def blocks(self, blocks: list[Any]) -> Iterator[parts.Part]:
        for block in blocks:
            if block.kind == "heading":
                yield parts.heading(self._text(block.content), block.level)
            elif block.kind == "paragraph":
                text = self._text(block.content)
                yield self._embedded[text] if text in self._embedded else parts.lines(text)
            elif block.kind == "list":
                yield from self._items(block.list)
            elif block.kind == "table":
                rows = enumerate(block.table.grid)
                yield parts.table([self._cell(slot, at) for slot in row] for at, row in rows)
            elif block.kind == "block_quote":
                yield from self.blocks(block.blocks)
            elif block.kind != "rule":
                yield parts.code(placed(block.text))

    def flat(self, blocks: list[Any]) -> str:
        return parts.joined(self.blocks(blocks)).markdown

    def _items(self, listing: Any) -> Iterator[parts.Part]:
        for number, item in enumerate(listing.items, listing.start):
            first, *rest = [*self.blocks(item.blocks), parts.Part()]
            marker = item.marker_label or _marker(number, listing.marker)
            is_markup = first.markdown.startswith(("#", "|", "```"))
            yield from [first if is_markup else parts.item(first.markdown, marker), *rest]

    def _cell(self, slot: Any, row: int) -> str | parts.Merged:
        if slot.cell:
            return self.flat(slot.cell.blocks)
        return parts.Merged.ABOVE if slot.origin_row < row else parts.Merged.LEFT

    def _text(self, inlines: list[Any]) -> str:
        return placed("".join(map(self._inline, inlines)))

    def _inline(self, inline: Any) -> str:
        if inline.kind == "link":
            return "".join(map(self._inline, inline.content))
        if inline.style is not None and inline.style.strike:
            return ""
        if inline.kind == "note_ref":
            return f"[^{self.marks.setdefault(inline.note_id, str(len(self.marks) + 1))}]"
        if inline.kind == "checkbox":
            return "☒" if inline.checked else "☐"
        return "\n" if inline.kind == "line_break" else inline.text or ""
