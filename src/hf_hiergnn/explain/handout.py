"""A summary in Markdown, with its source after each sentence."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_hiergnn.document.parser import parse
from hf_hiergnn.explain.matching import Matcher
from hf_hiergnn.explain.origins import Origin, Places

MARK = "<!-- Written by hiergnn summarize -->"
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)"
    r"|^[#=+-]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )"
)


def is_handout(path: Path) -> bool:
    """An earlier brief may be written over, and is no input of a later one."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2 * len(MARK), 0))
        return MARK.encode() in file.read()


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


class Citations:
    def __init__(self, text: str, origins: Sequence[Origin]) -> None:
        self._matcher, self._places = Matcher(parse(text)), Places(text, origins)

    def of(self, sentence: str, start: int = 0, end: int | None = None) -> list[dict[str, Any]]:
        """Each `file` that it draws on, with the `page` where the file has pages."""
        outline = self._matcher.outline
        last = len(outline.text) if end is None else end
        among = {at for at, each in enumerate(outline.sentences) if start <= each.start < last}
        starts = (outline.sentences[at].start for at in self._matcher.evidence(sentence, among))
        return [place._asdict() for place in dict.fromkeys(map(self._places.of, starts))]


def cited_sentences(
    text: str, origins: Sequence[Origin], result: dict[str, Any]
) -> list[list[dict[str, Any]]]:
    """Section by section, each sentence's `text` and what it `cites`."""
    citations, sections = Citations(text, origins), []
    checks = {each["text"]: each for each in result.get("sources", [])}
    for section in result.get("sections") or [result]:
        written = parse(section["summary_text"])
        sentences = map(written.__getitem__, range(len(written.sentences)))
        span = section.get("start", 0), section.get("end")
        sections.append(
            [
                checks.get(each, {"text": each}) | {"cites": citations.of(each, *span)}
                for each in sentences
            ]
        )
    return sections


def render_handout(
    text: str, origins: Sequence[Origin], result: dict[str, Any], query: str | None = None
) -> str:
    blocks = [f"# Summary of {_literal(Places(text, origins).title)}"]
    blocks += [
        f"**{name}:** {_literal(said)}"
        for name, said in (("Question", query), ("Warning", result.get("warning")))
        if said
    ]
    sections = result.get("sections") or [{}]
    for number, (section, sentences) in enumerate(
        zip(sections, cited_sentences(text, origins, result), strict=True), 1
    ):
        if section.get("heading") or sections[1:]:
            blocks.append(f"## {_literal(section['heading'] or 'Part ' + str(number))}")
        blocks.append("\n".join(map(_cited, sentences)))
    return "\n\n".join([*filter(None, blocks), MARK]) + "\n"


def _cited(sentence: dict[str, Any]) -> str:
    places = [
        _literal(each["file"]) + (f", p. {each['page']}" if each["page"] else "")
        for each in sentence["cites"]
    ]
    doubt = " **(not supported by its source)**" * (sentence.get("supported") is False)
    return f"{_literal(sentence['text'])} [{'; '.join(places) or 'no source found'}]{doubt}"
