"""The zip archives of XML that office files and books are."""

import io
import posixpath
import re
import zipfile
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import unquote

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.opening import check_archive

_PARTS_WITH_TEXT = re.compile(r"word/document\d*\.xml|ppt/(slides/slide|diagrams/data)\d+\.xml")


def unzipped(data: bytes) -> dict[str, bytes]:
    """Return an archive's files by name."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_archive(archive)
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Make an archive of files."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def parse_xml(data: bytes | None) -> Any:
    """Parse as much of a file as is XML. A missing one gives an empty element."""
    etree = import_extra("lxml.etree")
    parser = etree.XMLParser(
        resolve_entities=False, recover=True, huge_tree=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(data or b"", parser)
    except etree.XMLSyntaxError:
        root = None
    return etree.Element("none") if root is None else root


def xml_bytes(root: Any) -> bytes:
    """Write a parsed file again."""
    return import_extra("lxml.etree").tostring(root, encoding="utf-8")


def local_name(name: object) -> str:
    """Return the name of a tag or an attribute without its namespace."""
    return str(name).rpartition("}")[2]


def attributes(element: Any) -> dict[str, str]:
    """Return an element's attributes by their local names. None has none."""
    return {} if element is None else {local_name(name): value for name, value in element.items()}


def linked(source: str, link: str) -> str:
    """Return the name of the file that a link in the file `source` points to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(link))).lstrip("/")


def words_in(files: Mapping[str, bytes], hidden: Collection[str] = ()) -> int:
    """Count a Word or PowerPoint file's words roughly, from its XML, to check a parser against."""
    names = filter(_PARTS_WITH_TEXT.fullmatch, files)
    xml = b"".join(files[name] for name in names if name not in hidden)
    # Word stores each text box twice.
    once = (each.rpartition(b"</mc:Fallback>")[2] for each in xml.split(b"<mc:Fallback"))
    runs = re.findall(rb"<[wa]:t(?: [^<>]*)?>([^<]*)|</[wa]:p>", b"".join(once))
    return len(b"".join(run or b" " for run in runs).split())
