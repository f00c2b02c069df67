"""Dividing light Markdown into blocks: paragraphs, headings, table rows, code and turns."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hf_hiergnn.document.record import PAGE_BREAK, Role, Span
from hf_hiergnn.document.sentences import LINE, ends_a_sentence, prose_blocks
from hf_hiergnn.document.turns import find_chat, formal_turns, labelled_turns

HEADING = re.compile(r"(#{1,6})[ \t]+(?=\S)")
_FENCE = re.compile(r"(```|~~~)[^`]*$")
_RULE = re.compile(r"([-=*_~#]\s?){3,}$")
_PAGE_NUMBER = re.compile(r"[^\w#$£€¥]*(page\s*)?(#|[ivx]{1,5})(\s*(of|/)\s*#)?[^\w#%]*")
_BREAK_BESIDE_MARKUP = re.compile(r"^[#|][^\n\f]*\f|\f(?=#+ |\|)", re.MULTILINE)
_LONGEST_RUNNING_HEADER = 120


class Block(NamedTuple):
    """A stretch of text that no sentence crosses."""

    start: int
    end: int
    role: Role | None = None  # None for prose, whose role `assign_roles` has yet to guess
    speaker: str | None = None
    opens_turn: bool = False


def find_blocks(text: str, known: Sequence[Block] = (), formal: bool = True) -> list[Block]:
    """Divide a text into blocks, in order. Only white space lies between them.

    Args:
        text: Light Markdown, with a form feed before each new page.
        known: The blocks whose role or speaker a file's reader knows, in order. They overrule
            what the markup suggests.
        formal: Also find turns that last until the next one: those of a chat, and those that open
            with a name and a full stop, as "CHAIR POWELL." does.
    """
    # A sentence may go on over a page break, so a break counts as a space except beside markup.
    flat = _BREAK_BESIDE_MARKUP.sub(lambda match: match[0][:-1] + "\n", text)
    lines = [line.span() for line in LINE.finditer(flat)]
    roles = _read_markup(flat, lines)
    plain = [line for line in lines if line not in roles]
    if formal and (chat := find_chat(flat, plain)):
        roles |= dict.fromkeys(chat.asides, Role.OTHER)
        turns = whole_turns = chat.turns
    else:
        turns = labelled_turns(flat, plain)
        whole_turns = formal_turns(flat, lines) if formal and not turns else {}
    roles = _overruled(roles | dict.fromkeys(_furniture(text), Role.FURNITURE), known)
    turns = turns | whole_turns | {each.start: each.speaker for each in known if each.speaker}
    flat = flat.replace(PAGE_BREAK, " ")

    # Prose fills the gaps between marked lines. An empty span marks the start of a turn.
    blocks: list[Block] = []
    done = 0
    for start, end in sorted([*roles, *((at, at) for at in (*turns, len(text)))]):
        if start >= done:
            blocks += _prose(flat, done, start, turns.get(done))
            blocks += [Block(start, end, roles[start, end])] if end > start else []
            done = end
    return list(_with_whole_turns(blocks)) if whole_turns else blocks


def _read_markup(text: str, lines: list[Span]) -> dict[Span, Role]:
    """Return the role of each line that is marked up."""
    fences = [span for span in lines if _FENCE.match(text, *span)]
    closing = dict(zip(fences[::2], fences[1::2], strict=False))
    roles: dict[Span, Role] = {}
    code_end = 0
    for span in lines:
        start, end = span
        code_end = closing[span][1] if span in closing else code_end
        if start < code_end:
            roles[span] = Role.CODE
        elif _RULE.match(text, start, end):
            roles[span] = Role.OTHER
        elif HEADING.match(text, start, end):
            roles[span] = Role.HEADING
        elif text[start] == "|" and "|" in text[start + 1 : end]:
            roles[span] = Role.TABLE
    return roles


def _with_whole_turns(blocks: list[Block]) -> Iterator[Block]:
    """Carry each speaker on to the next turn or heading. Records and chats have no narrator."""
    speaker = None
    for block in blocks:
        if block.opens_turn or block.role is Role.HEADING:
            speaker = block.speaker
        yield block._replace(speaker=speaker) if block.role in (None, Role.BODY) else block


def _overruled(guessed: dict[Span, Role], known: Sequence[Block]) -> dict[Span, Role]:
    """Put the known roles in place of the guessed ones that overlap them."""
    certain = {(each.start, each.end): each.role for each in known if each.role is not None}
    starts, ends = [start for start, _ in certain], [end for _, end in certain]

    def overlaps(start: int, end: int) -> bool:
        following = bisect_right(ends, start)
        return following < len(starts) and starts[following] < end

    return {span: role for span, role in guessed.items() if not overlaps(*span)} | certain


def _prose(text: str, start: int, end: int, speaker: str | None) -> Iterator[Block]:
    """Yield the blocks between `start` and `end`, where a turn of `speaker` may open."""
    previous = 0
    for first, last in prose_blocks(text[start:end]):
        # What follows a blank line may be a narrator's, and what follows a colon someone else's.
        relabelled = first and ": " in text[start + first : start + min(last, first + 300)]
        if relabelled or text.count("\n", start + previous, start + first) > 1:
            speaker = None
        yield Block(start + first, start + last, None, speaker, bool(speaker) and not first)
        previous = last


def furniture_pattern(line: str) -> str:
    """Reduce a line to a form in which the running headers of all pages are equal."""
    return re.sub(
        r"\d+|(?<= )(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})$", "#", " ".join(line.lower().split())
    )


def is_furniture(pattern: str, pages_with_it: int, pages: int) -> bool:
    """Tell whether a line at the head or foot of a page is a running header or a page number."""
    return bool(_PAGE_NUMBER.fullmatch(pattern)) or pages_with_it >= max(2, min(3, pages // 2))


def _furniture(text: str) -> list[Span]:
    """Find the running headers and page numbers."""
    pages: list[dict[Span, str]] = []
    for page in re.finditer(r"[^\f]+", text) if PAGE_BREAK in text else ():
        lines = list(LINE.finditer(text, *page.span()))
        edges = [*lines[:1], *lines[-2:]] if len(lines) > 1 else []
        short = (each for each in edges if len(each[0]) <= _LONGEST_RUNNING_HEADER)
        plain = (each for each in short if each[0][0] not in "#|-" and not ends_a_sentence(each[0]))
        pages.append({each.span(): furniture_pattern(each[0]) for each in plain})
    repeats = Counter(pattern for page in pages for pattern in set(page.values()))
    return [
        span
        for page in pages
        for span, pattern in page.items()
        if is_furniture(pattern, repeats[pattern], len(pages))
    ]
