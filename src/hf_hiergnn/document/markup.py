"""A document's blocks, by its light Markdown: headings, table rows, turns and pages."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from hf_hiergnn.document.sentences import LINE, Span, blocks, ends_a_sentence

PAGE_BREAK = "\f"
HEADING = re.compile(r"(#{1,6})[ \t]+(?=\S)")
SPEAKER = re.compile(
    r"([^\W\d_a-z][\w.'’-]{0,24}(?: [\w.'’&-]{1,24}){0,4}(?: \([^:\n]{1,250}\))?):(?:[ \t]+|$)"
)
_FENCE = re.compile(r"(```|~~~)[^`]*$")
_RULE = re.compile(r"([-=*_~#]\s?){3,}$")
_PAGE_NUMBER = re.compile(r"\W*(page\s*)?(#|[ivx]{1,5})(\s*(of|/)\s*#)?\W*")
_BREAK_BESIDE_MARKUP = re.compile(r"^[#|][^\n\f]*\f|\f(?=#+ |\|)", re.MULTILINE)
_LONGEST_RUNNING_HEADER = 120


class Block(NamedTuple):
    """What no sentence crosses."""

    start: int
    end: int
    kind: str  # prose, turn, heading, table, code, furniture or other
    speaker: str | None = None


def marked_blocks(text: str) -> Iterator[Block]:
    # A sentence may go on over a page break, so that counts as a space where it can.
    flat = _BREAK_BESIDE_MARKUP.sub(lambda match: match[0][:-1] + "\n", text)
    lines = [line.span() for line in LINE.finditer(flat)]
    kinds = _line_kinds(flat, lines) | dict.fromkeys(_furniture(text), "furniture")
    flat = flat.replace(PAGE_BREAK, " ")
    done = 0
    for (start, end), kind in [*sorted(kinds.items()), ((len(text), len(text)), "")]:
        if start < done:
            continue
        yield from _prose(flat, done, start, kinds.get((done, done)) == "turn")
        done = end
        if end > start:
            yield Block(start, end, kind)


def _line_kinds(text: str, lines: list[Span]) -> dict[Span, str]:
    """A turn has an empty span, where it opens."""
    kinds: dict[Span, str] = {}
    fences = [span for span in lines if _FENCE.match(text, *span)]
    opening = dict(zip(fences[::2], fences[1::2], strict=False))
    code_end, speakers = 0, {}
    for span in lines:
        start, end = span
        code_end = opening[span][1] if span in opening else code_end
        if start < code_end:
            kinds[span] = "code"
        elif _RULE.match(text, start, end):
            kinds[span] = "other"
        elif HEADING.match(text, start, end):
            kinds[span] = "heading"
        elif text[start] == "|" and "|" in text[start + 1 : end]:
            kinds[span] = "table"
        elif speaker := SPEAKER.match(text, start, end):
            speakers[start] = speaker[1]
    # One "Note: " in a report is no conversation.
    counts = Counter(speakers.values())
    if len(counts) > 1 and (max(counts.values()) > 2 or 2 * len(speakers) >= len(lines)):
        kinds |= {(start, start): "turn" for start in speakers}
    return kinds


def _prose(text: str, start: int, end: int, opens_turn: bool) -> Iterator[Block]:
    speaker = SPEAKER.match(text[start:end].partition("\n")[0]) if opens_turn else None
    previous = 0
    for first, last in blocks(text[start:end]):
        # What follows a blank line may be a narrator's, and what follows a colon someone else's.
        relabelled = first and ": " in text[start + first : start + min(last, first + 300)]
        if relabelled or text.count("\n", start + previous, start + first) > 1:
            speaker = None
        kind = "turn" if speaker and not first else "prose"
        yield Block(start + first, start + last, kind, speaker[1] if speaker else None)
        previous = last


def furniture_pattern(line: str) -> str:
    return re.sub(r"\d+", "#", " ".join(line.lower().split()))


def is_furniture(pattern: str, pages_with_it: int, pages: int) -> bool:
    """For a line at the head or the foot of a page."""
    return bool(_PAGE_NUMBER.fullmatch(pattern)) or pages_with_it >= max(2, min(3, pages // 2))


def _furniture(text: str) -> list[Span]:
    """Running headers and page numbers."""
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
