"""Normalizing a file's white space, so that how it was saved does not change its summary."""

import re
from collections.abc import Sequence

from hf_hiergnn.document.blocks import Block, find_blocks
from hf_hiergnn.document.limits import MAX_CHARACTERS
from hf_hiergnn.document.record import PAGE_BREAK, Role
from hf_hiergnn.document.sentences import LIST_MARKER, ends_a_sentence

_SHORTEST_WRAPPED_LINE = 30
# A terminal's sequences, whole, and then any control character that is not white space.
_CONTROL_CODE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x9b[0-9;]+[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]"
)
# This was a dash or a sign in another encoding. Without it, a range of 10 to 12 is 1012.
_CODE_IN_A_NUMBER = re.compile(r"(?<=\d)[\x80-\x84\x86-\x9a\x9c-\x9f](?=\d)")


def normalize(text: str, known: Sequence[Block] = ()) -> tuple[str, list[Block]]:
    """Undo hard wrapping and odd spaces, and change nothing else.

    Line breaks between blocks stay, as do page breaks, the layout of code and tables, and the
    indentation of lists. A text that is not hard-wrapped keeps all its line breaks.

    Args:
        text: Light Markdown.
        known: The blocks whose role or speaker a file's reader knows.

    Returns:
        The new text, and its blocks.
    """
    if len(text) > 2 * MAX_CHARACTERS:  # It will be refused, and that should be quick.
        return text, []
    found = find_blocks(text, known)
    unwrap = any(_is_wrapped(text[each.start : each.end]) for each in found if each.role is None)
    pieces: list[str] = []
    blocks: list[Block] = []
    length, last = 0, None
    for block in found:
        piece = text[block.start : block.end]
        if block.role not in (Role.CODE, Role.TABLE):
            lines = [piece] if unwrap else piece.split("\n")
            piece = "\n".join(map(single_spaced, lines))
        pieces += [_gap(text, last, block), piece]
        length += len(pieces[-2]) + len(piece)
        blocks.append(block._replace(start=length - len(piece), end=length))
        last = block
    return "".join(pieces), blocks


def single_spaced(text: str) -> str:
    """Put one space between words. Page breaks stay."""
    return PAGE_BREAK.join(" ".join(page.split()) for page in text.split(PAGE_BREAK))


def without_control_codes(text: str) -> str:
    """Remove the codes that would command a terminal, and that no reader sees."""
    return _CONTROL_CODE.sub("", _CODE_IN_A_NUMBER.sub("\ufffd", text))


def printable(name: str) -> str:
    """Return a file's name as text. Its bytes need not have been UTF-8."""
    return without_control_codes(name.encode(errors="backslashreplace").decode())


def _is_wrapped(piece: str) -> bool:
    """Tell whether a long line of this block breaks off in mid-sentence."""
    return any(
        len(line) >= _SHORTEST_WRAPPED_LINE and not ends_a_sentence(line)
        for line in piece.split("\n")[:-1]
    )


def _gap(text: str, last: Block | None, block: Block) -> str:
    """Return the white space that goes before a block."""
    gap = text[last.end if last else 0 : block.start]
    if last and last.role is block.role is Role.CODE:
        return gap.replace("\r", "")
    if last and not gap.strip(" \t"):  # after a chat's time stamp
        return gap[:1]
    line_break = "" if last is None else "\n" if gap.count("\n") == 1 else "\n\n"
    is_inner_item = last and LIST_MARKER.match(text, last.start) and block.role is None
    keeps_indent = is_inner_item and LIST_MARKER.match(text, block.start)
    indent = gap[len(gap.rstrip(" \t")) :] if keeps_indent else ""
    return line_break + PAGE_BREAK * gap.count(PAGE_BREAK) + indent
