"""An e-mail's parts, by the standard library."""

import codecs
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from pathlib import Path
from typing import Any

from w3lib.encoding import resolve_encoding, to_unicode

from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.markup import decode_page, parse_shown
from hf_hiergnn.readers.formats.structure import read_page
from hf_hiergnn.readers.formats.threads import forwarded_from, thread_parts

_LABEL_OF_A_WORD = re.compile(r"(?<==\?)[\w-]+(?=\?[bBqQ]\?)")
_TEXT_TYPES = ("text/plain", "text/html", "multipart/")  # The last has lost its boundaries.
_QUOTE_OPENS, _QUOTE_CLOSES = "\ufdd5", "\ufdd6"
# Mail programs also indent their user's own words with a blockquote, but give it no border.
_QUOTES = "//blockquote[not(contains(translate(@style, ' ', ''), 'border:none'))]"


def read_mail(path: Path, encoding: str) -> parts.Content:
    """Read a message's subject, sender and text."""
    message, reader = _parsed(path.read_bytes()), _Reader(encoding)
    if not (message["from"] or message["subject"]):
        raise ValueError("The file is not an e-mail: it has no sender and no subject.")
    found = [parts.heading(message["subject"] or "", 1)]
    found += [parts.aside(f"{name}: {message[name]}") for name in ("From", "Date") if message[name]]
    found += reader.body(message, message["subject"] or "")
    names = ", ".join(reader.attachments)
    warning = f"Its attachments were not read: {names}." if names else None
    return parts.Content(parts.joined(found), warning)


def read_web_archive(data: bytes, encoding: str) -> parts.Content:
    """Read a web page that was saved in the form of a message (MHTML)."""
    if (page := _parsed(data).get_body(("html", "plain"))) is None:
        raise ValueError("The file is a web archive with no page in it.")
    return parts.Content(read_page(parse_shown(_decoded(page, encoding))))


def _parsed(data: bytes) -> EmailMessage:
    def header(name: str, value: str) -> Any:
        relabelled = _LABEL_OF_A_WORD.sub(
            lambda label: resolve_encoding(label[0]) or label[0], value
        )
        return email.policy.default.header_factory(name, relabelled)

    # Python cuts quoted-printable text short at a bare CR, and is misled by spaces after a blank
    # line, a soft break or a part's type. Other lines' last spaces matter in flowed text.
    lines = []
    for line in data.removeprefix(codecs.BOM_UTF8).lstrip().splitlines():
        bare = line.rstrip(b" \t")
        lines.append(bare if bare[-1:] in b"=" or bare[:8].lower() == b"content-" else line)
    policy = email.policy.default.clone(header_factory=header)
    return email.message_from_bytes(b"\n".join(lines), policy=policy)


def _decoded(part: Any, encoding: str) -> str:
    """Return a part's text, with the label of its encoding read as mail programs read it."""
    data, label = part.get_payload(decode=True), part.get_content_charset()
    try:
        if label:
            return to_unicode(data, label)
        is_html = part.get_content_subtype() == "html"
        return decode_page(data, encoding) if is_html else data.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"The message's text cannot be decoded: {error}") from None


class _Reader:
    """Reads the parts that a mail program shows, and keeps the names of the others."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self.attachments: list[str] = []

    def body(self, message: EmailMessage, subject: str) -> Iterator[parts.Part]:
        texts = list(self._texts(message))
        # A picture may stand in the middle of a quoted message, so the texts are read as one.
        yield from thread_parts("\n\n".join(t for t in texts if isinstance(t, str)), subject)
        for inner in (each for each in texts if not isinstance(each, str)):
            yield from forwarded_from({name.lower(): str(value) for name, value in inner.items()})
            yield from self.body(inner, inner["subject"] or "")

    def _texts(self, part: Any) -> Iterator[Any]:
        """Yield each text of a part as light Markdown, and each message that it encloses."""
        kind = part.get_content_type()
        if kind == "message/rfc822":
            yield from part.get_payload()
        elif kind == "multipart/alternative" and part.is_multipart():
            yield from self._fullest(part.get_payload())
        elif part.is_multipart() and part.get_content_maintype() == "multipart":
            for inner in part.iter_parts():
                if kind != "multipart/related" or not inner.get_content_type().startswith("image/"):
                    yield from self._texts(inner)
        elif not kind.startswith(_TEXT_TYPES) or part.is_attachment():
            self.attachments.append(part.get_filename() or kind)
        elif kind == "text/html":
            yield _html_text(_decoded(part, self._encoding))
        else:
            text = _decoded(part, self._encoding).replace("\r\n", "\n")
            if str(part.get_param("format")).lower() == "flowed":
                text = _unflowed(text, str(part.get_param("delsp")).lower() == "yes")
            yield "\n".join(parts.paragraph(line).markdown for line in text.split("\n"))

    def _fullest(self, alternatives: list[Any]) -> list[Any]:
        """Choose the last version, as mail programs do, unless an earlier one says far more.

        The last is the HTML, which knows what is struck out or raised. Either may be a stub.
        """
        versions = [list(self._texts(part)) for part in alternatives]
        words = [len(re.sub(r"\S+://\S+", "", " ".join(map(str, v))).split()) for v in versions]
        full = [v for v, count in zip(versions, words, strict=True) if 3 * count >= max(words)]
        return full[-1] if full else []


def _html_text(markup: str) -> str:
    """Return a page as light Markdown, with ">" before each line that it quotes."""
    page = parse_shown(markup)
    for block in page.xpath("//pre"):  # In mail this holds plain text, and seldom code.
        lines = block.text_content().split("\n")
        block.clear(keep_tail=True)
        block.tag = "p"
        for line in lines:
            block.append(line_break := block.makeelement("br"))
            line_break.tail = line
    for quote in page.xpath(_QUOTES):
        for mark, place in ((_QUOTE_OPENS, quote.addprevious), (_QUOTE_CLOSES, quote.append)):
            place(marker := quote.makeelement("p"))
            marker.text = mark
    lines, depth = [], 0
    for line in read_page(page).markdown.split("\n"):
        depth += line.count(_QUOTE_OPENS) - line.count(_QUOTE_CLOSES)
        lines.append("> " * depth + re.sub(f"[{_QUOTE_OPENS}{_QUOTE_CLOSES}]", "", line))
    return "\n".join(lines)


def _unflowed(text: str, deletes_space: bool) -> str:
    """Join each line that ends in a space to the next at its depth of quotation (RFC 3676)."""
    pieces, open_depth = [], None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        if depth != open_depth or not content:
            pieces.append("\n" + "> " * depth)
        open_depth = depth if content.endswith(" ") and content != "-- " else None
        pieces.append(content[:-1] if deletes_space and open_depth is not None else content)
    return "".join(pieces)
