"""Word: each run is rewritten to the text that it shows, and embedded parts are read in place."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any

from hf_hiergnn.readers.formats import archives, parts
from hf_hiergnn.readers.formats.archives import attributes, local_name
from hf_hiergnn.readers.formats.glyphs import in_symbol_font, shifted
from hf_hiergnn.readers.formats.structure import EMBEDDED, read_structure

Styles = dict[str | None, Any]

_PARTS_WITH_RUNS = re.compile(r"(?!word/(header|footer|comments|glossary/)).*\.xml")
_ROOTS_WITH_RUNS = re.compile(rb"<(\w+:)?(document|footnotes|endnotes)\s")
_OFF = ("0", "false", "off")
_LONGEST_CHAIN_OF_STYLES = 20
_LEAST_SHIFT = 4  # half-points. Less only adjusts the baseline.


def read_word(data: bytes, read_embedded: Callable[[bytes, str], parts.Content]) -> parts.Content:
    """Read a .docx file. `read_embedded` reads a file within it, given its bytes and ending."""
    files = archives.unzipped(data)
    sheet = archives.parse_xml(files.get("word/styles.xml"))
    styles = {attributes(style).get("styleId"): style for style in sheet.iter("{*}style")}
    numbering = archives.parse_xml(files.get("word/numbering.xml"))
    _omit_unnumbered_levels(numbering)
    files["word/numbering.xml"] = archives.xml_bytes(numbering)
    embedded: list[parts.Part] = []
    unread: list[str] = []
    for name in filter(_PARTS_WITH_RUNS.fullmatch, list(files)):
        if not _ROOTS_WITH_RUNS.search(files[name][:2000].replace(b"\0", b"")):
            continue
        _show(root := archives.parse_xml(files[name]), styles)
        _continue_lists(root, numbering, styles)
        links = archives.parse_xml(files.get(re.sub("([^/]+)$", r"_rels/\1.rels", name)))
        targets = {link.get("Id"): archives.linked(name, link.get("Target", "")) for link in links}
        for chunk in list(root.iter("{*}altChunk")):
            target = targets.get(attributes(chunk).get("id"), "an embedded part")
            try:
                content = read_embedded(files.pop(target), PurePath(target).suffix.lower())
            except Exception:  # Whatever is wrong with it, the rest of the file is sound.
                unread.append(PurePath(target).name)
                continue
            chunk.clear()
            chunk.tag = chunk.tag.replace("}altChunk", "}p")
            chunk.append(run := chunk.makeelement(f"{chunk.tag[:-1]}r"))
            run.append(_text_element(run, f"{EMBEDDED}{len(embedded)}"))
            embedded.append(content.text)
            unread += content.unread
        unread += (
            f"an embedded {each.get('ProgID') or 'object'}" for each in root.iter("{*}OLEObject")
        )
        files[name] = archives.xml_bytes(root)
    text = read_structure(archives.zipped(files), "docx", embedded)
    return parts.checked(text, archives.words_in(files)).without(unread)


def _value(element: Any, path: str) -> str | None:
    """Return the value of the setting at a path such as "pPr/pStyle", in any namespace."""
    return attributes(element.find("{*}" + path.replace("/", "/{*}"))).get("val")


def _style_chain(name: str | None, styles: Styles) -> Iterator[Any]:
    """Yield a style, and those that it is based on."""
    for _ in range(_LONGEST_CHAIN_OF_STYLES):
        if name is not None and name in styles:
            yield styles[name]
            name = _value(styles[name], "basedOn")


def _omit_unnumbered_levels(numbering: Any) -> None:
    """Leave out of each label the levels that show no number. anydoc would turn 2 into 12."""
    for definition in numbering.iter("{*}abstractNum"):
        levels = definition.findall("{*}lvl")
        blank = [f"%{n}" for n, level in enumerate(levels, 1) if _value(level, "numFmt") == "none"]
        for label in definition.iter("{*}lvlText") if blank else ():
            label.attrib.update({k: re.sub("|".join(blank), "", v) for k, v in label.items()})


def _continue_lists(root: Any, numbering: Any, styles: Styles) -> None:
    """Count on through the lists that share a definition, as Word does. anydoc starts each at 1."""
    lists = {attributes(each).get("numId"): each for each in numbering.iter("{*}num")}
    running: dict[str | None, str] = {}
    for settings in root.iter("{*}pPr"):
        holders = (settings.getparent(), *_style_chain(_value(settings, "pStyle"), styles))
        name = next(filter(None, (_value(each, "pPr/numPr/numId") for each in holders)), None)
        if name is None or name not in lists or _has(lists[name], "lvl"):
            continue
        definition = _value(lists[name], "abstractNumId")
        if _has(lists[name], "startOverride"):
            if _value(settings, "numPr/ilvl") in (None, "0"):
                running[definition] = name
        elif running.setdefault(definition, name) != name:
            prefix = settings.tag.removesuffix("pPr")
            if (numbered := settings.find("{*}numPr")) is None:
                settings.append(numbered := settings.makeelement(f"{prefix}numPr"))
            numbered[:] = [each for each in numbered if local_name(each.tag) != "numId"]
            numbered.append(
                numbered.makeelement(f"{prefix}numId", {f"{prefix}val": running[definition]})
            )


def _text_element(run: Any, text: str) -> Any:
    element = run.makeelement(f"{run.tag[:-1]}t")
    element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    element.text = text
    return element


def _has(element: Any, *names: str) -> bool:
    # Any namespace, since Strict files have another.
    return next(element.iter(*(f"{{*}}{name}" for name in names)), None) is not None


def _show(root: Any, styles: Styles) -> None:
    """Give each run of a part the text that it shows."""
    has_backdrop, before = _has(root, "background", "anchor", "pict"), ""
    for run in list(root.iter("{*}r")):
        paragraph = next(run.iterancestors("{*}p"), None)
        if paragraph is None or not run.tag.startswith(paragraph.tag[:-1]):
            continue  # an equation's or a drawing's run
        look = _Look(run, paragraph, styles)
        if look.is_hidden or (not has_backdrop and look.is_white_on_white):
            # A field's own marks stay, or the text after it would be taken for its code.
            run[:] = [child for child in run if local_name(child.tag) in ("fldChar", "instrText")]
            continue
        for child in list(run):
            if (text := _text_of(child, look)) is None:
                continue
            is_field = local_name(child.tag) == "fldChar"
            before = f" {text}" if is_field and before[-1:].isalpha() else text
            child.addprevious(_text_element(run, shifted(before, look.shift)))
            if not is_field:
                run.remove(child)


def _text_of(child: Any, look: "_Look") -> str | None:
    """Return the text that a child of a run shows, or None if anydoc should read it."""
    kind, values = local_name(child.tag), attributes(child)
    if kind == "t":
        return in_symbol_font(child.text or "", look.value("rFonts", "ascii"))
    if kind == "noBreakHyphen":
        return "-"
    if kind == "sym" and re.fullmatch("(?i)(00|F0|2[0-9A-F])?[0-9A-F]{2}", values.get("char", "")):
        return in_symbol_font(chr(max(int(values["char"], 16), 32)), values.get("font", ""))
    if kind == "fldChar" and (entries := list(child.iter("{*}listEntry"))):
        choices = [*child.iter("{*}result"), *child.iter("{*}default"), None]
        chosen = int(attributes(choices[0]).get("val", 0))
        return attributes(entries[min(chosen, len(entries) - 1)]).get("val")
    return None


class _Look:
    """A run's formatting: its own, then its style's, and then its paragraph's style's."""

    def __init__(self, run: Any, paragraph: Any, styles: Styles) -> None:
        self._paragraph, self._holders = paragraph, [run]
        for name in (_value(run, "rPr/rStyle"), _value(paragraph, "pPr/pStyle")):
            self._holders += _style_chain(name, styles)
        self._settings = {
            local_name(setting.tag): setting
            for holder in reversed(self._holders)
            for setting in holder.iterfind("{*}rPr/*")
        }

    def value(self, name: str, attribute: str = "val") -> str:
        return attributes(self._settings.get(name)).get(attribute, "")

    @property
    def is_hidden(self) -> bool:
        names = ("vanish", "strike", "dstrike")
        return any(name in self._settings and self.value(name) not in _OFF for name in names)

    @property
    def shift(self) -> int:
        """1 where the run is raised, and -1 where it is lowered."""
        position = self.value("position")
        if re.fullmatch(r"-?\d{1,4}", position) and abs(int(position)) >= _LEAST_SHIFT:
            return -1 if position[0] == "-" else 1
        return {"superscript": 1, "subscript": -1}.get(self.value("vertAlign"), 0)

    @property
    def is_white_on_white(self) -> bool:
        """Whether the run is white where nothing, not even a table, could put colour behind it."""
        if self.value("color").upper() != "FFFFFF":
            return False
        holders = [self._paragraph, *self._holders]
        is_shaded = any(_has(holder, "shd", "highlight") for holder in holders)
        return local_name(self._paragraph.getparent().tag) == "body" and not is_shaded
