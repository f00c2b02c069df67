"""Reading one file as one document."""

import os
import pkgutil
import re
import warnings
from pathlib import Path
from typing import IO

from hf_hiergnn.document.blocks import find_blocks
from hf_hiergnn.document.limits import MAX_CHARACTERS
from hf_hiergnn.document.parser import DocumentText
from hf_hiergnn.document.record import PAGE_BREAK, File, Role
from hf_hiergnn.document.sentences import LINE
from hf_hiergnn.document.spacing import normalize, printable, without_control_codes
from hf_hiergnn.document.turns import find_chat
from hf_hiergnn.readers.formats.parts import Content, Part, joined
from hf_hiergnn.readers.opening import check_size, codec, read_text
from hf_hiergnn.readers.tables import table_ending

_ENDINGS = {
    "markdown:read_markdown": ".md .markdown",
    "html:read_html": ".htm .html .xhtml",
    "office:read_office": ".docx .docm .doc .odt .rtf .mht .mhtml .pptx .pptm .ppt .odp .epub",
    "mail:read_mail": ".eml",
    "pdf:read_pdf": ".pdf",
    "subtitles:read_subtitles": ".srt .vtt",
}
PARSERS = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}
_SAVE_AS = (
    dict.fromkeys(".xls .xlsb .ods .numbers".split(), ".xlsx")
    | dict.fromkeys(".pages .key .ppsx .dotx .tex .rst .adoc .org .ipynb .xml .svg".split(), ".pdf")
    | dict.fromkeys(".msg .mbox".split(), ".eml")
    | dict.fromkeys(".yaml .yml .toml .ics".split(), ".txt")
    | dict.fromkeys(".ass .ssa .sbv .ttml .sub".split(), ".srt")
)
_SIGNATURES = {
    "HTML": r"(?i:<!doctype html|<(html|head|body|div|p|article|h1)[\s>])",
    "XML": r"<\?xml",
    "RTF": r"\{\\rtf",
    "PDF": r"%PDF-",
    "PostScript": r"%!PS",
    "LaTeX": r"\\documentclass",
    "WebVTT": r"WEBVTT\b",
    "SRT": r"\d+\s+\d\d:\d\d:\d\d,\d+ -->",
}
_MISLABELLED = re.compile("â€.|Â[ £°±§©®]|Ã[¡-¿]|Ì[ˆ‚§]")


def read_document(path: str | os.PathLike[str], encoding: str = "utf-8") -> str:
    """Read a file's text as light Markdown, with a form feed before each new page.

    It reads text, Markdown, HTML, PDF, Word, PowerPoint, OpenDocument, RTF, EPUB, e-mail and
    subtitles, and warns where it kept far less than the file holds.

    Args:
        path: The file. Its ending gives its format.
        encoding: The encoding of a file that declares none.

    Returns:
        The text. Pass it to the pipeline unchanged, and it keeps the file's name and pages for
        citations.
    """
    text = read_file(Path(path), encoding)
    if text.warning:
        warnings.warn(f"{path}: {text.warning}", stacklevel=2)
    return text


def read_file(path: Path, encoding: str) -> DocumentText:
    """Read one document with the reader for its ending."""
    ending = path.suffix.lower()
    codec(encoding)
    if path.is_dir() or table_ending(path):
        raise ValueError("This is a folder or a table, and not one document.")
    check_size(path)
    if ending in _SAVE_AS:
        raise ValueError(f"{ending} files cannot be read. Save it as {_SAVE_AS[ending]}.")
    if ending not in PARSERS:
        return read_plain(path, encoding)
    reader = pkgutil.resolve_name(f"hf_hiergnn.readers.formats.{PARSERS[ending]}")
    return normalized(reader(path, encoding), path.name)


def read_plain(source: Path | IO[bytes], encoding: str) -> DocumentText:
    """Read plain text, and refuse markup that has a reader of its own."""
    text = read_text(source, encoding)
    for name, signature in _SIGNATURES.items():
        if re.match(rf"\s*{signature}", text[:1000]):
            raise ValueError(f"This is {name}, not plain text. Give it as a file with that ending.")
    content = Content(_without_stamps(without_control_codes(text)))
    return normalized(content, source.name if isinstance(source, Path) else None)


def _without_stamps(text: str) -> Part:
    """Leave out a chat's time stamps and notices, which a model would copy into its summary."""
    if len(text) > 2 * MAX_CHARACTERS or not find_chat(
        text, [m.span() for m in LINE.finditer(text)]
    ):
        return Part(text)
    return joined(
        Part(text[block.start : block.end], (block._replace(start=0, end=block.end - block.start),))
        for block in find_blocks(text)
        if block.role is not Role.OTHER
    )


def normalized(content: Content, name: str | None) -> DocumentText:
    """Make a document's text from what a reader found."""
    text, blocks = normalize(content.text.markdown, content.text.known)
    file = File(name and printable(name), 0, content.has_pages or PAGE_BREAK in text)
    notes = [content.warning] if content.warning else []
    if content.unread:
        notes.append(f"These parts were not read: {printable(', '.join(content.unread))}.")
    if unknown := text.count("\ufffd"):
        notes.append(f"{unknown:,} characters could not be decoded, and stand as \ufffd.")
    if garbled := _MISLABELLED.search(text):
        notes.append(f"{garbled[0]!r} looks like UTF-8 in a file that declares another encoding.")
    return DocumentText.of(text, blocks, [file], " ".join(notes) or None)
