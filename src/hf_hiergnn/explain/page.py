"""One self-contained HTML page for a result of `explain=True`."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

_MARK = '<meta name="generator" content="hiergnn explain">'


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(500)


def render_page(title: str, text: str, result: dict[str, Any]) -> str:
    sentences = result["sentences"]
    sources = result.get("sources")
    if sources is None:
        sources = [
            {"text": each["text"], "sentences": [at]}
            for at, each in enumerate(sentences)
            if each["selected"]
        ]
    top = max(each["score"] for each in sentences) or 1.0
    ends = [0, *(each["end"] for each in sentences)]
    shown = [
        each | {"shade": each["score"] / top, "opens_paragraph": "\n" in text[end : each["start"]]}
        for each, end in zip(sentences, ends, strict=False)
    ]
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template).render(
        title=title, sentences=shown, sources=sources, tree=_outline(sentences)
    )


def _outline(sentences: list[dict[str, Any]]) -> list[tuple[int, int]]:
    """(sentence, depth), each parent before its children. A flat list, since trees can be deep."""
    children: dict[int | None, list[int]] = {}
    for index, sentence in enumerate(sentences):
        children.setdefault(sentence.get("parent"), []).append(index)
    if "parent" not in sentences[0] or len(children[None]) > 1:
        return []
    outline, waiting = [], [(children[None][0], 0)]
    while waiting:
        index, depth = waiting.pop()
        outline.append((index, depth))
        waiting += [(child, depth + 1) for child in reversed(children.get(index, []))]
    return outline
