"""One self-contained HTML page for a result of `explain=True`."""

from bisect import bisect_right
from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from hf_hiergnn.explain.handout import Origin
from hf_hiergnn.sentences.markup import PAGE_BREAK
from hf_hiergnn.sentences.outline import Outline, parse

_MARK = '<meta name="generator" content="hiergnn explain">'


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(500)


def render_page(
    text: str, origins: list[Origin], result: dict[str, Any], query: str | None = None
) -> str:
    outline, sentences, sources = parse(text), result["sentences"], result["sources"]
    top = max(each["score"] for each in sentences) or 1.0
    starts = [each.start for each in origins]
    shown, last = [], None
    for entry, sentence in zip(sentences, outline.sentences, strict=False):
        origin = origins[bisect_right(starts, sentence.start) - 1]
        earlier_pages = text.count(PAGE_BREAK, 0, origin.start) if origins[1:] else 0
        shown.append(
            entry
            | {"shade": entry["score"] / top, "page": sentence.page - earlier_pages}
            | {"opens_paragraph": last is None or last.paragraph != sentence.paragraph}
            | {"opens_page": PAGE_BREAK in text and (last is None or last.page != sentence.page)}
        )
        last = sentence
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=origins[0].name if len(origins) == 1 else f"{len(origins)} documents",
        query=query,
        warning=result.get("warning"),
        paged=PAGE_BREAK in text,
        sentences=shown,
        sources=_with_headings(sources, result),
        sections=_sections(outline, sources),
        tree=_tree(sentences),
    )


def _with_headings(sources: list[dict[str, Any]], result: dict[str, Any]) -> list[dict[str, Any]]:
    """Each section's heading goes on the first sentence that it gave."""
    marked, waiting = [], list(result.get("sections", []))
    for source in sources:
        opens = (
            waiting and result["sentences"][source["sentences"][0]]["start"] >= waiting[0]["start"]
        )
        marked.append(source | {"heading": waiting.pop(0)["heading"] if opens else None})
    return marked


def _sections(outline: Outline, sources: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With the number of the summary's sentences that each one, or one below it, gave."""
    covered = Counter(
        section
        for source in sources
        for index in source["sentences"][:1]
        for section in outline.above(outline.sentences[index].section)
    )
    firsts = {each.section: at for at, each in reversed(list(enumerate(outline.sentences)))}
    return [
        {
            "heading": each.heading,
            "depth": len(outline.above(at)) - 1,
            "first": firsts[at],
            "covered": covered[at],
        }
        for at, each in enumerate(outline.sections)
        if at
    ]


def _tree(sentences: list[dict[str, Any]]) -> list[tuple[int, int, int]]:
    """(sentence, depth, children), each parent first. A flat list, since trees can be deep."""
    children: dict[int | None, list[int]] = defaultdict(list)
    for index, sentence in enumerate(sentences):
        children[sentence.get("parent")].append(index)
    if "parent" not in sentences[0] or len(children[None]) > 1:
        return []
    nodes, waiting = [], [(children[None][0], 0)]
    while waiting:
        index, depth = waiting.pop()
        nodes.append((index, depth, len(children[index])))
        waiting += [(child, depth + 1) for child in reversed(children[index])]
    return nodes
