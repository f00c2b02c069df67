"""PowerPoint, by python-pptx, which knows where a slide ends."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.office import words_in
from hf_hiergnn.readers.opening import check_office_file

_FURNITURE = ("DATE", "FOOTER", "HEADER", "SLIDE_NUMBER")


def read_slides(path: Path, encoding: str) -> parts.Content:
    """Read a presentation, with each slide as a page."""
    pptx = import_extra("pptx")
    check_office_file(path)
    found: list[parts.Part] = []
    for number, slide in enumerate(pptx.Presentation(str(path)).slides):
        title = slide.shapes.title
        found += [parts.page_breaks(number > 0), parts.heading(title.text if title else "", 2)]
        found += _shapes(each for each in slide.shapes if each != title)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            found += map(parts.paragraph, notes.text.split("\n"))
    return parts.checked(parts.joined(found), words_in(path))._replace(has_pages=True)


def _shapes(shapes: Any) -> Iterator[parts.Part]:
    for shape in shapes:
        if shape.is_placeholder and shape.placeholder_format.type.name in _FURNITURE:
            continue
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            # As items, a slide's short lines are not taken for headings.
            yield from (parts.item(each.text) for each in shape.text_frame.paragraphs)
        elif getattr(shape, "has_table", False):
            rows = shape.table.rows
            yield parts.table(
                [cell.text for cell in row.cells if not cell.is_spanned] for row in rows
            )
