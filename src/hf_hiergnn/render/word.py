"""A brief as a Word file, by python-docx."""

import io
import zipfile
from datetime import UTC, datetime
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.render.files import UNSEALED, WRITTEN_BY, sealed
from hf_hiergnn.render.layout import DOUBT, Cited, brief_of
from hf_hiergnn.results import SummaryResult

_LONGEST_PROPERTY = 255


def render_word(result: SummaryResult) -> bytes:
    """Return a .docx file for a result that has citations."""
    brief, docx = brief_of(result), import_extra("docx")
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.comments = brief.title[:_LONGEST_PROPERTY], WRITTEN_BY
    properties.author, properties.created = "", datetime.now(UTC)
    properties.modified = properties.created
    citation = document.styles.add_style("Citation", docx.enum.style.WD_STYLE_TYPE.CHARACTER)
    citation.font.size, citation.font.color.rgb = (
        docx.shared.Pt(9),
        docx.shared.RGBColor(82, 96, 115),
    )

    document.add_heading(brief.title, 0)
    for label, note in brief.notes.items():
        paragraph = document.add_paragraph()
        paragraph.add_run(f"{label}: ", "Strong")
        _add(paragraph, note)
    for heading, sentences in brief.sections:
        if heading:
            document.add_heading(heading, 1)
        for sentence in sentences:
            _add(document.add_paragraph(), sentence)
    document.save(file := io.BytesIO())
    with zipfile.ZipFile(file, "a") as archive:
        archive.comment = UNSEALED
    return sealed(file.getvalue())


def _add(paragraph: Any, sentence: Cited) -> None:
    paragraph.add_run(sentence.text)
    if sentence.places:
        paragraph.add_run(f" [{sentence.places}]", "Citation")
    if sentence.is_doubtful:
        paragraph.add_run(f" {DOUBT}", "Strong")
