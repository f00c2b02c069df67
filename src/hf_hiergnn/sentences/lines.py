"""Tell line breaks that the author meant from those that only wrap a paragraph."""

import re
from collections.abc import Iterator
from itertools import pairwise

from hf_hiergnn.sentences.rules import CLOSERS, STOPS

Span = tuple[int, int]

LIST_MARKER = re.compile(r"(?:[-*+•·▪◦–]|#{1,6}|\(?\d{1,3}[.)]|\(?[a-z]\))(?=\s|$)")
_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")
LINE = re.compile(r"\S(?:[^\n]*\S)?")

# Hard wrapping happens between these widths. The slack allows for proportional fonts.
_NARROWEST_WRAP, _WIDEST_WRAP, _WRAP_SLACK = 48, 160, 0.8


def paragraph_lines(text: str) -> Iterator[list[Span]]:
    """The spans of each paragraph's lines, without the space around them."""
    edges = [0, *(gap.end() for gap in _PARAGRAPH_BREAK.finditer(text)), len(text)]
    for start, end in pairwise(edges):
        if lines := [line.span() for line in LINE.finditer(text, start, end)]:
            yield lines


def blocks(text: str) -> Iterator[Span]:
    """Paragraphs, headings and list items: the stretches that no sentence crosses."""
    for lines in paragraph_lines(text):
        width = min(max(_NARROWEST_WRAP, *(end - start for start, end in lines)), _WIDEST_WRAP)
        block_start = lines[0][0]
        for (start, end), (next_start, next_end) in pairwise(lines):
            in_list = LIST_MARKER.match(text, block_start) is not None
            if _ends_block(text[start:end], text[next_start:next_end], width, in_list):
                yield block_start, end
                block_start = next_start
        yield block_start, lines[-1][1]


def _ends_block(line: str, following: str, width: int, in_list: bool) -> bool:
    next_word_had_room = len(line) + 1 + len(following.split(maxsplit=1)[0]) <= _WRAP_SLACK * width
    if LIST_MARKER.match(following):
        return in_list or next_word_had_room or line[-1] in STOPS + CLOSERS + ":;"
    carries_on = following[0].islower() or following[0] in "([,.;" or line[-1] in ",-"
    return (next_word_had_room or len(line) > _WIDEST_WRAP) and not carries_on
