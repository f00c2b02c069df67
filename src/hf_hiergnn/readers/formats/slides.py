"""PowerPoint, by python-pptx, which knows where a slide ends."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import archives, parts
from hf_hiergnn.readers.formats.glyphs import in_symbol_font, placed, shifted, with_symbols

_FURNITURE = ("DATE", "FOOTER", "HEADER", "SLIDE_NUMBER")
_DATA_MODEL = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}dm"


def read_slides(data: bytes) -> parts.Content:
    """Read a presentation, with each slide as a page. A hidden slide is an empty page."""
    files = archives.unzipped(data)
    deck = import_extra("pptx").Presentation(io.BytesIO(data))
    found, hidden, unread = list[parts.Part](), set[str](), list[str]()
    for number, slide in enumerate(deck.slides):
        found.append(parts.page_breaks(number > 0))
        if slide.element.get("show") in ("0", "false"):
            hidden.add(slide.part.partname.lstrip("/"))
            continue
        _choose_alternatives(slide.element)
        shapes = [each for each in slide.shapes if _is_on_slide(each, deck)]
        if (title := _title_shape(shapes)) is not None:
            shapes.remove(title)
            found += _title(_paragraphs(title.element))
        found += _shapes(shapes)
        objects = slide.element.iter("{*}oleObj")
        unread += (f"an embedded {each.get('progId') or 'object'}" for each in objects)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder):
            found += map(parts.paragraph, _paragraphs(notes.element))
    content = parts.checked(parts.joined(found), archives.words_in(files, hidden))
    return content._replace(has_pages=True).without(unread)


def _choose_alternatives(slide: Any) -> None:
    """Put in place of each set of alternatives its first, since python-pptx skips them all."""
    for alternatives in reversed(list(slide.iter("{*}AlternateContent"))):
        for child in list(alternatives[0]) if len(alternatives) else ():
            alternatives.addprevious(child)
        alternatives.getparent().remove(alternatives)


def _is_on_slide(shape: Any, deck: Any) -> bool:
    box = shape.left, shape.top, shape.width, shape.height
    if None in (*box, deck.slide_width, deck.slide_height):
        return True
    left, top, width, height = box
    return -width <= left < deck.slide_width and -height <= top < deck.slide_height


def _title_shape(shapes: list[Any]) -> Any:
    """Return the shape that is meant for the title or, with none, a short text above all others."""
    for shape in shapes:
        if shape.is_placeholder and "TITLE" in shape.placeholder_format.type.name.split("_"):
            return shape
    texts = [each for each in shapes if each.has_text_frame and each.text_frame.text.strip()]
    highest = min(texts, key=lambda each: each.top or 0) if texts[1:] else None
    return highest if highest and parts.can_be_heading(highest.text_frame.text) else None


def _title(lines: list[str]) -> list[parts.Part]:
    """Make a slide's heading. A title box that was filled with text gives its first line."""
    lines = [line for each in lines for line in each.split("\n") if line.strip()]
    if parts.can_be_heading(whole := " ".join(lines)):
        return [parts.heading(whole, 2)]
    return [parts.heading(lines[0], 2), *map(parts.item, lines[1:])]


def _shapes(shapes: Any) -> Iterator[parts.Part]:
    for shape in shapes:
        if shape.is_placeholder and shape.placeholder_format.type.name in _FURNITURE:
            continue
        if shape.name in ("Date", "Footer", "Header", "Slide Number"):  # in a converted .ppt
            continue
        if shape.element.xpath("./*/p:cNvPr[@hidden='1' or @hidden='true']"):
            continue
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield parts.table(map(_cell, row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart.element)
        else:
            # As items, a slide's short lines are not taken for headings.
            yield from map(parts.item, [*_paragraphs(shape.element), *_smart_art(shape)])


def _cell(cell: Any) -> str | parts.Merged:
    if cell.is_spanned:
        return parts.Merged.LEFT if cell._tc.hMerge else parts.Merged.ABOVE
    return " ".join(_paragraphs(cell._tc))


def _chart(chart: Any) -> Iterator[parts.Part]:
    """Yield a chart's titles, and its figures as a table with a row for each series."""
    yield from map(parts.item, _paragraphs(chart))
    rows: list[list[str]] = []
    for series in chart.iter("{*}ser"):
        labels, values = (
            {point.get("idx"): point.findtext("{*}v", "") for point in series.xpath(path)[::-1]}
            for path in ("(c:cat|c:xVal)//c:pt", "(c:val|c:yVal)//c:pt")
        )
        places = sorted(labels or values, key=int)
        if (header := ["", *(labels.get(place, "") for place in places)]) not in rows:
            rows.append(header)
        unit = "%" if "%" in series.findtext("{*}val//{*}formatCode", "") else ""
        figures = (_figure(values.get(place, ""), unit) for place in places)
        rows.append([series.findtext("{*}tx//{*}v", ""), *figures])
    yield parts.table(rows)


def _figure(value: str, unit: str) -> str:
    """Write a chart's stored value without the noise of its binary form."""
    try:
        return f"{float(value) * (100 if unit else 1):.12g}{unit}"
    except ValueError:
        return value


def _paragraphs(element: Any) -> list[str]:
    """Return the text of each paragraph in an element, as it is shown."""
    found = []
    for paragraph in element.iter("{*}p"):
        runs = paragraph.iter("{*}t", "{*}br")
        found.append(
            placed("".join("\n" if run.tag.endswith("}br") else _shown(run) for run in runs))
        )
    return found


def _shown(element: Any) -> str:
    text, run = element.text or "", element.getparent()
    if run.getparent().tag.endswith("}sup"):  # in an equation
        return shifted(text, 1)
    if run.getparent().tag.endswith("}den") and run is run.getparent().find("{*}r"):
        return f"/{text}"
    if (look := run.find("{*}rPr")) is None:
        return text
    if look.get("strike", "noStrike") != "noStrike":
        return ""
    fonts = {each.tag.rpartition("}")[2]: each.get("typeface", "") for each in look}
    text = in_symbol_font(with_symbols(text, fonts.get("sym", "")), fonts.get("latin", ""))
    baseline = float(look.get("baseline", "0").rstrip("%"))
    return shifted(text, (baseline > 0) - (baseline < 0))


def _smart_art(shape: Any) -> Iterator[str]:
    """Yield the texts of a SmartArt diagram, each before those under it."""
    for link in shape.element.iter("{*}relIds"):
        model = archives.parse_xml(shape.part.related_part(link.get(_DATA_MODEL)).blob)
        points = {each.get("modelId"): each for each in model.iter("{*}pt")}
        under = defaultdict(list)
        for each in sorted(model.iter("{*}cxn"), key=lambda each: int(each.get("srcOrd", 0))):
            if each.get("type", "parOf") == "parOf":
                under[each.get("srcId")].append(each.get("destId"))
        waiting = sorted(points, key=lambda name: points[name].get("type") != "doc")[::-1]
        while waiting:
            if (point := points.pop(name := waiting.pop(), None)) is not None:
                yield from _paragraphs(point)
                waiting += under[name][::-1]
