"""A PDF's text: pdfium gives the words, and the layout gives their order and their parts."""

from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.pdf.order import in_reading_order, without_furniture
from hf_hiergnn.readers.formats.pdf.paragraphs import write
from hf_hiergnn.readers.formats.pdf.runs import read_page

_MOST_PAGES_NAMED, _WORDS_OF_A_STAMP = 10, 20


def read_pdf(path: Path, encoding: str) -> parts.Content:
    """Read a PDF's text in reading order, with its pages."""
    pdfium = import_extra("pypdfium2")
    try:
        document = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise ValueError(
                "The PDF is locked with a password. Save a copy without one."
            ) from None
        raise ValueError("The file is damaged, or is not a PDF.") from None
    pages, pictures = [], []
    with document:
        for number, page in enumerate(document, start=1):
            pages.append(read := read_page(page, pdfium.raw))
            if read.words < _WORDS_OF_A_STAMP and _shows_a_picture(
                page, pdfium.raw, read.words > 0
            ):
                pictures.append(number)
            page.close()
    if not (words := sum(page.words for page in pages)):
        raise ValueError(
            "The PDF has no text layer, so it is probably a scan. Run OCR on it first."
        )
    text = parts.checked(write(list(map(in_reading_order, without_furniture(pages)))), words)
    if not pictures:
        return text._replace(has_pages=True)
    named = ", ".join(map(str, pictures[:_MOST_PAGES_NAMED])) + ", …" * (
        len(pictures) > _MOST_PAGES_NAMED
    )
    warning = (
        f"{len(pictures)} of {len(pages)} pages have no text layer, and were not read: {named}."
    )
    return parts.Content(text.text, f"{warning} {text.warning or ''}".strip(), has_pages=True)


def _shows_a_picture(page: Any, raw: Any, has_text: bool) -> bool:
    """Tell whether a page is an image. A scan may have a header or page number stamped on it."""
    if not has_text:
        return raw.FPDFPage_CountObjects(page) > 0
    bounds = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return area > page.get_width() * page.get_height() / 2
