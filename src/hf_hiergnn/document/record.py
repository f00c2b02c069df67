"""The record that carries a text from its file to its citations."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

PAGE_BREAK = "\f"

Span = tuple[int, int]  # start and end, in characters


class Role(StrEnum):
    """The part that a sentence plays in its document."""

    BODY = "body"
    HEADING = "heading"
    TABLE = "table"
    CAPTION = "caption"
    REFERENCE = "reference"
    FOOTNOTE = "footnote"
    CONTENTS = "contents"
    CODE = "code"
    FURNITURE = "furniture"  # a running header or a page number
    OTHER = "other"


class File(NamedTuple):
    """A file that a document's text came from."""

    name: str | None  # None for a string that came from no file
    start: int  # of its text, within the document's
    has_pages: bool


class Sentence(NamedTuple):
    """Where a sentence stands. Pages count from 1 within its own file."""

    start: int
    end: int
    paragraph: int
    section: int
    file: File
    page: int
    last_page: int
    role: Role
    speaker: str | None


class Section(NamedTuple):
    """The text from one heading to the next of any level. Section 0 precedes the first heading."""

    heading: str | None
    level: int
    parent: int
    start: int
    role: Role = Role.BODY  # of the prose under the heading


@dataclass(frozen=True)
class Document:
    """A text with its sentences, sections and files.

    Everywhere in the package, a sentence is named by its index in `sentences`.
    """

    text: str
    sentences: list[Sentence]
    sections: list[Section]
    files: list[File]
    warning: str | None = None  # what the file's reader had to say

    @cached_property
    def body(self) -> list[int]:
        """The sentences that may be selected: the body text or, where there is none, the rest."""
        ranks = [{Role.BODY: 0, Role.OTHER: 2}.get(each.role, 1) for each in self.sentences]
        best = min(ranks, default=0)
        return [index for index, rank in enumerate(ranks) if rank == best]

    @cached_property
    def title(self) -> int | None:
        """The heading that opens the document, if one does. Several files have no one title."""
        for index, sentence in enumerate(self.sentences if len(self.files) == 1 else ()):
            if sentence.role not in (Role.FURNITURE, Role.OTHER):
                return index if sentence.role is Role.HEADING and index < self.body[0] else None
        return None

    def span(self, index: int) -> Span:
        return self.sentences[index].start, self.sentences[index].end

    def text_of(self, index: int) -> str:
        """Return a sentence exactly as the text has it."""
        return self.text[slice(*self.span(index))]

    def quote(self, index: int) -> str:
        """Return a sentence as a summary gives it: with its speaker, and without page breaks."""
        text = re.sub(r"\s*\f\s*", " ", self.text_of(index))
        return f"{self.sentences[index].speaker}: {text}" if self.speaker_label(index) else text

    def speaker_label(self, index: int) -> Span | None:
        """Find the "Name:" that opens a sentence's turn, unless the sentence itself holds it."""
        sentence = self.sentences[index]
        if sentence.speaker is None:
            return None
        if self.text_of(index).startswith(label := f"{sentence.speaker}:"):
            return None
        start = self.text.rindex(label, 0, sentence.start + len(label))
        return start, start + len(label)

    def section_path(self, section: int) -> list[int]:
        """List a section and those that contain it, innermost first, without section 0."""
        return [section, *self.section_path(self.sections[section].parent)] if section else []
