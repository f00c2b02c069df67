"""A document as read from a file, and how files are to be read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hf_hiergnn.document.markup import PAGE_BREAK, Block, marked_blocks
from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.summarize.texts import MAX_CHARACTERS


@dataclass(frozen=True)
class Document:
    id: str
    text: str = ""
    summary: str = ""
    kept: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    warning: str | None = None
    origin: Path | None = None  # the file that it came from
    is_row: bool = False
    sentences: list[str] = field(default_factory=list)  # with `sentence_labels`, the user's own
    sentence_labels: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # of the sentences of an annotated tree
    parents: list[int] = field(default_factory=list)  # -1 for the root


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
    # Training runs store a hash of this class's repr, so later fields stay out of it.
    trees: bool = field(default=False, repr=False)


def tidy(text: str) -> str:
    """Undo hard wrapping and odd spaces. Blocks stay apart, and pages stay."""
    if len(text) > 2 * MAX_CHARACTERS:  # It will be refused, and that should be quick.
        return text
    parts: list[str] = []
    last = Block(0, 0, "")
    for block in marked_blocks(text):
        gap, piece = text[last.end : block.start], text[block.start : block.end]
        if parts:
            parts.append(_separator(last, block, parts[-1]) if gap.count("\n") == 1 else "\n\n")
        parts.append(PAGE_BREAK * gap.count(PAGE_BREAK))
        parts.append(PAGE_BREAK.join(" ".join(page.split()) for page in piece.split(PAGE_BREAK)))
        last = block
    return "".join(parts)


def _separator(last: Block, block: Block, last_text: str) -> str:
    """For blocks on neighbouring lines."""
    if block.kind == "turn" or last.speaker != block.speaker or last.kind == block.kind != "prose":
        return "\n"
    same_paragraph = block.kind == "prose" and last.kind in ("prose", "turn")
    return " " if same_paragraph and ends_a_sentence(last_text) else "\n\n"


def tidy_summary(summary: str) -> str:
    """A reference's lines are its sentences for ROUGE-Lsum, so they stay."""
    return "\n".join(" ".join(line.split()) for line in summary.splitlines() if line.strip())
