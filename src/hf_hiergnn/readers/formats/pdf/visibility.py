"""Which of a page's characters a reader sees: not those off the page, unseen or struck out."""

import ctypes
from functools import cached_property
from typing import Any

Box = tuple[float, float, float, float]  # left, bottom, right and top, in the page's points

_PALE, _LEAST_CONTRAST = 230, 12  # of 255
_THICKEST_STRIKE = 3  # points
# Of a character's size above its baseline. An underline is lower, and an overline is higher.
_LOWEST_STRIKE, _HIGHEST_STRIKE = 0.15, 0.5


def annotations_of(page: Any, raw: Any) -> tuple[list[Box], bool]:
    """Return the boxes that a reviewer struck out, and whether a field or a note shows text."""
    struck, shows_text, quad = [], False, raw.FS_QUADPOINTSF()
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        shows_text |= kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT)
        if kind == raw.FPDF_ANNOT_STRIKEOUT:
            for at in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, at, quad)
                xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
                struck.append((min(xs), min(ys), max(xs), max(ys)))
        raw.FPDFPage_CloseAnnot(annotation)
    return struck, shows_text


class Visibility:
    """Judges the characters of one page.

    Args:
        page, text_page: pypdfium2's.
        raw: PDFium's own functions.
        struck: The boxes that annotations strike out.
    """

    def __init__(self, page: Any, text_page: Any, raw: Any, struck: list[Box]) -> None:
        self._page, self._text, self._raw = page, text_page, raw
        self._box: Box = page.get_bbox()
        self._colour = [ctypes.c_uint() for _ in range(4)]
        self._struck = {at for box in struck for at in self._characters_in(box)}
        for line in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1):
            self._struck.update(self._struck_by(line.get_bounds()))

    def is_struck(self, character: int) -> bool:
        return character in self._struck

    def shows(self, character: int, box: Box) -> bool:
        """Tell whether the word that opens with a character, and fills a box, can be seen."""
        raw, (left, bottom, right, top) = self._raw, self._box
        if box[2] < left or box[0] > right or box[3] < bottom or box[1] > top:
            return False
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._text, character))
        if mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            return self._has_an_image  # a scan's recognised text
        if not raw.FPDFText_GetFillColor(self._text, character, *self._colour):
            return True
        *channels, opacity = (each.value for each in self._colour)
        if min(channels) < _PALE and opacity:
            return True
        # White text may stand on a colour, which only drawing the page can tell.
        pixels = self._pixels[
            max(round(top - box[3]), 0) : round(top - box[1]) + 1,
            max(round(box[0] - left), 0) : round(box[2] - left) + 1,
        ]
        return bool(pixels.size and int(pixels.max()) - int(pixels.min()) >= _LEAST_CONTRAST)

    @cached_property
    def _has_an_image(self) -> bool:
        return any(self._page.get_objects([self._raw.FPDF_PAGEOBJ_IMAGE]))

    @cached_property
    def _pixels(self) -> Any:
        """The page in grey, at a pixel to a point."""
        turn = -self._page.get_rotation() % 360
        return self._page.render(rotation=turn, grayscale=True).to_numpy().copy()

    @cached_property
    def _by_height(self) -> dict[int, list[tuple[int, Box, float]]]:
        """Each visible character with its box and baseline, by the baseline's whole points."""
        raw, box, x, y = self._raw, self._raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        found: dict[int, list[tuple[int, Box, float]]] = {}
        for at in range(self._text.count_chars()):
            if raw.FPDFText_GetUnicode(self._text, at) > ord(" "):
                raw.FPDFText_GetLooseCharBox(self._text, at, box)
                raw.FPDFText_GetCharOrigin(self._text, at, x, y)
                edges = box.left, box.bottom, box.right, box.top
                found.setdefault(int(y.value), []).append((at, edges, y.value))
        return found

    def _characters_in(self, box: Box) -> list[int]:
        return [
            at
            for height in self._by_height
            if box[1] - 1 <= height <= box[3]
            for at, (left, bottom, right, top), _ in self._by_height[height]
            if box[0] < (left + right) / 2 < box[2] and box[1] < (bottom + top) / 2 < box[3]
        ]

    def _struck_by(self, line: Box) -> list[int]:
        """Return the characters that a line runs through, if it begins and ends with them.

        A chart's grid or a table's rule may cross words too, but runs on past them.
        """
        left, bottom, right, top = line
        middle, thickness = (bottom + top) / 2, top - bottom
        if thickness > _THICKEST_STRIKE or right - left < 2 * thickness:
            return []
        crossed = [
            (at, box)
            for height in range(int(middle) - 12, int(middle) + 1)
            for at, box, baseline in self._by_height.get(height, ())
            if left < (box[0] + box[2]) / 2 < right
            and _LOWEST_STRIKE < (middle - baseline) / max(box[3] - box[1], 1) < _HIGHEST_STRIKE
        ]
        if not crossed:
            return []
        slack = max(box[3] - box[1] for _, box in crossed)
        start, end = min(box[0] for _, box in crossed), max(box[2] for _, box in crossed)
        is_filled = 2 * sum(box[2] - box[0] for _, box in crossed) > end - start
        fits = start - left < slack and right - end < slack
        return [at for at, _ in crossed] if fits and is_filled else []
