"""Writing a result as a cited brief or as a page."""

import os
from pathlib import Path

from hf_hiergnn.render.files import write_whole
from hf_hiergnn.render.markdown import render_markdown
from hf_hiergnn.render.page import render_page
from hf_hiergnn.render.word import render_word
from hf_hiergnn.results import SummaryResult

PAGE_FORMATS = {".html": render_page, ".htm": render_page}
FORMATS = {
    ".md": render_markdown,
    ".markdown": render_markdown,
    ".docx": render_word,
} | PAGE_FORMATS


def write_summary(result: SummaryResult, path: str | os.PathLike[str]) -> None:
    """Write a summary to a file, with the source of each sentence.

    Args:
        result: One result of the pipeline, such as `summarizer(text, cite=True)[0]`.
        path: A `.md` or `.docx` file for the cited brief, which needs `cite=True` or
            `explain=True`, or an `.html` file for the page that shows the text beside it, which
            needs `explain=True`.

    Raises:
        FileExistsError: If the file holds anything but an earlier brief or page, as it was written.
    """
    path = Path(path)
    if not isinstance(result, dict):
        raise TypeError("write_summary takes one result, such as summarizer(text, cite=True)[0].")
    if (render := FORMATS.get(path.suffix.lower())) is None:
        raise ValueError(
            f"Name a .md or .docx file for a brief, or an .html file for a page, not {path}."
        )
    write_whole(path, render(result))
