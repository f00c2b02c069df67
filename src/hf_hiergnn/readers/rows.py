"""One input of a run, from a file or a table's row, and the options for reading it."""

from dataclasses import dataclass, field
from pathlib import Path

from hf_hiergnn.document.blocks import Block, find_blocks
from hf_hiergnn.document.limits import MAX_CHARACTERS
from hf_hiergnn.document.record import PAGE_BREAK
from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.document.spacing import single_spaced


@dataclass(frozen=True)
class Row:
    """A text with its id and other columns, or the error that kept it from being read."""

    id: str
    text: str = ""
    summary: str = ""
    kept: dict[str, object] = field(default_factory=dict)  # the user's columns
    error: str | None = None
    origin: Path | None = None  # the file that it came from
    in_table: bool = False
    sentences: list[str] = field(default_factory=list)  # with `sentence_labels`, the user's own
    sentence_labels: list[int] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)  # of the sentences of an annotated tree
    parents: list[int] = field(default_factory=list)  # -1 for the root
    facts: list[list[str]] = field(default_factory=list)  # the wordings of each key fact


@dataclass(frozen=True)
class Reading:
    """The options for reading files and tables."""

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
    facts: bool = field(default=False, repr=False)


def flowed(text: str) -> str:
    """Run a text's lines together into paragraphs, with one space between words."""
    if len(text) > 2 * MAX_CHARACTERS:  # It will be refused, and that should be quick.
        return text
    parts: list[str] = []
    last = Block(0, 0)
    for block in find_blocks(text, formal=False):
        gap = text[last.end : block.start]
        if parts:
            parts.append(_separator(last, block, parts[-1]) if gap.count("\n") == 1 else "\n\n")
        parts += [PAGE_BREAK * gap.count(PAGE_BREAK), single_spaced(text[block.start : block.end])]
        last = block
    return "".join(parts)


def _separator(last: Block, block: Block, last_text: str) -> str:
    """Return what goes between two blocks on neighbouring lines."""
    if block.opens_turn or last.speaker != block.speaker or last.role is block.role is not None:
        return "\n"
    return " " if block.role is last.role is None and ends_a_sentence(last_text) else "\n\n"


def normalize_summary(summary: str) -> str:
    """Put one space between a reference's words. Its lines stay: ROUGE-Lsum reads them."""
    return "\n".join(" ".join(line.split()) for line in summary.splitlines() if line.strip())
