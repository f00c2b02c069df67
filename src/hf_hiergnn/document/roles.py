"""What part a block plays, where no markup says so."""

import re

from hf_hiergnn.document.markup import Block
from hf_hiergnn.document.sentences import LIST_MARKER, ends_a_sentence

_NUMBER = r"(?:(?:[\dIVX]+|[A-Z])[\d.]*[.)]?\s+)?"
_LIST_HEADINGS = {
    "reference": "references?( cited| list)?|bibliography|(works|literature) cited|citations"
    "|further reading|external links|see also|(foot|end)notes",
    "contents": "(table of )?contents|list of (figures|tables)|index",
}
_ROLES = {
    "caption": re.compile(
        r"(?i:fig(ure|\.)?|table|exhibit|chart|listing) [A-Z]?\d+([.-]\d+)*"
        r"(\s*[:.|–—-](\s|$)|\s+[A-Z]|$)|!\[[^\]]*\]\(\S*\)$"
    ),
    "footnote": re.compile(r"\[\^[\w-]+\]:"),
    "reference": re.compile(r"\[\d{1,3}\] [A-Z].{0,400}\b(19|20)\d\d\b|.{0,300}\bISBN:? ?\d", re.S),
    "contents": re.compile(r".{1,200}?(\. ?){5}\s*[\dixv]+(\s|$)", re.S),
    "other": re.compile(r"[\W_]*$"),
}
_LONGEST_CAPTION = 1200  # characters; a whole text in one paragraph may open like a caption
_LONGEST_HEADING, _HEADINGS_IN_A_ROW = 12, 3


def is_caption(text: str) -> bool:
    return bool(_ROLES["caption"].match(text))


def role_under(heading: str) -> str:
    """Of the blocks in a section with this heading."""
    for role, names in _LIST_HEADINGS.items():
        if re.fullmatch(rf"{_NUMBER}(?i:{names})\W*", heading):
            return role
    return "body"


def roles_of(text: str, blocks: list[Block]) -> list[str]:
    pieces = [text[block.start : block.end] for block in blocks]
    roles = [_own_role(block, piece) for block, piece in zip(blocks, pieces, strict=True)]
    # A short line is a heading only if prose follows. More in a row are a list, or a poem.
    waiting: list[int] = []
    for index, (block, piece) in enumerate(zip(blocks, pieces, strict=True)):
        if roles[index] == "body" and block.speaker is None and _looks_like_heading(piece):
            waiting.append(index)
            if role_under(piece) != "body":
                roles[index] = "heading"
        elif roles[index] in ("body", "heading", "table", "contents"):
            is_prose = len(piece.split()) > _LONGEST_HEADING or piece.endswith((":", "--", "—"))
            is_prose = is_prose or (
                ends_a_sentence(piece) and all(_is_title(pieces[at]) for at in waiting)
            )
            opens = is_prose and (piece[0].isupper() or not piece[0].isalpha())
            items = [at for at in (*waiting[-2:], index) if LIST_MARKER.match(pieces[at])]
            if opens and len(items) < 2 and len(waiting) <= _HEADINGS_IN_A_ROW:
                for at in waiting:
                    roles[at] = "heading"
            waiting = []
    return roles


def _own_role(block: Block, piece: str) -> str:
    if block.kind == "turn":
        return "other" if piece == f"{block.speaker}:" else "body"
    if block.kind != "prose":
        return block.kind
    matching = (role for role, pattern in _ROLES.items() if pattern.match(piece))
    return next(matching, "body") if len(piece) <= _LONGEST_CAPTION else "body"


def _is_title(piece: str) -> bool:
    """A line in sentence case may be a statement."""
    return not any(len(word) > 3 and word.islower() for word in piece.split())


def _looks_like_heading(piece: str) -> bool:
    if "\n" in piece or len(piece.split()) > _LONGEST_HEADING:
        return False
    if re.match(r"(SEC\.|SECTION|ARTICLE|TITLE|PART) [\dIVX]", piece) and piece.isupper():
        return True
    opens = piece[0].isupper() or re.match(r"\d[\d.]* +[A-Z]", piece)
    return bool(opens) and not ends_a_sentence(piece) and piece[-1] not in ",;:-—"
