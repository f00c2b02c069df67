"""A summary in Markdown, with its source after each sentence."""

import re
from pathlib import Path

from hf_hiergnn.results import Citation, SourcedSentence, SummaryResult

BRIEF_SUFFIXES = (".md", ".markdown")
MARK = "<!-- Written by hiergnn summarize -->"
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)"
    r"|^[#=+-]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )"
)


def is_brief(path: Path) -> bool:
    """Tell whether we wrote a file. If so, it may be overwritten, and is not read as an input."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2 * len(MARK), 0))
        return MARK.encode() in file.read()


def _literal(text: str) -> str:
    """Escape a text, so that Markdown shows it as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def render_brief(result: SummaryResult) -> str:
    """Return the Markdown for a result that has citations."""
    if "sources" not in result or any("cites" not in each for each in result["sources"]):
        raise ValueError("This result has no citations. Summarize with cite=True.")
    blocks = [f"# Summary of {_literal(result['title'])}" if "title" in result else "# Summary"]
    if "query" in result:
        blocks.append(f"**Question:** {_literal(result['query'])}")
    if answer := result.get("answer"):
        blocks.append(
            f"**Answer:** {_literal(answer['text'])} [{_literal(places(answer['cites']))}]"
        )
    if "warning" in result:
        blocks.append(f"**Warning:** {_literal(result['warning'])}")
    sections = result.get("sections", [])
    headings = [each["heading"] for each in sections] or [None]
    leads = sum("is_lead" in each for each in sections)
    for number, heading in enumerate(headings):
        if heading or (number >= leads and len(headings) > 1 + leads):
            blocks.append(f"## {_literal(heading or f'Part {number + 1 - leads}')}")
        own = (each for each in result["sources"] if each.get("section", 0) == number)
        blocks.append("\n".join(map(_cited, own)))
    return "\n\n".join([*filter(None, blocks), MARK]) + "\n"


def _cited(sentence: SourcedSentence) -> str:
    doubt = " **(not supported by its source)**" * (sentence.get("supported") is False)
    return f"{_literal(sentence['text'])} [{_literal(places(sentence['cites']))}]{doubt}"


def places(citations: list[Citation]) -> str:
    """Write citations as plain text, such as "report.pdf, p. 3; notes.md"."""
    return "; ".join(map(_place, citations)) or "no source found"


def _place(citation: Citation) -> str:
    if "paragraph" in citation:
        return f"para. {citation['paragraph']}"
    pages = citation["page"] and page_range(citation["page"], citation.get("last_page"))
    return ", ".join(filter(None, [citation["file"], pages or ""]))


def page_range(first: int, last: int | None) -> str:
    """Write pages as a citation gives them: "p. 3" or "pp. 1-2"."""
    return f"pp. {first}-{last}" if last and last > first else f"p. {first}"
