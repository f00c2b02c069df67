"""Guessing the role of a block that neither markup nor a file's reader has named."""

import re

from hf_hiergnn.document.blocks import Block
from hf_hiergnn.document.contents import contents_entries
from hf_hiergnn.document.record import Role
from hf_hiergnn.document.sentences import LIST_MARKER, ends_a_sentence, opens_an_item
from hf_hiergnn.document.turns import SPEAKER
from hf_hiergnn.document.words import count_words

_NUMBER = r"(?:(?:[\dIVX]+|[A-Z])[\d.]*[.)]?\s+)?"
_LIST_HEADINGS = {
    Role.REFERENCE: "references?( cited| list)?|bibliography|(works|literature) cited|citations"
    "|further reading|external links|see also|(foot|end)notes",
    Role.CONTENTS: "(table of )?contents|list of (figures|tables)|index",
}
_OPENINGS = {
    Role.CAPTION: re.compile(
        r"(?i:fig(ure|\.)?s?\.?|table|exhibit|chart|listing) (([A-Z]\.?)?\d+([.-]\d+)*|[A-Z](?=:))"
        r"( & \d+)?( \([\w ]{1,16}\))?(\s*[:.|–—-](\s|$)|\s+[A-Z]|$)|!\[[^\]]*\]\(\S*\)$"
    ),
    Role.FOOTNOTE: re.compile(r"\[\^[\w-]+\]:"),
    Role.REFERENCE: re.compile(
        r"\[\d{1,3}\] [A-Z].{0,400}\b(19|20)\d\d\b|.{0,300}\bISBN:? ?\d", re.S
    ),
    Role.OTHER: re.compile(rf"[\W_]*$|[\"“‘]?(?:{LIST_MARKER.pattern})$"),
}
_LONGEST_CAPTION = 1200  # characters; a whole text in one paragraph may open like a caption
_LONGEST_HEADING, _HEADINGS_IN_A_ROW = 12, 3


def is_caption(text: str) -> bool:
    """Tell whether a text opens as the caption of a figure or a table does."""
    return bool(_OPENINGS[Role.CAPTION].match(text))


def role_under(heading: str) -> Role:
    """Return the role of the prose in a section with this heading."""
    for role, names in _LIST_HEADINGS.items():
        if re.fullmatch(rf"{_NUMBER}(?i:{names})\W*", heading):
            return role
    return Role.BODY


def assign_roles(text: str, blocks: list[Block]) -> list[Role]:
    """Return each block's role: its own where it has one, and otherwise a guess."""
    pieces = [text[block.start : block.end] for block in blocks]
    roles = [_own_role(block, piece) for block, piece in zip(blocks, pieces, strict=True)]
    for index in contents_entries(pieces, roles):
        roles[index] = Role.CONTENTS
    for index, piece in enumerate(pieces[:-1]):  # "Revenues:" names the rows under it.
        if (roles[index], roles[index + 1]) == (Role.BODY, Role.TABLE) and SPEAKER.fullmatch(piece):
            roles[index] = Role.OTHER
    # A short line is a heading only if prose follows. Many in a row are a list, or a poem.
    waiting: list[int] = []
    for index, (block, piece) in enumerate(zip(blocks, pieces, strict=True)):
        is_plain = roles[index] is Role.BODY and block.role is None and block.speaker is None
        if is_plain and looks_like_heading(piece):
            waiting.append(index)
            if role_under(piece) is not Role.BODY:
                roles[index] = Role.HEADING
        elif roles[index] in (Role.BODY, Role.HEADING, Role.TABLE, Role.CONTENTS):
            is_prose = count_words(piece) > _LONGEST_HEADING or piece.endswith((":", "--", "—"))
            is_prose = is_prose or (
                ends_a_sentence(piece) and all(_is_title_case(pieces[at]) for at in waiting)
            )
            opens = is_prose and not piece[0].islower()
            items = [at for at in (*waiting[-2:], index) if opens_an_item(pieces[at])]
            if opens and len(items) < 2 and len(waiting) <= _HEADINGS_IN_A_ROW:
                for at in waiting:
                    roles[at] = Role.HEADING
            waiting = []
    return roles


def _own_role(block: Block, piece: str) -> Role:
    """Return the role that a block shows without its neighbours."""
    if block.role is not None:
        return block.role
    if block.opens_turn:
        return Role.OTHER if piece == f"{block.speaker}:" else Role.BODY
    matching = (role for role, pattern in _OPENINGS.items() if pattern.match(piece))
    return next(matching, Role.BODY) if len(piece) <= _LONGEST_CAPTION else Role.BODY


def _is_title_case(piece: str) -> bool:
    return not any(len(word) > 3 and word.islower() for word in piece.split())


def looks_like_heading(piece: str) -> bool:
    """Tell whether a block is one short line that opens with a capital and has no full stop."""
    if "\n" in piece or count_words(piece) > _LONGEST_HEADING:
        return False
    if re.match(r"(SEC\.|SECTION|ARTICLE|TITLE|PART) [\dIVX]", piece) and piece.isupper():
        return True
    opens = piece[0].isupper() or re.match(r"\d[\d.]* +[A-Z]", piece)
    return bool(opens) and not ends_a_sentence(piece) and piece[-1] not in ",;:-—"
