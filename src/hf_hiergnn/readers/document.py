"""A document as read from a file, and how files are to be read."""

from dataclasses import dataclass, field
from typing import Any

from hf_hiergnn.sentences.lines import blocks
from hf_hiergnn.sentences.rules import ends_a_sentence
from hf_hiergnn.summarize.texts import MAX_CHARACTERS


@dataclass(frozen=True)
class Document:
    id: str
    text: str = ""
    summary: str = ""
    kept: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    sentences: list[str] = field(default_factory=list)  # with `sentence_labels`, the user's own
    sentence_labels: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    encoding: str = "utf-8"
    sheet: str | None = None
    text_column: str | None = None
    id_column: str | None = None
    keep_columns: tuple[str, ...] = ()
    needs_summary: bool = False
    summary_column: str | None = None
    label_column: str | None = None


def tidy(text: str) -> str:
    """Undo hard wrapping and odd spaces. Paragraphs, headings and list items stay apart."""
    if len(text) > 2 * MAX_CHARACTERS:  # It will be refused, and that should be quick.
        return text
    parts: list[str] = []
    last_end = 0
    for start, end in blocks(text):
        if parts:
            only_a_new_line = text.count("\n", last_end, start) == 1 and ends_a_sentence(parts[-1])
            parts.append(" " if only_a_new_line else "\n\n")
        parts.append(" ".join(text[start:end].split()))
        last_end = end
    return "".join(parts)


def tidy_summary(summary: str) -> str:
    """A reference's lines are its sentences for ROUGE-Lsum, so they stay."""
    return "\n".join(" ".join(line.split()) for line in summary.splitlines() if line.strip())
