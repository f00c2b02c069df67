"""One self-contained HTML page for a result of `explain=True`."""

from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from hf_hiergnn.document.parser import Outline, parse
from hf_hiergnn.explain.origins import Origin, Places

_MARK = '<meta name="generator" content="hiergnn explain">'


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(500)


def render_page(
    text: str, origins: list[Origin], result: dict[str, Any], query: str | None = None
) -> str:
    outline, sentences, sources = parse(text), result["sentences"], result["sources"]
    top = max(each["score"] for each in sentences) or 1.0
    places, shown, last, last_place = Places(text, origins), [], None, None
    for entry, sentence in zip(sentences, outline.sentences, strict=False):
        place = places.of(sentence.start)
        shown.append(
            entry
            | {"shade": entry["score"] / top, "page": place.page}
            | {"opens_paragraph": last is None or last.paragraph != sentence.paragraph}
            | {"opens_page": place.page and place != last_place}
        )
        last, last_place = sentence, place
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=places.title,
        query=query,
        warning=result.get("warning"),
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
