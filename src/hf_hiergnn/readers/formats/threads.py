"""Telling a message's own words from the messages that it forwards or replies to."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from hf_hiergnn.readers.formats import parts

_NAMES = "from|sent|date|to|cc|subject|reply-to|importance|attachments|organization"
# Thunderbird lays the headers out as a table, and Gmail's plain text has bold ones in asterisks.
_HEADER = re.compile(rf"^[|* ]*({_NAMES}):[|* ]*(.*?)[| ]*$", re.IGNORECASE | re.MULTILINE)
_HEADERS = re.compile(
    # A long list of addresses goes on over several lines.
    rf"(?:^[|* ]*(?:{_NAMES}):.*\n(?:(?:[^:\n]*@[^:\n]*|.*>)(?<![.!?])\n)*\n*)++",
    re.IGNORECASE | re.MULTILINE,
)
_DIVIDER = re.compile(
    r"^(?:[-_ ]*(?:(?:begin )?forwarded message\b.*|original message[-_ ]*)|[-_]{8,})\s*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_FORWARD_IN_A_QUOTE = re.compile(r"^(Begin forwarded message:\n+)((?:>.*\n+)+)", re.MULTILINE)
_SUBJECT_OF_A_FORWARD = re.compile(r"(\[[^]]*\] *)*\[?(fwd?|wg|tr|rv|enc)\s*:", re.IGNORECASE)
_INTRODUCES_A_QUOTE = re.compile(
    r"^(?:(?:On .*\d.*\n)?.*\bwrote:\s*\n(?=>)"
    # Some programs put no ">" before the lines that follow.
    r"|(?:On (?=.*(?:@|\d:\d\d))(?:.*\n)?.*\bwrote:"
    r"|(?i:-+ ?original message ?-+))\n(?P<unmarked>(?s:.*)))",
    re.MULTILINE,
)


def thread_parts(text: str, subject: str) -> Iterator[parts.Part]:
    """Yield a message's parts. What it forwards is body text, and what it replies to is not.

    Args:
        text: Light Markdown, with ">" before each line that is quoted.
        subject: Outlook writes a forward and a reply alike, and only the subject tells them apart.
    """
    # Apple Mail marks a forward as it does a quotation.
    text = f"{text}\n"
    if _SUBJECT_OF_A_FORWARD.match(subject):
        text = text.replace("> Begin forwarded message:", "Begin forwarded message:", 1)
    text = _FORWARD_IN_A_QUOTE.sub(lambda found: found[1] + re.sub(r"(?m)^> ?", "", found[2]), text)
    start = 0
    for block in _HEADERS.finditer(text):
        headers = {name.lower(): value for name, value in _HEADER.findall(block[0])}
        divider = _DIVIDER.search(text, max(start, block.start() - 300), block.start())
        # A journey has "From:" and "Date:" too, but no subject and no address.
        is_mail = divider or {"subject", "sent"} & headers.keys() or "@" in block[0]
        if "from" not in headers or not is_mail or (len(headers) < 2 and not divider):
            continue
        says_forwarded = divider and "forwarded" in divider[0].lower()
        own = text[start : (divider or block).start()]
        is_in_a_reply = any(found["unmarked"] for found in _INTRODUCES_A_QUOTE.finditer(own))
        yield from _paragraphs(own)
        if is_in_a_reply or not (says_forwarded or _SUBJECT_OF_A_FORWARD.match(subject)):
            yield from _paragraphs(_quoted(text[block.start() :]))
            return
        yield from forwarded_from(headers)
        start, subject = block.end(), headers.get("subject", "")
    yield from _paragraphs(text[start:])


def forwarded_from(headers: Mapping[str, str]) -> Iterator[parts.Part]:
    """Yield the heading and the headers of a forwarded message."""
    sender = re.sub(r"\s*[<[].*", "", headers.get("from", "")).strip('"') or headers.get("from")
    yield parts.heading(f"Forwarded message from {sender}" if sender else "Forwarded message", 2)
    for name in ("from", "date", "sent", "subject"):
        if headers.get(name):
            yield parts.aside(f"{name.title()}: {headers[name]}")


def _quoted(text: str) -> str:
    return re.sub(r"(?m)^", "> ", text.rstrip("\n")) + "\n"


def _paragraphs(text: str) -> Iterator[parts.Part]:
    text = _INTRODUCES_A_QUOTE.sub(lambda found: _quoted(found[0]), f"{text}\n")
    for is_quoted, group in groupby(text.split("\n"), lambda line: line.startswith(">")):
        block = "\n".join(line.lstrip("> ") if is_quoted else line for line in group)
        for paragraph in filter(None, map(str.strip, re.split(r"\n\s*\n", block))):
            yield parts.aside(f"Quoted: {paragraph}") if is_quoted else parts.Part(paragraph)
