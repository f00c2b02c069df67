"""An EPUB book, whose chapters are HTML."""

import re
from collections.abc import Mapping

from hf_hiergnn.readers.formats import archives, parts
from hf_hiergnn.readers.formats.markup import decode_page, parse_shown
from hf_hiergnn.readers.formats.structure import read_page

_NOTE = re.compile(r"\s*(?:\[\^(\w+)\])?")


def read_epub(data: bytes) -> parts.Content:
    """Read a book's title and its chapters, in order."""
    files = archives.unzipped(data)
    container = archives.parse_xml(files.get("META-INF/container.xml"))
    package_name = archives.attributes(container.find(".//{*}rootfile")).get("full-path", "")
    package = archives.parse_xml(files.get(package_name))
    links = {item.get("id"): item.get("href", "") for item in package.iter("{*}item")}
    spine = (entry.get("idref", "") for entry in package.iter("{*}itemref"))
    names = dict.fromkeys(archives.linked(package_name, links.get(name, name)) for name in spine)
    references = archives.parse_xml(files.get("META-INF/encryption.xml")).iter("{*}CipherReference")
    locked = {archives.linked("", reference.get("URI", "")) for reference in references}
    chapters = {name: _chapter(name, files) for name in names if name in files.keys() - locked}
    if not chapters:
        cause = "locked against copying" if locked else "damaged, or is not .epub"
        raise ValueError(f"The file is {cause}: none of its chapters can be read.")
    title = parts.heading(package.findtext(".//{*}title") or "", 1)
    text = parts.joined([title, *chapters.values()])
    return parts.Content(text).without(name for name in names if name not in chapters)


def _chapter(name: str, files: Mapping[str, bytes]) -> parts.Part:
    def style_sheet(link: str) -> str:
        return files.get(archives.linked(name, link), b"").decode("utf-8-sig", "replace")

    page = parse_shown(decode_page(files[name]), style_sheet)
    for element in page.xpath("//body//*[@*[name()='epub:type' or name()='role']]")[::-1]:
        kinds = f"{element.get('epub:type')} {element.get('role')}".replace("doc-", "").split()
        if element.tag == "nav" or "pagebreak" in kinds:
            element.drop_tree()
        elif "noteref" in kinds and (mark := element.text_content().strip()).isalnum():
            element.clear(keep_tail=True)
            element.text = f"[^{mark}]"
        elif {"footnote", "endnote", "rearnote"}.intersection(kinds):
            mark, text = _NOTE.split(element.text_content(), maxsplit=1)[1:]
            element.clear(keep_tail=True)
            element.tag, element.text = "p", f"[^{mark or 'note'}]: {text}"
    return read_page(page)
