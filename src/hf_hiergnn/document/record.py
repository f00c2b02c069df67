"""The record that carries a text from its file to its citations."""

import re
from collections import Counter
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
    lead_in: int | None = None  # of a list's item: the sentence that introduces the list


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

    @cached_property
    def is_lower_case(self) -> bool:
        """Whether most sentences open in lower case, as in a tokenized corpus or a chat."""
        return 2 * sum(self.text_of(index)[:1].islower() for index in self.body) > len(self.body)

    @cached_property
    def is_meeting(self) -> bool:
        """Whether most of the body is speech, and no one speaker has most of it."""
        speakers = Counter(self.sentences[index].speaker for index in self.body)
        return len(speakers) > 1 and 2 * max(speakers.values()) <= len(self.body)

    def span(self, index: int) -> Span:
        return self.sentences[index].start, self.sentences[index].end

    def text_of(self, index: int) -> str:
        """Return a sentence exactly as the text has it."""
        return self.text[slice(*self.span(index))]

    def spoken(self, index: int) -> str:
        """Return a sentence with its speaker, if it has one, and without page breaks."""
        text = self._unbroken(index)
        return f"{self.sentences[index].speaker}: {text}" if self.speaker_label(index) else text

    def quote(self, index: int, since: int = 0) -> str:
        """Return a sentence as a summary gives it: with its speaker and its list's lead-ins.

        Lead-ins before the sentence `since` are left out, as where the summary already has them.
        """
        if (lead_in := self.sentences[index].lead_in) is None or lead_in < since:
            return self.spoken(index)
        gap = " " if lead_in == index - 1 else " … "
        return f"{self.quote(lead_in, since)}{gap}{self._unbroken(index)}"

    def _unbroken(self, index: int) -> str:
        return re.sub(r"\s*\f\s*", " ", self.text_of(index))

    def lead_ins(self, index: int) -> list[int]:
        """List the sentences that introduce the lists in which an item stands, outermost first."""
        lead_in = self.sentences[index].lead_in
        return [] if lead_in is None else [*self.lead_ins(lead_in), lead_in]

    def speaker_label(self, index: int) -> Span | None:
        """Find the name and the stop that open a sentence's turn, unless the sentence has them."""
        sentence = self.sentences[index]
        if sentence.speaker is None:
            return None
        size = len(sentence.speaker) + 1
        start = self.text.rfind(f"{sentence.speaker}:", 0, end := sentence.start + size + 1)
        for stop in (">", " :", ".") if sentence.speaker[-1].isupper() else (">", " :"):
            start = max(start, self.text.rfind(sentence.speaker + stop, max(start, 0), end))
        return None if start >= sentence.start else (start, start + size)

    def section_path(self, section: int) -> list[int]:
        """List a section and those that contain it, innermost first, without section 0."""
        return [section, *self.section_path(self.sections[section].parent)] if section else []
