"""A PDF's running text: in column order, without headers and page numbers, words rejoined."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from hf_hiergnn.errors import import_extra
from hf_hiergnn.sentences.rules import ends_a_sentence

_MARGIN = 0.12  # of the page's height, where headers and footers stand
_PAGE_NUMBER = re.compile(r"\W*(page\s*)?(#|[ivx]+)(\s*(of|/)\s*#)?\W*")
_LIGATURES = str.maketrans({"ﬁ": "fi", "ﬂ": "fl", "ﬀ": "ff", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": "-"})
_LINE_END_HYPHEN = re.compile(r"(\w+)-\n(\w+)")
_UNMAPPED_GLYPH = re.compile(r"\(cid:\d+\)")


class _Box(NamedTuple):
    """A paragraph, or the part of one in a column. Places are shares of the page, from its top."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    ends_in_full_line: bool

    @property
    def margin_pattern(self) -> str | None:
        if self.bottom > _MARGIN and self.top < 1 - _MARGIN:
            return None
        return re.sub(r"\d+", "#", " ".join(self.text.lower().split()))


def read_pdf(path: Path) -> str:
    pages = _pages(path)
    if not any(pages):
        raise ValueError(
            "The PDF has no text layer, so it is probably a scan. Run OCR on it first."
        )
    repeats = Counter(pattern for page in pages for pattern in {box.margin_pattern for box in page})

    def is_furniture(box: _Box) -> bool:
        pattern = box.margin_pattern
        return pattern is not None and bool(
            _PAGE_NUMBER.fullmatch(pattern) or repeats[pattern] >= max(2, min(3, len(pages) // 2))
        )

    body = [
        box for page in pages for box in _in_reading_order([b for b in page if not is_furniture(b)])
    ]
    return _rejoin_words(_joined(body))


def _pages(path: Path) -> list[list[_Box]]:
    layout, documents = import_extra("pdfminer.layout"), import_extra("pdfminer.pdfdocument")
    extract = import_extra("pdfminer.high_level").extract_pages
    try:
        return [
            [
                _box(box, page)
                for box in page
                if isinstance(box, layout.LTTextBox) and box.get_text().strip()
            ]
            for page in extract(path, laparams=layout.LAParams(boxes_flow=None))
        ]
    except documents.PDFEncryptionError:
        raise ValueError("The PDF is locked with a password. Save a copy without one.") from None


def _box(box: Any, page: Any) -> _Box:
    lines = list(box)
    text = "\n".join(line.get_text().strip() for line in lines).translate(_LIGATURES)
    return _Box(
        _UNMAPPED_GLYPH.sub("", text),
        box.x0 / page.width,
        box.x1 / page.width,
        1 - box.y1 / page.height,
        1 - box.y0 / page.height,
        len(lines) > 1 and lines[-1].width > 0.75 * box.width,
    )


def _in_reading_order(boxes: list[_Box]) -> list[_Box]:
    """A box across the middle of the page ends the columns above it."""
    keyed, band = [], 0
    for box in sorted(boxes, key=lambda box: box.top):
        across = box.left < 0.49 and box.right > 0.51
        band += across
        keyed.append(((band, 0 if across else 1 + (box.left >= 0.49), box.top), box))
    return [box for _, box in sorted(keyed)]


def _joined(boxes: list[_Box]) -> str:
    parts = []
    for box, following in zip(boxes, [*boxes[1:], None], strict=False):
        carries_on = following and (following.text[:1].islower() or box.ends_in_full_line)
        parts += [box.text, "\n" if carries_on and not ends_a_sentence(box.text) else "\n\n"]
    return "".join(parts)


def _rejoin_words(text: str) -> str:
    """Keep the hyphen where the document writes the word with one elsewhere, as in "well-known"."""
    compounds = set(re.findall(r"\b\w+-\w+", text.lower()))

    def rejoin(match: re.Match[str]) -> str:
        compound = f"{match[1]}-{match[2]}"
        keeps = compound.lower() in compounds or not match[2][0].islower()
        return compound if keeps else match[1] + match[2]

    text = _LINE_END_HYPHEN.sub(rejoin, text)
    # A column is narrower than hard-wrapped text, so its line ends would pass for headings.
    return re.sub(r"(?<!\n)\n(?![\n•▪◦·]|[-*–] |\d{1,2}[.)] )", " ", text)
