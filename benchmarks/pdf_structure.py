"""How well PDFs are read: sentences against Poppler's pdftotext, and headings against bookmarks.

python benchmarks/pdf_structure.py FOLDER [--show]

The bookmarks are withheld from our reader. --show lists the sentences that are not whole, the
bookmarks that were missed, and the headings that no bookmark has.
"""

import argparse
import re
import subprocess
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import lxml.html
import pypdfium2
from measuring import print_row

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.record import Document, Role
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.readers.files import normalized
from hf_hiergnn.readers.formats.pdf import read_pdf

LEAST_WORDS = 8


def letters(text: str) -> str:
    """Reduce a text to what two readers should agree on: not spaces, hyphens, accents or marks."""
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", text).lower())


def poppler_sentences(path: Path) -> Iterator[str]:
    """Yield the prose sentences that lie within one of Poppler's blocks."""
    command = ["pdftotext", "-q", "-bbox-layout", str(path.absolute()), "-"]
    layout = subprocess.run(command, capture_output=True, check=True).stdout
    for block in lxml.html.fromstring(layout.decode(errors="replace")).iter("block"):
        for sentence in split_sentences(" ".join(word.text or "" for word in block.iter("word"))):
            words = sentence.split()
            is_prose = 2 * sum(word.isalpha() and word.islower() for word in words) > len(words)
            if len(words) >= LEAST_WORDS and is_prose and re.fullmatch(r"[A-Z].*\.", sentence):
                yield sentence


def score_sentences(path: Path, document: Document) -> tuple[int, list[str], int]:
    """Return the number of sentences, those that are not whole, and the number in order."""
    outside_tables = (
        document.text_of(at)
        for at, each in enumerate(document.sentences)
        if each.role != Role.TABLE
    )
    ours, sentences = letters("".join(outside_tables)), list(poppler_sentences(path))
    broken, ends = [], list[int]()  # `ends` are those of the longest increasing subsequences
    for sentence in sentences:
        places = [found.start() for found in re.finditer(letters(sentence), ours)]
        broken += [] if places else [sentence]
        for place in reversed(places):
            at = bisect_right(ends, place - 1)
            ends[at : at + 1] = [place]
    return len(sentences), broken, len(ends)


def same_heading(one: str, other: str) -> bool:
    """Tell whether two headings are the same, but for a number or a few words at one end."""
    short, long = sorted((letters(one), letters(other)), key=len)
    return bool(short) and short in long and len(long) - len(short) <= max(len(short) / 2, 4)


def score_headings(path: Path, document: Document) -> tuple[int, list[str], int, list[str]]:
    """Return the number of bookmarks, those missed, the number of headings, and those unmarked.

    A bookmark counts only if the text has its words. Some are a file's name, or "Figure 1".
    """
    text = letters(document.text)
    with pypdfium2.PdfDocument(path) as file:
        titles = [
            next(same)
            for _, same in groupby((each.get_title() for each in file.get_toc()), letters)
        ]
    marked = [each for each in titles if len(letters(each)) > 3 and letters(each) in text]
    marked = [each for each in marked if not re.match(r"(?i)(fig(ure|\.)?|table) ?\d", each)]
    found = [each.heading or "" for each in document.sections[1:]] if marked else []
    missed = [each for each in marked if not any(same_heading(each, ours) for ours in found)]
    unmarked = [ours for ours in found if not any(same_heading(each, ours) for each in marked)]
    return len(marked), missed, len(found), unmarked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true")
    options, table = parser.parse_args(), []
    print_row("file", "sentences", "whole", "in order", "bookmarks", "found", "headings", "marked")
    for path in sorted(options.folder.glob("*.pdf")):
        document = parse(normalized(read_pdf(path, "utf-8", use_bookmarks=False), path.name))
        sentences, broken, in_order = score_sentences(path, document)
        bookmarks, missed, headings, unmarked = score_headings(path, document)
        table.append((sentences, sentences - len(broken), in_order, bookmarks))
        table[-1] += (bookmarks - len(missed), headings, headings - len(unmarked))
        print_row(path.name, *table[-1])
        for name, texts in {"broken": broken, "missed": missed, "unmarked": unmarked}.items():
            for text in texts if options.show else ():
                print(f"    {name}: {text}")
    print_row("all", *map(sum, zip(*table, strict=True)))


if __name__ == "__main__":
    main()
