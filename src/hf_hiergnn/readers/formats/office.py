"""Word, OpenDocument, RTF and EPUB, by anydoc."""

import re
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.word import as_shown
from hf_hiergnn.readers.opening import check_office_file

_ZIPPED = (".docx", ".docm", ".odt", ".odp", ".epub")
_PARTS_WITH_TEXT = re.compile(r"word/document\d*\.xml|ppt/(slides/slide|diagrams/data)\d+\.xml")


def read_office(path: Path, encoding: str) -> parts.Content:
    """Read a word processor's document."""
    anydoc = import_extra("anydoc")
    if zipped := path.suffix.lower() in _ZIPPED:
        check_office_file(path)
    is_word = path.suffix.lower() in (".docx", ".docm")
    try:
        document = anydoc.to_document(as_shown(path) if is_word else path.read_bytes())
    except anydoc.EncryptedError:
        raise ValueError("The file is locked with a password. Save a copy without one.") from None
    except anydoc.ConvertError as error:
        raise ValueError(f"The file is damaged, or is not {path.suffix}: {error}") from None
    writer = _Writer({note.id: str(number) for number, note in enumerate(document.notes, 1)})
    notes = [
        parts.footnote(writer.marks[note.id], parts.joined(writer.blocks(note.blocks)).markdown)
        for note in document.notes
    ]
    text = parts.joined([*writer.blocks(document.blocks), *notes])
    return parts.checked(text, words_in(path) if zipped else 0)


def words_in(path: Path, hidden_parts: Collection[str] = ()) -> int:
    """Count a file's words roughly, from its XML, to check a parser against."""
    with zipfile.ZipFile(path) as archive:
        names = filter(_PARTS_WITH_TEXT.fullmatch, archive.namelist())
        xml = b"".join(archive.read(name) for name in names if name not in hidden_parts)
    # Word stores each text box twice.
    once = (each.rpartition(b"</mc:Fallback>")[2] for each in xml.split(b"<mc:Fallback"))
    runs = re.findall(rb"<[wa]:t(?: [^<>]*)?>([^<]*)|</[wa]:p>", b"".join(once))
    return len(b"".join(run or b" " for run in runs).split())


class _Writer:
    def __init__(self, marks: dict[str, str]) -> None:
        self.marks = marks

    def blocks(self, blocks: list[Any]) -> Iterator[parts.Part]:
        for block in blocks:
            if block.kind == "heading":
                yield parts.heading(self._text(block.content), block.level)
            elif block.kind == "paragraph":
                yield parts.lines(self._text(block.content))
            elif block.kind == "list":
                yield from self._items(block.list)
            elif block.kind == "table":
                yield from self._table(block.table)
            elif block.kind == "block_quote":
                yield from self.blocks(block.blocks)
            elif block.kind != "rule":
                yield parts.code(block.text)

    def _items(self, listing: Any) -> Iterator[parts.Part]:
        for number, item in enumerate(listing.items, listing.start):
            first, *rest = [*self.blocks(item.blocks), parts.Part()]
            marker = item.marker_label or (f"{number}." if listing.marker == "decimal" else "-")
            is_markup = first.markdown.startswith(("#", "|"))
            yield from [first if is_markup else parts.item(first.markdown, marker), *rest]

    def _table(self, table: Any) -> Iterator[parts.Part]:
        rows = [
            [parts.joined(self.blocks(slot.cell.blocks)) for slot in row if slot.cell]
            for row in table.grid
        ]
        if table.kind == "layout":
            yield from (cell for row in rows for cell in row)
        else:
            yield parts.table([cell.markdown for cell in row] for row in rows)

    def _text(self, inlines: list[Any]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: Any) -> str:
        if inline.kind == "link":
            return self._text(inline.content)
        if inline.style is not None and inline.style.strike:
            return ""
        if inline.kind == "note_ref":
            return f"[^{self.marks.get(inline.note_id, '0')}]"
        if inline.kind == "checkbox":
            return "☒" if inline.checked else "☐"
        return "\n" if inline.kind == "line_break" else inline.text or ""
