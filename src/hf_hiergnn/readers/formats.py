"""Files with one document each."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.opening import check_office_file, check_size, read_text
from hf_hiergnn.readers.pdf import read_pdf


def _read_markdown(path: Path, encoding: str) -> str:
    """Prose alone: no front matter, markup, link targets, images or code blocks."""
    text = read_text(path, encoding)
    if text.startswith("---\n") and "\n---\n" in text:
        text = text.partition("\n---\n")[2]
    parser = import_extra("markdown_it").MarkdownIt("commonmark").enable(["table", "strikethrough"])
    spoken = {"softbreak": " ", "hardbreak": "\n", "image": "", "html_inline": ""}
    return "\n\n".join(
        "".join(spoken.get(part.type, part.content) for part in token.children)
        for token in parser.parse(text)
        if token.type == "inline"
    )


def _read_html(path: Path, encoding: str) -> str:
    text = import_extra("trafilatura").extract(
        read_text(path, encoding),
        include_comments=False,
        include_tables=False,
        prune_xpath="//nav|//footer",
    )
    if not text:
        raise ValueError("The page holds no article text.")
    return text.replace("\n", "\n\n")


def _word_paragraphs(container: Any) -> Iterator[str]:
    for part in container.iter_inner_content():
        if hasattr(part, "rows"):
            for row in part.rows:
                # A merged cell comes back once for each column that it spans.
                yield from dict.fromkeys(
                    text for cell in row.cells for text in _word_paragraphs(cell)
                )
        else:
            yield part.text


def _read_word(path: Path, encoding: str) -> str:
    docx = import_extra("docx")
    check_office_file(path)
    return "\n\n".join(_word_paragraphs(docx.Document(str(path))))


def _read_pdf(path: Path, encoding: str) -> str:
    check_size(path)
    return read_pdf(path)


PARSERS: dict[str, Callable[[Path, str], str]] = {
    ".md": _read_markdown,
    ".markdown": _read_markdown,
    ".htm": _read_html,
    ".html": _read_html,
    ".docx": _read_word,
    ".pdf": _read_pdf,
}
SAVE_AS = {".doc": ".docx", ".odt": ".docx", ".rtf": ".docx", ".xls": ".xlsx", ".ods": ".xlsx"}
