"""A text, parsed once into sentences that know where they stand."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hf_hiergnn.document.markup import HEADING, PAGE_BREAK, Block, marked_blocks
from hf_hiergnn.document.roles import role_under, roles_of
from hf_hiergnn.document.sentences import Span, block_sentences, capped, ends_a_sentence

_BULLET = re.compile(r"(?:[-*+•·▪◦>]\s+)+(?=\S)")
_SECTION_NUMBER = re.compile(r"\d+((?:\.\d+)*)\.?\s")


class Sentence(NamedTuple):
    start: int
    end: int
    paragraph: int
    section: int
    page: int  # from 1
    role: str
    speaker: str | None


class Section(NamedTuple):
    """From one heading to the next of any level. The first section has none."""

    heading: str | None
    level: int
    parent: int
    start: int
    role: str = "body"


@dataclass(frozen=True)
class Outline:
    text: str
    sentences: list[Sentence]
    sections: list[Section]

    @cached_property
    def body(self) -> list[int]:
        """The sentences that a summary may draw on. Where none is body text, the others serve."""
        ranks = [{"body": 0, "other": 2}.get(each.role, 1) for each in self.sentences]
        best = min(ranks, default=0)
        return [index for index, rank in enumerate(ranks) if rank == best]

    def __getitem__(self, index: int) -> str:
        return self.text[slice(*self.span(index))]

    def span(self, index: int) -> Span:
        return self.sentences[index][:2]

    def label(self, index: int) -> Span | None:
        """Of the "Name:" that opens this sentence's turn, unless the sentence holds it."""
        sentence = self.sentences[index]
        if sentence.speaker is None or self[index].startswith(name := f"{sentence.speaker}:"):
            return None
        start = self.text.rindex(name, 0, sentence.start + len(name))
        return start, start + len(name)

    def attributed(self, index: int) -> str:
        """Without page breaks, and with its speaker's name."""
        text = re.sub(r"\s*\f\s*", " ", self[index])
        return f"{self.sentences[index].speaker}: {text}" if self.label(index) else text

    def above(self, section: int) -> list[int]:
        """The section and those that hold it, innermost first."""
        return [section, *self.above(self.sections[section].parent)] if section else []


def parse(text: str) -> Outline:
    blocks = list(marked_blocks(text))
    pages = [match.start() for match in re.finditer(PAGE_BREAK, text)]
    sections, sentences = [Section(None, 0, 0, 0)], []
    for number, (block, role) in enumerate(zip(blocks, roles_of(text, blocks), strict=True)):
        marker = (HEADING if role == "heading" else _BULLET).match(text, block.start, block.end)
        start = marker.end() if marker else block.start
        piece = text[start : block.end]
        if role == "heading":
            sections.append(_section(sections, block, piece, marker))
        # A contents page ends where prose begins, whether or not a heading says so.
        elif role == "body" and not (sections[-1].role == "contents" and _is_prose(piece)):
            role = sections[-1].role
        whole = role in ("heading", "table", "code", "contents")
        for span in (capped if whole else block_sentences)(text, start, block.end):
            page = bisect_right(pages, span[0]) + 1
            sentences.append(Sentence(*span, number, len(sections) - 1, page, role, block.speaker))
    return Outline(text, sentences, sections)


def _is_prose(piece: str) -> bool:
    return ends_a_sentence(piece) and len(piece.split()) > 4


def _section(
    earlier: list[Section], block: Block, heading: str, marker: re.Match[str] | None
) -> Section:
    number = _SECTION_NUMBER.match(heading)
    level = len(marker[1]) if marker else 2 + (number[1].count(".") if number else 0)
    level = min(level, 6)
    parent = len(earlier) - 1
    while earlier[parent].level >= level:
        parent = earlier[parent].parent
    inherits = earlier[parent].role == "reference"
    role = "reference" if inherits else role_under(heading)
    return Section(" ".join(heading.split()), level, parent, block.start, role)
