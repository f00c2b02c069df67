"""Office files and books. What a file holds decides how it is read, whatever its ending."""

import re
import tempfile
import zipfile
import zlib
from functools import partial
from pathlib import Path

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.epub import read_epub
from hf_hiergnn.readers.formats.mail import read_web_archive
from hf_hiergnn.readers.formats.markup import decode_page, parse_shown
from hf_hiergnn.readers.formats.opendocument import read_opendocument
from hf_hiergnn.readers.formats.rtf import read_rtf
from hf_hiergnn.readers.formats.slides import read_slides
from hf_hiergnn.readers.formats.structure import read_page, read_structure
from hf_hiergnn.readers.formats.word import read_word

_CONVERTERS = {"doc": "doc2docx", "ppt": "ppt2pptx"}
_DEEPEST_EMBEDDING = 2
_HTML = re.compile(r"<(!doctype html|html|body|table|div|p|h[1-6])[\s>]", re.IGNORECASE)
_MIME = re.compile(r"(^|[\r\n])content-type:\s*(multipart/|text/html)", re.IGNORECASE)
# A .doc's codes that hide, delete, doubly strike, raise or lower text ([MS-DOC] 2.6.1).
_CHANGES_THE_TEXT = re.compile(rb"(?:\x3c\x08|\x00\x08|\x53\x2a)[\x01\x81]|\x48\x2a[\x01\x02]")
_LOCKED = "The file is locked with a password. Save a copy without one."


def read_office(path: Path, encoding: str) -> parts.Content:
    """Read a word processor's document, a presentation or a book."""
    anydoc = import_extra("anydoc")
    try:
        return _read(path.read_bytes(), path.suffix.lower(), encoding)
    except anydoc.EncryptedError:
        raise ValueError(_LOCKED) from None
    except anydoc.ResourceLimitError as error:
        raise ValueError(f"The file is past a limit of its parser: {error}") from None
    except (anydoc.ConvertError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"The file is damaged, or is not {path.suffix}: {error}") from None


def _read(data: bytes, ending: str, encoding: str, depth: int = 0) -> parts.Content:
    if depth > _DEEPEST_EMBEDDING:
        raise ValueError("It is embedded too deeply.")
    kind = import_extra("anydoc").format_from_bytes(data)
    if kind is None and data.startswith(b"PK"):
        kind = ending[1:].replace("docm", "docx").replace("pptm", "pptx")
    match kind:
        case "doc" | "ppt":
            return _read_binary(data, kind, encoding, depth)
        case "docx":
            return read_word(data, partial(_read, encoding=encoding, depth=depth + 1))
        case "pptx":
            return read_slides(data)
        case "odt" | "odp":
            return read_opendocument(data, kind)
        case "rtf":
            return read_rtf(data)
        case "epub":
            return read_epub(data)
        case None if not data.startswith(b"\xd0\xcf"):
            # Wikis and report generators write a web page, and name it .doc.
            text = decode_page(data, encoding)
            if _MIME.search(text[:4000].partition("<html")[0]):
                return read_web_archive(data, encoding)
            if "<?mso-application" in text[:1000]:
                raise ValueError("This is Word's XML format. Save it as .docx.")
            if _HTML.search(text[:4000]) or ending in (".htm", ".html", ".xhtml"):
                return parts.Content(read_page(parse_shown(text)))
            if ending == ".txt":
                return parts.Content(parts.joined(map(parts.paragraph, text.split("\n"))))
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise ValueError(_LOCKED)
    raise ValueError(
        f"This is a .{kind} file. Give it that ending."
        if kind
        else f"The file is damaged, or is not {ending}."
    )


def _read_binary(data: bytes, kind: str, encoding: str, depth: int) -> parts.Content:
    """Read a .doc or .ppt file by converting it to its successor, which keeps its formatting."""
    converter = import_extra(_CONVERTERS[kind])
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, f"a.{kind}"), Path(folder, f"a.{kind}x")
        source.write_bytes(data)
        try:
            report = converter.convert(source, target).report.to_dict()
        except Exception as error:  # Each has errors of its own, and lets others through.
            if re.search("Encrypt|Password", type(error).__name__):
                raise ValueError(_LOCKED) from None
            if kind == "doc" and not _CHANGES_THE_TEXT.search(data):
                return parts.Content(read_structure(data, kind))  # anydoc forgives more damage.
            raise ValueError(
                f"The file is damaged, or is older than Office 97 ({error}). Save it as .{kind}x."
            ) from None
        content = _read(target.read_bytes(), target.suffix, encoding, depth)
    return content.without(["its drop-down fields"] if "FORMDROPDOWN" in str(report) else [])
