"""Opening users' files, within stated limits."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from w3lib.encoding import resolve_encoding

MAX_FILE_BYTES = 100_000_000  # for formats that are read whole
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_ROW_CHARACTERS = 20_000_000
_OVERLONG = "\ud800\n"  # stands for such a line. No decoder gives this character.


def check_size(path: Path) -> None:
    """Raise if a file is over the size limit."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"The file is over the limit of {MAX_FILE_BYTES // 10**6} MB.")


def check_archive(archive: zipfile.ZipFile) -> None:
    """Raise if an archive unpacks past the size limit."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"The file unpacks past the limit of {MAX_UNPACKED_BYTES // 10**6} MB.")


def codec(encoding: str) -> str:
    """Return the name of the codec that reads an encoding."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of an encoding.") from None
    if name == "utf-8":
        return "utf-8-sig"
    # As in a browser, ISO-8859-1 means windows-1252. Python's utf-16 follows a byte order mark.
    return (
        name
        if name.startswith("utf")
        else resolve_encoding(encoding) or resolve_encoding(name) or name
    )


@contextmanager
def open_text(source: Path | IO[bytes], encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
    """Open a file or a stream as text."""
    binary: Any = source
    if isinstance(source, Path):
        binary = (gzip.open if source.suffix.lower() == ".gz" else open)(source, "rb")
    try:
        with io.TextIOWrapper(binary, codec(encoding), errors) as text:
            yield text
    except UnicodeError:
        raise ValueError(
            f"The file is not {encoding} text. It is binary, or needs --encoding, such as cp1252 "
            "or utf-16."
        ) from None
    except (EOFError, zlib.error) as error:
        raise ValueError(f"The compressed file is damaged: {error}") from None


def _refuse_binary(text: str) -> str:
    if "\0" in text:
        raise ValueError("The file is binary, or is text that needs --encoding utf-16.")
    return text


def read_text(source: Path | IO[bytes], encoding: str) -> str:
    """Read all of a file or a stream as text."""
    if isinstance(source, Path):
        check_size(source)
    with open_text(source, encoding) as file:
        text = file.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"The text is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return _refuse_binary(text)


def read_lines(path: Path, encoding: str, longest: int = MAX_ROW_CHARACTERS) -> Iterator[str]:
    """Yield a file's lines. One with a bad byte, or that is too long, is for `fault_in` to find."""
    with open_text(path, encoding, "surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(longest + 1), "")):
            line = line if number else _refuse_binary(line)
            if len(line) > longest and not line.endswith("\n"):
                while line and not line.endswith("\n"):
                    line = file.readline(longest)
                line = _OVERLONG
            yield line


def fault_in(line: str, encoding: str) -> str | None:
    """Describe what is wrong with a line from `read_lines`, or return None."""
    if _OVERLONG in line:
        return f"is over the limit of {MAX_ROW_CHARACTERS:,} characters."
    if re.search("[\0\udc80-\udcff]", line):
        return f"is not {encoding} text. It is binary, or needs --encoding, such as cp1252."
    return None
