"""What a brief shows, in any format: its title, its notes and its cited sentences."""

from typing import NamedTuple

from hf_hiergnn.document.spacing import without_control_codes
from hf_hiergnn.results import Citation, SourcedSentence, SummaryResult

DOUBT = "(not supported by its source)"


class Cited(NamedTuple):
    """A text on one line, with its places in the source."""

    text: str
    places: str | None = None
    is_doubtful: bool = False

    def plain(self) -> str:
        return f"{self.text} [{self.places}]" if self.places else self.text


class Brief(NamedTuple):
    """A result as a reader gets it."""

    title: str
    notes: dict[str, Cited]  # the question, its answer and any warning, by their labels
    sections: list[tuple[str | None, list[Cited]]]  # each under its heading


def brief_of(result: SummaryResult) -> Brief:
    """Lay out a result that has citations."""
    if "sources" not in result or any("cites" not in each for each in result["sources"]):
        raise ValueError("This result has no citations. Summarize with cite=True.")
    notes = {}
    if "query" in result:
        notes["Question"] = Cited(one_line(result["query"]))
    if answer := result.get("answer"):
        notes["Answer"] = Cited(one_line(answer["text"]), places(answer["cites"]))
    if "warning" in result:
        notes["Warning"] = Cited(one_line(result["warning"]))
    headings = [each["heading"] for each in result.get("sections", [])] or [None]
    leads = sum("is_lead" in each for each in result.get("sections", []))
    sections = []
    for number, heading in enumerate(headings):
        if not heading and number >= leads and len(headings) > 1 + leads:
            heading = f"Part {number + 1 - leads}"
        own = [_cited(each) for each in result["sources"] if each.get("section", 0) == number]
        sections.append((heading and one_line(heading), own))
    title = f"Summary of {one_line(result['title'])}" if "title" in result else "Summary"
    return Brief(title, notes, sections)


def _cited(sentence: SourcedSentence) -> Cited:
    is_doubtful = sentence.get("supported") is False
    return Cited(one_line(sentence["text"]), places(sentence["cites"]), is_doubtful)


def one_line(text: str) -> str:
    """Return a text with single spaces, and without what a terminal or XML cannot hold."""
    valid = text.encode(errors="replace").decode().replace("\ufffe", "").replace("\uffff", "")
    return " ".join(without_control_codes(valid).split())


def places(citations: list[Citation]) -> str:
    """Write citations such as "report.pdf, p. 3; notes.md"."""
    return one_line("; ".join(map(_place, citations))) or "no source found"


def _place(citation: Citation) -> str:
    if "paragraph" in citation:
        return f"para. {citation['paragraph']}"
    first, last = citation["page"], citation.get("last_page")
    pages = first and (f"pp. {first}-{last}" if last and last > first else f"p. {first}")
    return ", ".join(filter(None, [citation["file"], pages or ""]))
