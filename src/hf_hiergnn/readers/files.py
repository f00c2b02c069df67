"""One file to one document."""

import os
import pkgutil
import re
import warnings
from pathlib import Path
from typing import IO

from hf_hiergnn.readers.document import tidy
from hf_hiergnn.readers.formats.parts import Text
from hf_hiergnn.readers.opening import check_size, codec, read_text
from hf_hiergnn.readers.tables import table_ending

_ENDINGS = {
    "markdown:read_markdown": ".md .markdown",
    "html:read_html": ".htm .html .xhtml",
    "office:read_office": ".docx .docm .doc .odt .odp .ppt .rtf .epub",
    "slides:read_slides": ".pptx .pptm",
    "pdf:read_pdf": ".pdf",
    "subtitles:read_subtitles": ".srt .vtt",
}
PARSERS = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}
_SAVE_AS = (
    dict.fromkeys(".xls .xlsb .ods .numbers".split(), ".xlsx")
    | dict.fromkeys(".pages .key .ppsx .dotx .tex .rst .adoc .org .ipynb .xml .svg".split(), ".pdf")
    | dict.fromkeys(".eml .msg .mbox .mht .mhtml .yaml .yml .toml .ics".split(), ".txt")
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


def read_document(path: str | os.PathLike[str], encoding: str = "utf-8") -> str:
    """A file's text as light Markdown, with a form feed before each new page.

    It reads text, Markdown, HTML, PDF, Word, PowerPoint, OpenDocument, RTF, EPUB and subtitles,
    and warns where it kept far less than the file holds. `encoding` is for files that declare none.
    """
    text = read_file(Path(path), encoding)
    if text.warning:
        warnings.warn(f"{path}: {text.warning}", stacklevel=2)
    return text.markdown


def read_file(path: Path, encoding: str) -> Text:
    ending = path.suffix.lower()
    codec(encoding)
    if path.is_dir() or table_ending(path):
        raise ValueError("This is a folder or a table, and not one document.")
    check_size(path)
    if ending in _SAVE_AS:
        raise ValueError(f"{ending} files cannot be read. Save it as {_SAVE_AS[ending]}.")
    if ending not in PARSERS:
        return read_plain(path, encoding)
    text = pkgutil.resolve_name(f"hf_hiergnn.readers.formats.{PARSERS[ending]}")(path, encoding)
    return Text(tidy(text.markdown), text.warning)


def read_plain(source: Path | IO[bytes], encoding: str) -> Text:
    text = read_text(source, encoding)
    for name, signature in _SIGNATURES.items():
        if re.match(rf"\s*{signature}", text[:1000]):
            raise ValueError(f"This is {name}, not plain text. Give it as a file with that ending.")
    return Text(tidy(text))
