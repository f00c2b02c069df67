"""OpenDocument text and slides, rewritten to the text that they show."""

import re
from typing import Any

from hf_hiergnn.readers.formats import archives, parts
from hf_hiergnn.readers.formats.archives import attributes, local_name
from hf_hiergnn.readers.formats.glyphs import in_symbol_font, shifted
from hf_hiergnn.readers.formats.structure import read_structure

Look = dict[str, str]  # formatting, by the local names of its attributes

_FAMILIES = {
    "span": "text",
    "a": "text",
    "p": "paragraph",
    "h": "paragraph",
    "page": "drawing-page",
}
_HIDES = {"display": "none", "is-hidden": "true", "visibility": "hidden"}
_NOT_ON_THE_PAGE = ("annotation", "title", "desc", "ruby-text")
_SHAPES = ("custom-shape", "rect", "ellipse", "caption")
_LONGEST_CHAIN_OF_STYLES = 20


def read_opendocument(data: bytes, kind: str) -> parts.Content:
    """Read an .odt or .odp file."""
    files = archives.unzipped(data)
    if b"encryption-data " in files.get("META-INF/manifest.xml", b""):
        return parts.Content(read_structure(data, kind))  # which says that it is locked
    root, sheet = (archives.parse_xml(files.get(name)) for name in ("content.xml", "styles.xml"))
    styles = {
        (attributes(style).get("family"), attributes(style).get("name")): style
        for style in (*sheet.iter("{*}style"), *root.iter("{*}style"))
    }
    pages = map(attributes, sheet.iter("{*}page-layout-properties"))
    has_backdrop = (
        kind == "odp" or root.find(".//{*}frame") is not None or any(map(_is_shaded, pages))
    )
    for body in root.iterfind("{*}body"):
        _show(body, styles, has_backdrop)
    unread = []
    for embedded in root.iter("{*}object", "{*}object-ole"):
        name = archives.linked("", attributes(embedded).get("href", ""))
        if name != "." and b"MathML" not in files.get(f"{name}/content.xml", b"")[:300]:
            unread.append(f"the embedded {name}")
    files["content.xml"] = archives.xml_bytes(root)
    return parts.Content(read_structure(archives.zipped(files), kind)).without(unread)


def _show(body: Any, styles: dict[Any, Any], has_backdrop: bool) -> None:
    """Remove what is not shown, and give the rest the text that it shows."""
    looks: dict[Any, Look] = {body: {}}
    for element in list(body.iterdescendants("*")):
        parent, name = element.getparent(), local_name(element.tag)
        if parent not in looks:
            continue  # It went with something hidden.
        inherited = looks[parent]
        element.tail = _shown(element.tail, inherited)
        look = ({} if name in ("p", "h") else inherited) | _style(element, styles)
        # A heading or a cell may have a colour behind it that no text style names.
        if name == "h" or (
            name == "p" and (has_backdrop or local_name(parent.tag) == "table-cell")
        ):
            look["backdrop"] = "yes"
        # A paragraph's or a span's hidden style may be undone within it.
        settings = attributes(element) | ({} if name in ("p", "h", "span") else look)
        field = element.find("{*}hidden-paragraph")
        is_hidden = _HIDES.items() & (settings | attributes(field)).items()
        is_slide_number = name == "page-number" and element.text == "<number>"
        if is_hidden or is_slide_number or name in _NOT_ON_THE_PAGE:
            element.clear(keep_tail=True)
            element.tag = "removed"
            continue
        looks[element] = look
        element.text = _shown(element.text, look)
    _box_loose_text(body)


def _box_loose_text(body: Any) -> None:
    """Make a text's shapes the one kind that anydoc reads: a text box within a paragraph."""
    for shape in body.xpath("*[local-name()='text']//*[contains(namespace-uri(), ':drawing:')]"):
        if local_name(shape.tag) in _SHAPES:
            drawing = shape.tag.partition("}")[0]
            box = shape.makeelement(f"{drawing}}}text-box")
            box.extend(shape)
            shape.tag, shape[:] = f"{drawing}}}frame", [box]
        if local_name(shape.getparent().tag) == "text":
            paragraph = shape.makeelement("{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p")
            shape.addprevious(paragraph)
            paragraph.append(shape)


def _style(element: Any, styles: dict[Any, Any]) -> Look:
    """Return the formatting of an element's style, and of those that it is based on."""
    family, name = _FAMILIES.get(local_name(element.tag)), attributes(element).get("style-name")
    look: Look = {}
    for _ in range(_LONGEST_CHAIN_OF_STYLES):
        if name is None or (style := styles.get((family, name))) is None:
            break
        for properties in style:
            look = attributes(properties) | look
        name = attributes(style).get("parent-style-name")
    return look


def _is_shaded(look: Look) -> bool:
    is_plain = look.get("background-color", "transparent") in ("transparent", "#ffffff")
    return not is_plain or look.get("fill", "none") != "none" or "backdrop" in look


def _shown(text: str | None, look: Look) -> str | None:
    is_white = look.get("color", "").lower() == "#ffffff" and not _is_shaded(look)
    if not text or is_white or look.get("display") == "none":
        return None
    # The position is "super", "sub" or a percentage of the line's height, and then a size.
    position = look.get("text-position", "")
    is_raised, is_lowered = (re.match(each, position) for each in (r"sup|[1-9]\d", r"sub|-[1-9]"))
    font = look.get("font-name", "").rstrip("0123456789")
    return shifted(in_symbol_font(text, font), 1 if is_raised else -1 if is_lowered else 0)
