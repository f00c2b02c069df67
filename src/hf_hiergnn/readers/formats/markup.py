"""Parsing HTML into what a browser shows of it, for web pages, books, Markdown and e-mail."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from w3lib.encoding import html_to_unicode

from hf_hiergnn.document.spacing import without_control_codes
from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats.glyphs import in_symbol_font, lowered, raised
from hf_hiergnn.readers.formats.styles import Style, styles_of
from hf_hiergnn.readers.opening import read_text

_HEAD_TAGS = "title base link meta style script noscript template xml object"
_UNSEEN_TAGS = ("s", "del", "strike", "template", "rt", "rp")
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_LENGTH = re.compile(r"0?\.[2-9]\d*r?em|[2-9][\d.]*(px|pt)|[2-9]\d%")  # enough for a shift
_WHITE = re.compile(r"white|#f{3}|#f{6}|rgb\(255, ?255, ?255\)")
_MOST_LEVELS = 2048  # libxml2's


def decode_page(data: bytes, encoding: str = "utf-8") -> str:
    """Decode a page as a browser does. Another `encoding` serves one that declares a wrong one."""
    if encoding != "utf-8":
        return read_text(io.BytesIO(data), encoding)
    return html_to_unicode(None, data)[1]


def parse_shown(markup: str, style_sheet: Callable[[str], str] | None = None) -> Any:
    """Parse a page, without what is hidden or struck out, and with its fields' values as text.

    Args:
        markup: The page, or a part of one.
        style_sheet: Gives the text of a style sheet that the page links to.
    """
    html = import_extra("lxml.html")
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    markup = re.sub(r"[\v\f\x1c-\x1f\ufffe\uffff]", " ", without_control_codes(markup))
    # With nothing after a stray tag, libxml2 finds no document at all.
    page = html.document_fromstring(f"{markup}<br>".encode(errors="replace"), parser)
    if any(each.level_name == "FATAL" and "depth" in each.message for each in parser.error_log):
        raise ValueError(f"The HTML is nested past the limit of {_MOST_LEVELS:,} levels.")
    # libxml2 leaves tags that it does not know, such as <article>, in a head that was not closed.
    if strays := [each for each in page.xpath("head/*") if each.tag not in _HEAD_TAGS.split()]:
        page.insert(1, body := page.makeelement("body"))
        body.extend([*strays, *page[2:]])
        for inner in body.iterfind("body"):
            inner.tag = "div"
    styles = styles_of(page, style_sheet)
    has_all_sheets = style_sheet is not None or not page.xpath("//link[@rel='stylesheet']")
    for element in list(_unseen(page, styles, has_all_sheets)):
        element.drop_tree()
    for element in page.xpath("//body//*"):
        style, text = styles.get(element, {}), None
        if element.tag == "select":
            chosen = element.xpath(".//option[@selected]") or element.xpath(".//option")[:1]
            text = ", ".join(each.text_content() for each in chosen)
        elif element.tag == "input" and element.type in ("text", "number", "date"):
            text = element.get("value", "")
        elif write := _shift(element.tag, style):
            text = write(element.text_content(), "".join(element.xpath("preceding::text()[1]")))
        elif element.text and (font := style.get("font-family") or element.get("face")):
            element.text = in_symbol_font(element.text, font.strip("'\""))
        if text is not None and text != element.text_content():
            element.clear(keep_tail=True)
            element.tag, element.text = "span", text
    # Old pages never close these, which nests each paragraph in the one before.
    import_extra("lxml.etree").strip_tags(page, "font", "b", "i", "u", "small", "big")
    return page


def _shift(tag: str, style: Style) -> Callable[[str, str], str] | None:
    """Return the function that writes an element's text, if it stands above or below its line."""
    if tag not in ("span", "a", "font"):
        return {"sup": raised, "sub": lowered}.get(tag)
    offset = style.get("top", "") if style.get("position") == "relative" else ""
    alignment = style.get("vertical-align", "")
    if alignment in ("super", "top", "text-top") or _LENGTH.match(alignment):
        return raised
    if offset.startswith("-") and _LENGTH.match(offset, 1):
        return raised
    return lowered if alignment == "sub" or _LENGTH.match(offset) else None


def _unseen(page: Any, styles: dict[Any, Style], has_all_sheets: bool) -> Iterator[Any]:
    """Yield the elements that are hidden, struck out, or white on white."""

    def is_shaded(element: Any) -> bool:
        style = styles.get(element, {})
        paints = [value for name, value in style.items() if name.startswith("background")]
        paints += filter(None, map(element.get, ("bgcolor", "background")))
        return "position" in style or not all(_WHITE.fullmatch(each.lower()) for each in paints)

    # Where a page hides most of itself, its script is about to show it.
    most = len("".join(page.xpath("//body//text()[not(parent::script)]"))) / 2
    has_script = bool(page.xpath("//script"))
    for element in page.xpath("//body//*"):
        style = styles.get(element, {})
        is_leaf = not len(element)  # The rest may undo their parent's size and colour.
        colour = style.get("color") or element.get("color", "").lower()
        is_white = is_leaf and has_all_sheets and _WHITE.fullmatch(colour)
        if element.tag in _UNSEEN_TAGS or "line-through" in style.get("text-decoration", ""):
            yield element
        elif (
            element.get("hidden") not in (None, "until-found")
            or style.get("display") == "none"
            or style.get("visibility") == "hidden"
            or (is_leaf and _ZERO.fullmatch(style.get("font-size", "")))
            or (not has_script and _ZERO.fullmatch(style.get("opacity", "")))
        ):
            if not has_script or len(element.text_content()) < most:
                yield element
        elif is_white and not any(map(is_shaded, (element, *element.iterancestors()))):
            yield element
