"""Parsing HTML into what a browser shows of it, for web pages, Markdown and e-mail."""

import re
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats.glyphs import raised

BREAKING_TAG = re.compile(r"</?(br|p|div|li|tr|td|th|h\d|blockquote)\b", re.IGNORECASE)
STRUCK_TAGS = ("s", "del", "strike")
_STRUCK = re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.IGNORECASE)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_RAISED = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_RULE_FOR_A_CLASS = re.compile(r"(?<=[{}])\s*\.([\w-]+)\s*\{([^{}]*)(?=\})")
_MOST_LEVELS = 2048  # libxml2's


def parse_shown(markup: str) -> Any:
    """Parse a page, without what is hidden or struck out, and with its fields' values as text."""
    html = import_extra("lxml.html")
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    # With nothing after a stray tag, libxml2 finds no document at all.
    page = html.document_fromstring(f"{markup}<br>".encode(errors="replace"), parser)
    if any(each.level_name == "FATAL" and "depth" in each.message for each in parser.error_log):
        raise ValueError(f"The HTML is nested past the limit of {_MOST_LEVELS:,} levels.")
    sheets = "}" + "".join(page.xpath("//style/text()"))
    by_class = dict(_RULE_FOR_A_CLASS.findall(sheets))
    for element in page.xpath("//body//*"):
        # A class that hides is often undone by a script or on a wider screen, so it is ignored.
        own = element.get("style", "")
        style = ";".join(
            [own, *(by_class.get(each, "") for each in element.get("class", "").split())]
        )
        is_hidden = element.get("hidden") not in (None, "until-found") or _HIDDEN.search(own)
        if is_hidden or element.tag in (*STRUCK_TAGS, "template") or _STRUCK.search(style):
            element.drop_tree()
        elif element.tag == "select":
            chosen = element.xpath(".//option[@selected]") or element.xpath(".//option")[:1]
            _replace(element, ", ".join(each.text_content() for each in chosen))
        elif element.tag == "input" and element.type in ("text", "number", "date"):
            _replace(element, element.get("value", ""))
        elif element.tag == "sup" or _RAISED.search(style):
            before = "".join(element.xpath("preceding::text()[1]"))
            if (text := raised(element.text_content(), before)) != element.text_content():
                _replace(element, text)
    # Old pages never close these, which nests each paragraph in the one before.
    import_extra("lxml.etree").strip_tags(page, "font", "b", "i", "u", "small", "big")
    return page


def _replace(element: Any, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text


def paragraphs_of(page: Any) -> list[str]:
    """Return all the text of a parsed page, a paragraph at a time."""
    for element in list(page.iter("script", "style", "title")):
        element.drop_tree()
    for element in page.iter():
        if isinstance(element.tag, str) and BREAKING_TAG.match(f"<{element.tag}"):
            element.text, element.tail = (
                f"\n\n{each or ''}" for each in (element.text, element.tail)
            )
    return [each for each in page.text_content().split("\n\n") if each.strip()]
