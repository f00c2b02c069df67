"""Writing an output so that nothing of the user's is lost.

Each brief and page ends with a hash of itself, which tells whether it has been edited since.
"""

import hashlib
import os
import re
import secrets
import shutil
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

WRITTEN_BY = "Written by hiergnn summarize"
_PAGE_MARK = b'<meta name="generator" content="hiergnn explain">'
_BRIEF_MARK = re.compile(rb"^<!-- %b -->\r?$" % WRITTEN_BY.encode(), re.MULTILINE)
_SEAL = re.compile(rb"(.*sha256:)([0-9a-f]{64})( -->\n)?", re.DOTALL)
_BACKUP = ".bak"
_LARGEST_OUTPUT = 100_000_000
UNSEALED = b"sha256:" + b"0" * 64


def sealed(content: bytes) -> bytes:
    """Fill in the `UNSEALED` near the end of a file with the hash of all that precedes it."""
    before, _, after = content.rpartition(UNSEALED)
    before += b"sha256:"
    return before + hashlib.sha256(before).hexdigest().encode() + after


def sealed_text(text: str) -> bytes:
    """Encode Markdown or HTML, with its hash in a closing comment."""
    return sealed(f"{text.rstrip()}\n<!-- {UNSEALED.decode()} -->\n".encode(errors="replace"))


def is_ours(path: Path) -> bool:
    """Tell whether a file is a brief or a page of ours, edited or not. Such is never a source."""
    try:
        if path.suffix.lower() == ".docx":
            with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as properties:
                return WRITTEN_BY.encode() in properties.read(10_000)
        with path.open("rb") as file:
            if _PAGE_MARK in (opening := file.read(500)):
                return True
            may_be_brief = path.suffix.lower() in (".md", ".markdown", _BACKUP)
            return may_be_brief and bool(_BRIEF_MARK.search(opening + file.read(_LARGEST_OUTPUT)))
    except (OSError, KeyError, zipfile.BadZipFile):
        return False


def check_writable(path: Path, inputs: Iterable[str] = ()) -> None:
    """Raise unless a file can be written here, with nothing lost."""
    if path.is_dir():
        raise IsADirectoryError(f"The output {path} is a folder. Name a file.")
    if path.exists() and not path.is_file():
        return  # such as /dev/stdout
    if path.exists() and any(os.path.exists(name) and path.samefile(name) for name in inputs):
        raise FileExistsError(f"{path} is both an input and the output.")
    if path.exists() and path.stat().st_size:
        if not is_ours(path):
            raise FileExistsError(f"{path} exists and hiergnn did not write it. Name another file.")
        if not (_is_unchanged(path) or _predates_seals(path)):
            raise FileExistsError(
                f"{path} has been edited since hiergnn wrote it. Name another file, or delete it."
            )
    folder = next(each for each in path.resolve().parents if each.exists())
    is_read_only = path.exists() and not os.access(path, os.W_OK)
    if is_read_only or not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise PermissionError(f"{path} cannot be written. Name another place.")


def _is_unchanged(path: Path) -> bool:
    found = _SEAL.fullmatch(path.read_bytes())
    return bool(found and hashlib.sha256(found[1]).hexdigest().encode() == found[2])


def _predates_seals(path: Path) -> bool:
    return path.suffix.lower() != ".docx" and b"<!-- sha256:" not in path.read_bytes()


def write_whole(path: Path, content: bytes) -> None:
    """Write a file, or leave it as it was if that fails."""
    check_writable(path)
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size and _predates_seals(path):
        _keep_copy(path.resolve())
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a draft, which takes the file's place once it is whole and on the disk."""
    path = path.resolve()  # A link stays one.
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _keep_copy(path: Path) -> None:
    copy = path.with_name(path.name + _BACKUP)
    while copy.exists():
        copy = copy.with_name(copy.name + _BACKUP)
    shutil.copy2(path, copy)
    warnings.warn(
        f"{path.name} has no record of whether it was edited, so it is kept as {copy.name}.",
        stacklevel=1,
    )
