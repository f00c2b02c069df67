"""Writing a result as a cited brief or as a page."""

import os
from collections.abc import Callable
from pathlib import Path

from hf_hiergnn.render.markdown import BRIEF_SUFFIXES, is_brief, render_brief
from hf_hiergnn.render.page import is_page, render_page
from hf_hiergnn.results import SummaryResult


def may_write(path: Path, is_ours: Callable[[Path], bool]) -> bool:
    """Tell whether a file is missing, empty or an earlier output, so that nothing would be lost."""
    return not (path.exists() and path.stat().st_size) or is_ours(path)


def write_summary(result: SummaryResult, path: str | os.PathLike[str]) -> None:
    """Write a summary to a file, with the source of each sentence.

    Args:
        result: One result of the pipeline, such as `summarizer(text, cite=True)[0]`.
        path: A `.md` file for the cited brief, which needs `cite=True` or `explain=True`, or an
            `.html` file for the page that shows the text beside it, which needs `explain=True`.

    Raises:
        FileExistsError: If the file holds something other than an earlier brief or page.
    """
    path = Path(path)
    if not isinstance(result, dict):
        raise TypeError("write_summary takes one result, such as summarizer(text, cite=True)[0].")
    if path.suffix.lower() in BRIEF_SUFFIXES:
        content, is_ours = render_brief(result), is_brief
    elif path.suffix.lower() in (".html", ".htm"):
        content, is_ours = render_page(result), is_page
    else:
        raise ValueError(f"Name a .md file for a brief or an .html file for a page, not {path}.")
    if not may_write(path, is_ours):
        raise FileExistsError(f"{path} exists and hiergnn did not write it. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8", errors="replace")
