"""One self-contained HTML page for a result of `explain=True`."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from hf_hiergnn.render.markdown import page_range, places
from hf_hiergnn.results import ScoredSentence, SourcedSentence, SummaryResult

_MARK = '<meta name="generator" content="hiergnn explain">'


@dataclass
class _Heading:
    """An entry of the page's outline."""

    heading: str
    depth: int
    first: int  # its sentence
    covered: int = 0  # the summary's sentences that came from its section, or from one below it


def is_page(path: Path) -> bool:
    """Tell whether we wrote a file, so that it may be overwritten."""
    with path.open("rb") as file:
        return _MARK.encode() in file.read(500)


def render_page(result: SummaryResult) -> str:
    """Return the HTML for a result of `explain=True`."""
    if "sentences" not in result:
        raise ValueError("This result lacks the text's sentences. Summarize with explain=True.")
    sentences, sources = result["sentences"], result["sources"]
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=result.get("title", "Summary"),
        query=result.get("query"),
        answer=result.get("answer"),
        places=places,
        warning=result.get("warning"),
        sentences=sentences,
        top_score=max((each["score"] for each in sentences), default=0.0) or 1.0,
        sources=sources,
        parts=result.get("sections"),
        sections=_outline(sentences, sources),
        tree=_tree(sentences),
        page_range=page_range,
    )


def _outline(sentences: list[ScoredSentence], sources: list[SourcedSentence]) -> list[_Heading]:
    """List the text's headings, each with a count of the summary's sentences from under it."""
    strongest = [index for source in sources for index in source["sentences"][:1]]
    headings, above, paragraph = [], list[_Heading](), None
    for index, sentence in enumerate(sentences):
        if sentence["role"] == "heading" and sentence["paragraph"] != paragraph:
            depth = sentence["depth"] - 1
            headings.append(_Heading(sentence["section"] or "", depth, index))
            above[depth:] = headings[-1:]
        paragraph = sentence["paragraph"]
        for heading in above:
            heading.covered += strongest.count(index)
    return headings


def _tree(sentences: list[ScoredSentence]) -> list[tuple[int, int, int]]:
    """List (sentence, depth, number of children), parents first. Trees are too deep to nest."""
    children: dict[int | None, list[int]] = defaultdict(list)
    for index, sentence in enumerate(sentences):
        children[sentence.get("parent")].append(index)
    if len(children[None]) != 1 or "parent" not in sentences[0]:
        return []
    nodes, waiting = [], [(children[None][0], 0)]
    while waiting:
        index, depth = waiting.pop()
        nodes.append((index, depth, len(children[index])))
        waiting += [(child, depth + 1) for child in reversed(children[index])]
    return nodes
