"""A page's words, joined into runs: stretches of a line with no wide gap in them."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

_WORD = re.compile(r"[^\s\x00-\x1f\ufffe\uffff]+[\x02\ufffe]?")
_BOLD = re.compile(rb"bold|black|heavy|demi|medi|cmbx|[-.]B$", re.IGNORECASE)
_SPELT_OUT = str.maketrans(
    {
        "ﬁ": "fi",
        "ﬂ": "fl",
        "ﬀ": "ff",
        "ﬃ": "ffi",
        "ﬄ": "ffl",
        "\xad": "-",
        "\x02": "-",
        "\ufffe": "-",
    }
    | dict.fromkeys("\uf0b7\uf0a7\uf076\uf0d8", "•")  # Word's bullets
)
_WIDE_GAP = 0.9  # in heights of a line


class Run(NamedTuple):
    """In points, rightwards and downwards."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    bold: bool


class Page(NamedTuple):
    """The runs of text on one page."""

    runs: list[Run]
    top: float
    bottom: float
    words: int

    def depth(self, run: Run) -> float:
        """Return a run's distance from the nearer of top and bottom, as a share of the height."""
        return min(run.bottom - self.top, self.bottom - run.top) / (self.bottom - self.top)


def united(runs: list[Run], separator: str = " ") -> Run:
    """Join runs into one. A footnote's mark, a formula or small capitals do not set its size."""
    worded = [run for run in runs if sum(map(str.isalpha, run.text)) > 1]
    usual = max(worded or runs, key=lambda run: run.size)
    text, bold = separator.join(run.text for run in runs), all(run.bold for run in runs)
    return Run(text, runs[0].left, runs[-1].right, usual.top, usual.bottom, usual.size, bold)


def on_one_line(one: Run, other: Run) -> bool:
    """Tell whether two runs stand on the same line."""
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return shared > 0.5 * min(one.bottom - one.top, other.bottom - other.top)


def read_page(page: Any, raw: Any) -> Page:
    """Read a page's runs, leaving out words at an angle to the rest, such as a stamp."""
    turned = list(_words(page, raw))
    upright = Counter(turn for turn, _ in turned).most_common(1)
    groups: list[list[Run]] = []
    for word in (word for turn, word in turned if turn == upright[0][0]):
        last = groups[-1][-1] if groups else None
        near = last and -last.size < word.left - last.right < _WIDE_GAP * max(last.size, word.size)
        if last and near and on_one_line(last, word):
            groups[-1].append(word)
        else:
            groups.append([word])
    angle = math.radians(upright[0][0] if upright else 0)
    left, bottom, right, top = page.get_cropbox()
    down = [x * math.sin(angle) - y * math.cos(angle) for x, y in ((left, bottom), (right, top))]
    return Page([united(group) for group in groups], min(down), max(down), len(turned))


def _words(page: Any, raw: Any) -> Iterator[tuple[int, Run]]:
    """Yield each word of a page with its angle in degrees."""
    text_page = page.get_textpage()
    handle, box, matrix = text_page.raw, raw.FS_RECTF(), raw.FS_MATRIX()
    font, code_of = ctypes.create_string_buffer(128), raw.FPDFText_GetUnicode
    text = "".join(chr(min(code_of(handle, at), 0x10FFFF)) for at in range(text_page.count_chars()))
    for word in _WORD.finditer(text):
        raw.FPDFText_GetMatrix(handle, word.start(), matrix)
        angle = math.atan2(matrix.b, matrix.a)
        cosine, sine = math.cos(angle), math.sin(angle)
        points = []
        for at in (word.start(), word.end() - 1):
            raw.FPDFText_GetLooseCharBox(handle, at, box)
            points += [(box.left, box.bottom), (box.right, box.top)]
        across = [x * cosine + y * sine for x, y in points]
        down = [x * sine - y * cosine for x, y in points[:2]]
        size = raw.FPDFText_GetFontSize(handle, word.start()) * math.hypot(matrix.c, matrix.d)
        raw.FPDFText_GetFontInfo(handle, word.start(), font, len(font), None)
        # pdfium gives a character outside the basic plane as its two halves.
        spelt = word[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        edges = (min(across), max(across), min(down), max(down))
        run = Run(
            spelt.translate(_SPELT_OUT), *edges, abs(size) or 1, bool(_BOLD.search(font.value))
        )
        yield round(math.degrees(angle) / 15) % 24 * 15, run
    text_page.close()
