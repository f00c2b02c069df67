"""A web page's article, by trafilatura."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.markup import decode_page, parse_shown

_AROUND_THE_ARTICLE = "//nav|//footer|//figcaption"
_HOLDS_THE_ARTICLE = re.compile(
    r"(?!.*(comment|related|teaser|promo)).*(body|content|text|entry)", re.I
)
_PROSE_WORDS = 12


def read_html(path: Path, encoding: str) -> parts.Content:
    """Read the main content of a web page."""
    trafilatura = import_extra("trafilatura")
    markup = decode_page(path.read_bytes(), encoding)
    if "<" not in markup:
        raise ValueError("The file is empty, or is not HTML.")
    page = parse_shown(markup)
    lengths = (
        len(each.text_content().split())
        for each in page.xpath("//p[not(ancestor::nav or ancestor::footer or ancestor::aside)]")
    )
    words = sum(length for length in lengths if length >= _PROSE_WORDS)
    titles = page.xpath("//article//h1|//main//h1")
    title = parts.heading(titles[0].text_content() if titles else "", 1)
    _unite_split_article(page)
    _wrap_loose_text(page)
    article = trafilatura.bare_extraction(
        page, favor_recall=True, include_comments=False, prune_xpath=_AROUND_THE_ARTICLE
    )
    found = [each for each in _blocks(article.body) if each.markdown] if article else []
    if not found:
        raise ValueError("The page holds no article text.")
    if not any(each.markdown in (title.markdown, title.markdown[2:]) for each in found):
        found.insert(0, title)
    return parts.checked(parts.joined(found), words)


def _unite_split_article(page: Any) -> None:
    """Join the containers of a split article, since trafilatura reads only the first."""
    twins = defaultdict(list)
    for each in page.xpath("//*[self::div or self::section][@class][p]"):
        if _HOLDS_THE_ARTICLE.match(each.get("class")):
            twins[each.get("class")].append(each)
    for name, containers in twins.items():
        if len(containers) > 1:
            above_last = set(containers[-1].iterancestors())
            common = next(each for each in containers[0].iterancestors() if each in above_last)
            for each in containers:
                each.attrib.clear()
            common.set("class", name)


def _wrap_loose_text(page: Any) -> None:
    """Make a paragraph of the words before an article's first break, which trafilatura drops."""
    for container in page.xpath("//article|//main|//section"):
        if (container.text or "").strip() and len(container) and container[0].tag in ("br", "p"):
            container.insert(0, container.makeelement("p"))
            container[0].text, container.text = container.text, None


def _text(element: Any, skipped: tuple[str, ...] = ()) -> str:
    pieces = [element.text or ""]
    for child in element:
        apart = " " * (child.tag in ("lb", "p", "item", "cell", "head"))
        pieces += [apart, "" if child.tag in skipped else _text(child), apart, child.tail or ""]
    return "".join(pieces)


def _blocks(container: Any) -> Iterator[parts.Part]:
    """Yield the parts of an element in trafilatura's output."""
    yield parts.paragraph(container.text or "")
    for element in container:
        if element.tag == "head":
            yield parts.heading(_text(element), int(element.get("rend", "h2")[1:].strip() or 2))
        elif element.tag == "item":
            yield parts.item(_text(element, skipped=("list",)))
            yield from (each for inner in element.findall("list") for each in _blocks(inner))
        elif element.tag == "table":
            yield parts.table(map(_text, row) for row in element.findall("row"))
        elif element.tag == "code":
            yield parts.code(_text(element))
        elif element.tag in ("list", "div", "quote"):
            yield from _blocks(element)
        else:
            yield parts.paragraph(_text(element))
        yield parts.paragraph(element.tail or "")
