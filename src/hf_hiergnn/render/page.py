"""One self-contained HTML page for a result of `explain=True`."""

from dataclasses import dataclass, field
from importlib.resources import files

import jinja2

from hf_hiergnn.render.files import sealed_text
from hf_hiergnn.render.layout import DOUBT, Brief, brief_of, one_line, places
from hf_hiergnn.results import Citation, ScoredSentence, SourcedSentence, SummaryResult


@dataclass
class _Heading:
    """An entry of the page's outline."""

    heading: str
    depth: int
    first: int  # its sentence
    # The summary's sentences that draw on its section, or on one below it.
    covered: set[int] = field(default_factory=set)


def render_page(result: SummaryResult) -> bytes:
    """Return the HTML for a result of `explain=True`."""
    if "sentences" not in result:
        raise ValueError("This result lacks the text's sentences. Summarize with explain=True.")
    sentences, sources, brief = result["sentences"], result["sources"], brief_of(result)
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"one_line": one_line, "place": _place}
    page = environment.from_string(template).render(
        brief=brief,
        plain_text=_plain_text(brief),
        sentences=sentences,
        top_score=max((each["score"] for each in sentences), default=0.0) or 1.0,
        sources=sources,
        is_checked=any("supported" in each for each in sources),
        outline=_outline(sentences, sources),
    )
    return sealed_text(page)


def _place(sentence: ScoredSentence) -> str:
    """Cite a sentence of the text as a brief does."""
    last = sentence["last_page"]
    citation = Citation(file=sentence["file"], page=last and sentence["page"])
    if last:
        citation["last_page"] = last
    elif sentence["file"] is None:
        citation["paragraph"] = sentence["paragraph"]
    return places([citation])


def _plain_text(brief: Brief) -> str:
    """Return what the Copy button copies."""
    blocks = [brief.title, *(f"{label}: {note.plain()}" for label, note in brief.notes.items())]
    for heading, sentences in brief.sections:
        lines = [each.plain() + f" {DOUBT}" * each.is_doubtful for each in sentences]
        blocks.append("\n".join(filter(None, [heading, *lines])))
    return "\n\n".join(blocks)


def _outline(sentences: list[ScoredSentence], sources: list[SourcedSentence]) -> list[_Heading]:
    """List the text's headings, each with the summary's sentences that draw on what is under it."""
    drawing: dict[int, set[int]] = {}
    for number, source in enumerate(sources):
        for index in source["sentences"]:
            drawing.setdefault(index, set()).add(number)
    headings, above, paragraph = [], list[_Heading](), None
    for index, sentence in enumerate(sentences):
        if sentence["role"] == "heading" and sentence["paragraph"] != paragraph:
            depth = sentence["depth"] - 1
            headings.append(_Heading(sentence["section"] or "", depth, index))
            above[depth:] = headings[-1:]
        paragraph = sentence["paragraph"]
        for heading in above:
            heading.covered |= drawing.get(index, set())
    return headings
