"""An e-mail, by the standard library. What it quotes is kept apart from its sender's words."""

import codecs
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from itertools import groupby
from pathlib import Path

from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.markup import paragraphs_of, parse_shown

# Outlook puts no ">" before an earlier message, but this line or its headers.
_EARLIER_MESSAGE = re.compile(
    r"^(?:-{2,} ?Original Message ?-{2,}|From: .*\n+(?:Sent|Date): )", re.MULTILINE | re.IGNORECASE
)
_INTRODUCES_A_QUOTE = re.compile(r"^(?:On .*\n)?.*\bwrote:\s*\n(?=>)", re.MULTILINE)


def read_mail(path: Path, encoding: str) -> parts.Content:
    """Read a message's subject, sender and text."""
    # Quoted-printable text is cut short at a bare CR, and garbled by spaces at a line's end.
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip().splitlines()
    data = b"\n".join(line.rstrip(b" \t") for line in lines)
    message = email.message_from_bytes(data, policy=email.policy.default)
    if not (message["from"] or message["subject"]):
        raise ValueError("The file is not an e-mail: it has no sender and no subject.")
    found = [parts.heading(message["subject"] or "", 1)]
    found += [parts.aside(f"{name}: {message[name]}") for name in ("From", "Date") if message[name]]
    found += _body(_text_of(message, encoding))
    names = [each.get_filename() or each.get_content_type() for each in message.iter_attachments()]
    warning = f"Its attachments were not read: {', '.join(names)}." if names else None
    return parts.Content(parts.joined(found), warning)


def _text_of(message: EmailMessage, encoding: str) -> str:
    """Return the body as plain text, with ">" before what it quotes."""
    if (body := message.get_body(("plain", "html"))) is None:
        return ""
    data = body.get_payload(decode=True)
    assert isinstance(data, bytes)
    try:
        text = data.decode(body.get_content_charset(encoding)).replace("\r\n", "\n")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"The message is not in the encoding that it states: {error}") from None
    if body.get_content_subtype() == "plain":
        return text
    page = parse_shown(text)
    for quote in page.xpath("//blockquote[not(ancestor::blockquote)]"):
        said = " ".join(" ".join(paragraphs_of(quote)).split())
        quote.clear(keep_tail=True)
        quote.text = f"> {said}"
    return "\n\n".join(" ".join(each.split()) for each in paragraphs_of(page))


def _body(text: str) -> Iterator[parts.Part]:
    earlier = _EARLIER_MESSAGE.search(text)
    own, rest = (text[: earlier.start()], text[earlier.start() :]) if earlier else (text, "")
    own = _INTRODUCES_A_QUOTE.sub(lambda found: f"> {' '.join(found[0].split())}\n", own)
    lines = [*own.split("\n"), *(f">{line}" for line in rest.split("\n"))]
    for is_quoted, group in groupby(lines, lambda line: line.startswith(">")):
        block = "\n".join(line.lstrip("> ") if is_quoted else line for line in group)
        for each in filter(str.strip, re.split(r"\n\s*\n", block)):
            yield parts.aside(f"Quoted: {each}") if is_quoted else parts.lines(each)
