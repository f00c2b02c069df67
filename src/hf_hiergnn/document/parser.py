"""From a string to its `Document`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property

from hf_hiergnn.document.blocks import HEADING, Block, find_blocks
from hf_hiergnn.document.lists import with_lead_ins
from hf_hiergnn.document.record import PAGE_BREAK, Document, File, Role, Section, Sentence
from hf_hiergnn.document.roles import assign_roles, role_under
from hf_hiergnn.document.sentences import BULLET, block_sentences, ends_a_sentence, split_overlong

_BULLETS = re.compile(rf"(?:(?:{BULLET.pattern}|>(?=\s))\s*)+(?=\S)")
_SECTION_NUMBER = re.compile(r"\d+((?:\.\d+)*)\.?\s")
_NOT_SPLIT = (Role.HEADING, Role.TABLE, Role.CODE, Role.CONTENTS)
_DEEPEST_LEVEL = 6


class DocumentText(str):
    """A string that keeps what its reader knew: its blocks, its files and their pages.

    It is a `str` in every other way. A string operation gives a plain one, which is parsed afresh.
    """

    blocks: list[Block]
    files: list[File]
    warning: str | None

    @classmethod
    def of(
        cls, text: str, blocks: list[Block], files: list[File], warning: str | None = None
    ) -> "DocumentText":
        self = cls(text)
        self.blocks, self.files, self.warning = blocks, files, warning
        return self

    @cached_property
    def document(self) -> Document:
        """The record. Its sentences are found on first use, which a resumed run may never reach."""
        return _build(str(self), self.blocks, self.files, self.warning)


def parse(text: str) -> Document:
    """Return the `Document` that a text carries or, for a plain string, parse one."""
    return _with_structure(text).document


def _with_structure(text: str) -> DocumentText:
    if isinstance(text, DocumentText):
        return text
    return DocumentText.of(text, find_blocks(text), [File(None, 0, PAGE_BREAK in text)])


def from_sentences(sentences: Sequence[str]) -> DocumentText:
    """Join a user's own sentences with spaces. Each stays one body sentence, whatever it holds."""
    file, start, records = File(None, 0, False), 0, []
    for sentence in sentences:
        records.append(Sentence(start, start + len(sentence), 0, 0, file, 1, 1, Role.BODY, None))
        start += len(sentence) + 1
    blocks = [Block(each.start, each.end, Role.BODY) for each in records]
    text = DocumentText.of(" ".join(sentences), blocks, [file])
    text.document = Document(str(text), records, [Section(None, 0, 0, 0)], [file])
    return text


def with_sentences(text: str, sentences: Sequence[str]) -> DocumentText:
    """Return a text whose body is `sentences`. If its own already is, it keeps its structure."""
    parsed = _with_structure(text)
    if list(sentences) == list(map(parsed.document.text_of, parsed.document.body)):
        return parsed
    return from_sentences(sentences)


def combine(texts: Iterable[tuple[str, str]]) -> DocumentText:
    """Join named texts into one, each under its name as a heading, with its own headings below."""
    pieces: list[str] = []
    blocks: list[Block] = []
    files: list[File] = []
    length = 0

    def append(gap: str, piece: str, block: Block) -> None:
        nonlocal length
        pieces.extend((gap, piece))
        length += len(gap) + len(piece)
        blocks.append(block._replace(start=length - len(piece), end=length))

    for name, text in texts:
        gap = "\n\n" * bool(files)
        own = _with_structure(text)
        files.append(File(name, length + len(gap), own.files[0].has_pages or PAGE_BREAK in text))
        append(gap, f"# {' '.join(name.split())}", Block(0, 0, Role.HEADING))
        done = 0
        for block in own.blocks:
            piece = text[block.start : block.end]
            marker = HEADING.match(piece) if block.role is Role.HEADING else None
            deeper = "#" * bool(marker and len(marker[1]) < _DEEPEST_LEVEL)
            append("\n\n" * (not done) + text[done : block.start], deeper + piece, block)
            done = block.end
    return DocumentText.of("".join(pieces), blocks, files)


def _build(text: str, blocks: list[Block], files: list[File], warning: str | None) -> Document:
    """Split the blocks into sentences, and give each its section, file, pages and role."""
    breaks = [match.start() for match in re.finditer(PAGE_BREAK, text)]
    file_starts = [file.start for file in files]
    sections, sentences = [Section(None, 0, 0, 0)], []
    for paragraph, (block, role) in enumerate(zip(blocks, assign_roles(text, blocks), strict=True)):
        marker = (HEADING if role is Role.HEADING else _BULLETS).match(text, block.start, block.end)
        start = marker.end() if marker else block.start
        piece, last = text[start : block.end], sections[-1]
        if role is Role.HEADING:
            sections.append(_section(sections, block, piece, marker))
        # A contents page ends where prose begins, whether or not a heading says so.
        elif role is Role.BODY and not (last.role is Role.CONTENTS and _is_prose(piece)):
            role = last.role
        file = files[bisect_right(file_starts, block.start) - 1]
        earlier_pages = bisect_left(breaks, file.start)
        split = split_overlong if role in _NOT_SPLIT else block_sentences
        spans = []
        if block.opens_turn and piece.startswith(label := f"{block.speaker}. "):
            spans.append(((start, start + len(label) - 1), Role.OTHER))
            start += len(piece) - len(piece[len(label) :].lstrip())
        spans += [(span, role) for span in split(text, start, block.end)]
        for span, own_role in spans:
            page, last_page = (1 + bisect_left(breaks, at) - earlier_pages for at in span)
            section = len(sections) - 1
            sentences.append(
                Sentence(*span, paragraph, section, file, page, last_page, own_role, block.speaker)
            )
    return Document(text, with_lead_ins(text, sentences), sections, files, warning)


def _is_prose(piece: str) -> bool:
    return ends_a_sentence(piece) and len(piece.split()) > 4


def _section(
    earlier: list[Section], block: Block, heading: str, marker: re.Match[str] | None
) -> Section:
    """Make the section that a heading opens. With no `#`, its number (2.1) gives its level."""
    number = _SECTION_NUMBER.match(heading)
    level = len(marker[1]) if marker else 2 + (number[1].count(".") if number else 0)
    level = min(level, _DEEPEST_LEVEL)
    parent = len(earlier) - 1
    while earlier[parent].level >= level:
        parent = earlier[parent].parent
    role = Role.REFERENCE if earlier[parent].role is Role.REFERENCE else role_under(heading)
    return Section(" ".join(heading.split()), level, parent, block.start, role)
