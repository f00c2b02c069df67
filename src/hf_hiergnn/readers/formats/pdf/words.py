"""A page's words, from PDFium's characters."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from hf_hiergnn.readers.formats.glyphs import with_symbols
from hf_hiergnn.readers.formats.pdf.declared import tagged_headings
from hf_hiergnn.readers.formats.pdf.visibility import Box, Visibility

STRUCK = "\ufdd0"  # stands for a struck-out character, whose room is no gap in its line
_WORD = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\ufffe\uffff]+[\x02\ufffe]?")
_BOLD = re.compile(r"bold|black|heavy|demi|medi|cmbx|[-.]BI?$", re.IGNORECASE)
_ITALIC = re.compile(r"ital|obli|cmti|cmbxti|[-.]B?It?$", re.IGNORECASE)
_SPELT_OUT = str.maketrans(
    {"ﬁ": "fi", "ﬂ": "fl", "ﬀ": "ff", "ﬃ": "ffi", "ﬄ": "ffl"}
    | dict.fromkeys("\xad\x02\ufffe", "-")
    | dict.fromkeys("\uf0b7\uf0a7\uf076\uf0d8", "•")  # Word's bullets
)
_COMBINING = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{''.join(_COMBINING)}]")
_ACCENT_REACH = 100  # characters, since an accent may be drawn after its whole line
_MAY_BE_RAISED = re.compile(r".\d")
_ITALIC_FLAG = 1 << 6


class Run(NamedTuple):
    """A word or a stretch of a line. Its place is in points, rightwards and downwards."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    bold: bool
    italic: bool
    font: str
    level: int  # of the heading that the file declares it to be, or else 0


class Word(NamedTuple):
    """A word, or a part of one that has a size of its own."""

    run: Run
    angle: int  # in degrees
    baseline: float
    continues: bool  # the word before it, with no space


class Characters:
    """The characters of one page, which must stay open while they are read."""

    def __init__(self, page: Any, raw: Any, struck: list[Box]) -> None:
        self._text_page, self._raw = page.get_textpage(), raw
        self._handle = self._text_page.raw
        self._visibility = Visibility(page, self._text_page, raw, struck)
        self._levels = tagged_headings(page, raw)
        self._rectangle, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._font, self._flags = ctypes.create_string_buffer(128), ctypes.c_int()
        self._origin = ctypes.c_double(), ctypes.c_double()
        codes = (
            raw.FPDFText_GetUnicode(self._handle, at) for at in range(self._text_page.count_chars())
        )
        self._text = "".join(
            STRUCK if self._visibility.is_struck(at) else chr(min(code, 0x10FFFF))
            for at, code in enumerate(codes)
        )
        self._accented = self._join_accents()

    def words(self) -> Iterator[Word]:
        """Yield the words that a reader sees."""
        for found in _WORD.finditer(self._text):
            places = range(*found.span())
            pieces = [places]
            if _MAY_BE_RAISED.search(found[0]):
                sizes = groupby(places, lambda at: round(self._size(at)))
                pieces = [range((own := list(each))[0], own[-1] + 1) for _, each in sizes]
            for piece in pieces:
                if word := self._word(piece, piece.start > places.start):
                    yield word

    def _size(self, at: int) -> float:
        self._raw.FPDFText_GetMatrix(self._handle, at, self._matrix)
        scale = math.hypot(self._matrix.c, self._matrix.d)
        return abs(self._raw.FPDFText_GetFontSize(self._handle, at) * scale) or 1

    def _level(self, at: int) -> int:
        if not self._levels:
            return 0
        holder = self._raw.FPDFText_GetTextObject(self._handle, at)
        return self._levels.get(self._raw.FPDFPageObj_GetMarkedContentID(holder), 0)

    def _box(self, at: int) -> Box:
        self._raw.FPDFText_GetLooseCharBox(self._handle, at, box := self._rectangle)
        return box.left, box.bottom, box.right, box.top

    def _word(self, places: range, continues: bool) -> Word | None:
        first, last = self._box(places[0]), self._box(places[-1])
        whole = *map(min, first[:2], last[:2]), *map(max, first[2:], last[2:])
        if not self._visibility.shows(places[0], (whole[0], whole[1], whole[2], whole[3])):
            return None
        size = self._size(places[0])
        angle = math.atan2(self._matrix.b, self._matrix.a)
        cosine, sine = math.cos(angle), math.sin(angle)
        across = [x * cosine + y * sine for x, y in (first[:2], first[2:], last[:2], last[2:])]
        self._raw.FPDFText_GetCharOrigin(self._handle, places[0], *self._origin)
        origin = self._origin[0].value, self._origin[1].value
        *down, baseline = [x * sine - y * cosine for x, y in (first[:2], first[2:], origin)]
        self._raw.FPDFText_GetFontInfo(
            self._handle, places[0], self._font, len(self._font), self._flags
        )
        font = self._font.value.decode("latin-1").rpartition("+")[2]
        # PDFium gives a character outside the basic plane as its two halves.
        text = self._spelt(places).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = with_symbols(text.translate(_SPELT_OUT), font).strip()
        edges = min(across), max(across), min(down), max(down)
        is_italic = bool(_ITALIC.search(font) or self._flags.value & _ITALIC_FLAG)
        run = Run(
            text, *edges, size, bool(_BOLD.search(font)), is_italic, font, self._level(places[0])
        )
        return (
            Word(run, round(math.degrees(angle) / 15) % 24 * 15, baseline, continues)
            if text
            else None
        )

    def _spelt(self, places: range) -> str:
        if self._accented.keys().isdisjoint(places):
            return self._text[places.start : places.stop]
        return "".join(self._accented.get(at, self._text[at]) for at in places)

    def _join_accents(self) -> dict[int, str]:
        """Move each accent that is drawn over a letter, as TeX does, on to that letter."""
        text, changed = self._text, dict[int, str]()
        for accent in (found.start() for found in _ACCENT.finditer(text)):
            left, bottom, right, top = self._box(accent)
            near = range(max(accent - _ACCENT_REACH, 0), min(accent + _ACCENT_REACH, len(text)))
            for at in sorted(near, key=lambda at: abs(at - accent)):
                if not text[at].isalpha() or text[at] in _COMBINING:
                    continue
                box = self._box(at)
                if box[0] < (left + right) / 2 < box[2] and box[1] < (bottom + top) / 2 < box[3]:
                    letter = changed.get(at, text[at]).replace("ı", "i") + _COMBINING[text[accent]]
                    changed |= {at: unicodedata.normalize("NFC", letter), accent: ""}
                    break
        return changed
