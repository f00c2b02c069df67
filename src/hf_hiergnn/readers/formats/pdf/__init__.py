"""A PDF's text: pdfium gives the words, and the layout gives their order and their parts."""

import threading
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.pdf.declared import Bookmark, bookmarks_of
from hf_hiergnn.readers.formats.pdf.furniture import without_furniture
from hf_hiergnn.readers.formats.pdf.order import in_reading_order, mark_bookmarked
from hf_hiergnn.readers.formats.pdf.paragraphs import write
from hf_hiergnn.readers.formats.pdf.runs import Page, read_page
from hf_hiergnn.readers.formats.pdf.visibility import annotations_of

_MOST_PAGES_NAMED, _WORDS_OF_A_STAMP = 10, 20
_PDFIUM = threading.Lock()  # It is not thread-safe, even across documents.


def read_pdf(path: Path, encoding: str, use_bookmarks: bool = True) -> parts.Content:
    """Read a PDF's text in reading order, with its pages."""
    with _PDFIUM:
        pages, pictures, bookmarks = _read_pages(path)
    if not (words := sum(page.words for page in pages)):
        raise ValueError(
            "The PDF has no text layer, so it is probably a scan. Run OCR on it first."
        )
    lines = list(map(in_reading_order, without_furniture(pages)))
    mark_bookmarked(lines, bookmarks if use_bookmarks else [])
    text = parts.checked(write(lines), words)
    if not pictures:
        return text._replace(has_pages=True)
    named = ", ".join(map(str, pictures[:_MOST_PAGES_NAMED])) + ", …" * (
        len(pictures) > _MOST_PAGES_NAMED
    )
    warning = (
        f"{len(pictures)} of {len(pages)} pages have no text layer, and were not read: {named}."
    )
    return parts.Content(text.text, f"{warning} {text.warning or ''}".strip(), has_pages=True)


def _read_pages(path: Path) -> tuple[list[Page], list[int], list[Bookmark]]:
    """Return a file's pages, the numbers of those that are only pictures, and its bookmarks."""
    pdfium = import_extra("pypdfium2")
    try:
        document = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise ValueError(
                "The PDF is locked with a password. Save a copy without one."
            ) from None
        raise ValueError("The file is damaged, or is not a PDF.") from None
    pages, pictures, raw = [], [], pdfium.raw
    with document:
        document.init_forms()  # which draws the fields whose file has only their values
        for number, page in enumerate(document, start=1):
            struck, has_fields = annotations_of(page, raw)
            if has_fields:
                page = _flattened(document, page, number - 1, raw)
            pages.append(read := read_page(page, raw, struck))
            if read.words < _WORDS_OF_A_STAMP and _shows_a_picture(page, raw, read.words > 0):
                pictures.append(number)
            page.close()
        return pages, pictures, bookmarks_of(document)


def _flattened(document: Any, page: Any, index: int, raw: Any) -> Any:
    """Return a page whose fields and typed notes are part of its text. The file is not changed."""
    box = page.get_bbox()
    page.set_mediabox(*box)  # Flattening would not inherit one.
    page.set_cropbox(*box)
    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    page.close()
    return document[index]


def _shows_a_picture(page: Any, raw: Any, has_text: bool) -> bool:
    """Tell whether a page is an image. A scan may have a header or page number stamped on it."""
    if not has_text:
        return raw.FPDFPage_CountObjects(page) > 0
    bounds = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return area > page.get_width() * page.get_height() / 2
