"""Rewriting a Word file so that its plain text is what its pages show.

anydoc reads the characters of each run. It does not know that a run is hidden or raised, that a
font makes "m" a "μ", or what a drop-down field shows.
"""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats.glyphs import in_symbol_font, raised

_PARTS_WITH_RUNS = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml")
_OFF = ("0", "false", "off")
_LONGEST_CHAIN_OF_STYLES = 20


def as_shown(path: Path) -> bytes:
    """Return a copy of a .docx file in which each run has the text that it shows."""
    etree, copy = import_extra("lxml.etree"), io.BytesIO()
    parser = etree.XMLParser(resolve_entities=False, recover=True, huge_tree=True)
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as written:
        names = list(dict.fromkeys(archive.namelist()))
        styles = archive.read("word/styles.xml") if "word/styles.xml" in names else b""
        by_id = {
            _attribute(each, "styleId"): each
            for each in _below(etree.fromstring(styles or b"<none/>", parser), "style")
        }
        for name in names:
            data = archive.read(name)
            root = (
                etree.fromstring(data, parser)
                if data and _PARTS_WITH_RUNS.fullmatch(name)
                else None
            )
            if root is not None and not parser.error_log:  # anydoc says how a file is damaged.
                _show(root, by_id)
                data = etree.tostring(root, encoding="utf-8")
            written.writestr(name, data)
    return copy.getvalue()


def _below(element: Any, name: str) -> list[Any]:
    # Any namespace, since Strict files have another.
    return [] if element is None else list(element.iter(f"{{*}}{name}"))


def _attribute(element: Any, name: str = "val") -> str | None:
    return None if element is None else element.get(f"{element.tag.partition('}')[0]}}}{name}")


def _show(root: Any, styles: dict[str | None, Any]) -> None:
    has_backdrop = _below(root, "background") or _below(root, "anchor") or _below(root, "pict")
    before, last_paragraph = "", None
    for run in _below(root, "r"):
        paragraph = next(run.iterancestors("{*}p"), None)
        if paragraph is None or not run.tag.startswith(paragraph.tag[:-1]):
            continue  # an equation's or a drawing's run
        before = before if paragraph is last_paragraph else ""
        last_paragraph, look = paragraph, _Look(run, paragraph, styles)
        if look.is_hidden or (not has_backdrop and look.is_white_on_white):
            # A field's own marks stay, or the text after it would be taken for its code.
            for child in list(run):
                if not child.tag.endswith(("}fldChar", "}instrText")):
                    run.remove(child)
            continue
        for child in list(run):
            if (text := _text_of(child, look)) is None:
                continue
            shown = run.makeelement(f"{run.tag[:-1]}t")
            shown.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
            shown.text = raised(text, before) if look.is_raised else text
            if child.tag.endswith("}fldChar") and before[-1:].isalpha():
                shown.text = f" {shown.text}"  # A field is a word of its own.
            before = before[-30:] + shown.text
            child.addprevious(shown)
            if not child.tag.endswith("}fldChar"):
                run.remove(child)


def _text_of(child: Any, look: "_Look") -> str | None:
    """Return the text that a child of a run shows, or None if anydoc should read it."""
    kind = str(child.tag).rpartition("}")[2]
    if kind == "t":
        return in_symbol_font(child.text or "", look.value("rFonts", "ascii") or "")
    if kind == "noBreakHyphen":
        return "-"
    if kind == "sym" and re.fullmatch(
        "(?i)(00|F0|2[0-9A-F])?[0-9A-F]{2}", code := _attribute(child, "char") or ""
    ):
        return in_symbol_font(chr(max(int(code, 16), 32)), _attribute(child, "font") or "")
    if kind == "fldChar" and (entries := _below(child, "listEntry")):
        chosen = _attribute(next(iter(_below(child, "result") + _below(child, "default")), None))
        return _attribute(entries[min(int(chosen or 0), len(entries) - 1)])
    return None


class _Look:
    """A run's formatting: its own, then its style's, and then its paragraph's style's."""

    def __init__(self, run: Any, paragraph: Any, styles: dict[str | None, Any]) -> None:
        self._paragraph, self._holders = paragraph, [run]
        for named in (run.find("{*}rPr/{*}rStyle"), paragraph.find("{*}pPr/{*}pStyle")):
            for _ in range(_LONGEST_CHAIN_OF_STYLES):
                if named is None or (style := styles.get(_attribute(named))) is None:
                    break
                self._holders.append(style)
                named = style.find("{*}basedOn")

    def _setting(self, name: str) -> Any:
        found = (each.find(f"{{*}}rPr/{{*}}{name}") for each in self._holders)
        return next((each for each in found if each is not None), None)

    def value(self, name: str, attribute: str = "val") -> str | None:
        return _attribute(self._setting(name), attribute)

    @property
    def is_hidden(self) -> bool:
        settings = map(self._setting, ("vanish", "dstrike"))
        return any(each is not None and _attribute(each) not in _OFF for each in settings)

    @property
    def is_raised(self) -> bool:
        return self.value("vertAlign") == "superscript"

    @property
    def is_white_on_white(self) -> bool:
        """Whether the run is white where nothing, not even a table, could put colour behind it."""
        if (self.value("color") or "").upper() != "FFFFFF":
            return False
        holders = [self._paragraph, *self._holders]
        is_shaded = any(_below(each, "shd") or _below(each, "highlight") for each in holders)
        return self._paragraph.getparent().tag.endswith("}body") and not is_shaded
