"""Every office format and book gives the text that a person sees, and names what it leaves out."""

import io
import shutil
import struct
import subprocess
import zipfile

import docx
import pptx
import pytest
import xlsxwriter
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from hf_hiergnn import read_document
from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.tables import table_rows
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.readers.tables import read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FEES = (
    "| Site | Room | Fee | Deposit |\n| Oakby | Hall | 300 | 50 |\n"
    "| Oakby | Annex | 120 | 20 |\n| Total |  | 420 | 70 |"
)


def read(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_document(path)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def body_of(text):
    document = parse(text)
    return list(map(document.text_of, document.body))


RTF_HEAD = (
    r"{\rtf1\ansi{\fonttbl{\f0\fswiss Arial;}{\f1\ftech\fcharset2{\*\panose 05}Symbol;}}"
    r"{\colortbl;\red255\green255\blue255;\red0\green0\blue0;}"
)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (r"{\v SECRET \u8364? {\b nine}}750", "750"),
        (r"\v SECRET\v0 7\v SECRET\plain 50", "750"),
        (r"{\deleted\revauthdel1 700}{\revised 850}", "850"),
        (r"{\deleted 700\chftn{\footnote\pard\plain SECRET}}850", "850"),
        (r"{\cf1 SECRET }{\cf1\highlight2 seen}", "seen"),
        (r"10{\super 5} at $450\super 2\nosupersub ", "10⁵ at $450[^2]"),
        (r"10{\up6 \endash}{\up6\b 3}, 101{\sub 2}, CO{\sub 2}", "10⁻³, 101₂, CO2"),
        (r"80 {\f1 m}m {\f1 \'b1}{\f1\u-4051\'2d}2", "80 μm ±−2"),
        (r'{\field{\*\fldinst SYMBOL 45 \\f "Symbol" \\s 10}{\fldrslt\f1\fs20}}20', "−20"),
        (
            r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\fftype2\ffres1{\*\ffl is}"
            r"{\*\ffl is not}}}}{\fldrslt}}",
            "is not",
        ),
        (r"{\pict\bin2 }}}\{750\}", "{750}"),
    ],
)
def test_rtf(tmp_path, source, shown):
    text = read(tmp_path / "a.rtf", rf"{RTF_HEAD}It is {source} now.\par}}JOB 4471 SPOOL END")
    assert text == f"It is {shown} now."


def test_paragraphs_after_the_end_of_an_rtf_are_named(tmp_path):
    with pytest.warns(UserWarning, match="after the document's closing brace"):
        assert read(tmp_path / "a.rtf", r"{\rtf1 One.\par}Two.\par}") == "One."


def opendocument(body, kind="text"):
    spaces = {"office": "", "text": "", "style": "", "table": "", "presentation": ""}
    spaces |= {"draw": "drawing", "fo": "xsl-fo-compatible"}
    names = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name or prefix}:1.0"'
        for prefix, name in spaces.items()
    )
    looks = [
        ("Base", "text", "", 'text:display="none"'),
        ("Hidden", "text", 'style:parent-style-name="Base"', ""),
        ("Draft", "paragraph", "", 'text:display="none"'),
        ("Up", "text", "", 'style:text-position="33% 58%"'),
        ("Level", "text", "", 'style:text-position="0% 100%"'),
        ("White", "text", "", 'fo:color="#ffffff"'),
        ("Greek", "text", "", 'style:font-name="Symbol"'),
        ("Skipped", "drawing-page", "", 'presentation:visibility="hidden"'),
    ]
    styles = "".join(
        f'<style:style style:name="{name}" style:family="{family}" {parent}>'
        f"<style:text-properties {look}/></style:style>"
        for name, family, parent, look in looks
    )
    return zipped(
        {
            "content.xml": f"<office:document-content {names}><office:body><office:{kind}>{body}"
            f"</office:{kind}></office:body></office:document-content>",
            "styles.xml": f"<office:document-styles {names}><office:styles>{styles}"
            "</office:styles></office:document-styles>",
        }
    )


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


NOTE = '<text:note text:id="n"><text:note-body><text:p>SECRET</text:p></text:note-body></text:note>'


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (span("Hidden", f"SECRET {span('Up', '1')} too{NOTE}") + "750", "750"),
        (span("White", "SECRET ") + "750", "750"),
        (f"10{span('Up', '5')} at $450{span('Up', '2')}", "10⁵ at $450[^2]"),
        (f"7{span('Level', '50')} {span('Greek', 'm')}m", "750 μm"),
        ("7<office:annotation><text:p>SECRET</text:p></office:annotation>50", "750"),
        ('<text:hidden-text text:is-hidden="true">SECRET</text:hidden-text>750', "750"),
    ],
)
def test_opendocument(tmp_path, source, shown):
    body = (
        f'<text:p>It is {source} now.</text:p><text:p text:style-name="Draft">SECRET</text:p>'
        '<text:section text:display="none"><text:p>SECRET</text:p></text:section>'
    )
    assert read(tmp_path / "a.odt", opendocument(body)) == f"It is {shown} now."


def test_an_opendocument_shape_does_not_run_into_its_paragraph(tmp_path):
    shape = "<draw:custom-shape><text:p>50 boats</text:p></draw:custom-shape>"
    text = read(tmp_path / "a.odt", opendocument(f"{shape}<text:p>Pier 7{shape}</text:p>"))
    assert text == "50 boats\n\nPier 7\n\n50 boats"


def test_a_hidden_opendocument_slide_is_left_out(tmp_path):
    pages = (
        f'<draw:page draw:style-name="{style}"><draw:frame><draw:text-box><text:p>{text}</text:p>'
        "</draw:text-box></draw:frame></draw:page>"
        for style, text in (("Skipped", "SECRET"), ("Usual", "Boats"))
    )
    assert read(tmp_path / "a.odp", opendocument("".join(pages), "presentation")) == "Boats"


def book(body, spine='<itemref idref="a"/>', **files):
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="b/c.opf"/></container>',
            "b/c.opf": '<package><item id="a" href="a%201.xhtml"/><item id="z" href="z.xhtml"/>'
            f"<spine>{spine}</spine></package>",
            "b/a 1.xhtml": '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head>'
            '<title/><script src="a.js"/><link rel="stylesheet" href="../s.css"/></head>'
            f"<body>{body}</body></html>",
            "s.css": "p > .note { display: none } .up { position: relative; top: -0.33em }",
            **files,
        }
    )


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ('<span hidden="hidden">SECRET</span><span class="note">SECRET</span>750', "750"),
        ('10<span class="up">5</span> at $450<sup>2</sup>', "10⁵ at $450[^2]"),
        ('10<a epub:type="noteref" href="#n">2</a>', "10[^2]"),
        ('7<span epub:type="pagebreak">23</span><a id="x"/>50', "750"),
    ],
)
def test_epub(tmp_path, source, shown):
    assert read(tmp_path / "a.epub", book(f"<p>It is {source} now.</p>")) == f"It is {shown} now."


def test_a_missing_chapter_is_named_and_a_locked_book_is_refused(tmp_path):
    with pytest.warns(UserWarning, match=r"not read: b/z\.xhtml"):
        text = read(tmp_path / "a.epub", book("One.", '<itemref idref="a"/><itemref idref="z"/>'))
    assert text == "One."
    lock = {"META-INF/encryption.xml": '<e><CipherReference URI="b/a%201.xhtml"/></e>'}
    with pytest.raises(ValueError, match="locked"):
        read(tmp_path / "a.epub", book("x8f#", **lock))


def binary_word(runs):
    """Write a Word 97 file of one paragraph from (text, formatting codes) runs, by [MS-DOC]."""
    runs = [*runs, ("\r", b"")]
    text = "".join(text for text, _ in runs).encode("cp1252")
    edges = [1024]
    for piece, _ in runs:
        edges.append(edges[-1] + len(piece))
    formats = bytearray(512)
    formats[: 4 * len(edges)], formats[511] = struct.pack(f"<{len(edges)}I", *edges), len(runs)
    for number, (_, codes) in enumerate(runs):
        if codes:
            place = 200 + 16 * number
            formats[4 * len(edges) + number] = place // 2
            formats[place : place + 1 + len(codes)] = bytes([len(codes)]) + codes
    pieces = b"\2" + struct.pack("<3IHIH", 16, 0, len(text), 0, 2048 | 1 << 30, 0)
    table = pieces + struct.pack("<3I", edges[0], edges[-1], 4)
    places = [0] * 186
    places[24:26], places[66:68] = (len(pieces), 12), (0, len(pieces))
    header = struct.pack("<6H20x", 0xA5EC, 0xC1, 0, 0x409, 0, 0x1200)
    header += struct.pack("<H28xH4I72xH186IH", 14, 22, 4096, 0, 0, len(text), 93, *places, 0)
    stream = (header.ljust(1024, b"\0") + text).ljust(2048, b"\0") + formats
    return compound_file(stream.ljust(4096, b"\0"), table.ljust(4096, b"\0"))


def compound_file(document, table):
    """Put two streams of eight sectors in a container, by [MS-CFB]."""
    none, end = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, left, child, start, size):
        encoded = f"{name}\0".encode("utf-16-le")
        fields = encoded, len(encoded), kind, 1, left, none, child, start, size
        return struct.pack("<64sHBB3I36xIQ", *fields)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10I", 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    chains = struct.pack("<18I", 0xFFFFFFFD, end, *range(3, 10), end, *range(11, 18), end)
    names = entry("Root Entry", 5, none, 1, end, 0) + entry("WordDocument", 2, 2, none, 2, 4096)
    names += entry("1Table", 2, none, none, 10, 4096)
    sectors = header.ljust(512, b"\xff"), chains.ljust(512, b"\xff"), names.ljust(512, b"\0")
    return b"".join([*sectors, document, table])


def test_binary_word(tmp_path):
    hidden, deleted, raised = b"\x3c\x08\x01", b"\x00\x08\x01", b"\x48\x2a\x01"
    runs = [("Pay ", b""), ("SECRET ", hidden), ("700", deleted), ("850 for 10", b"")]
    assert read(tmp_path / "a.doc", binary_word([*runs, ("5", raised)])) == "Pay 850 for 10⁵"


def test_a_damaged_binary_file_is_refused_only_where_its_text_could_be_wrong(tmp_path):
    def damaged(codes):
        data = bytearray(binary_word([("Pay ", b""), ("700", codes)]))
        data[512:516] = b"\xfe\xff\xff\xff"  # The table of sectors does not list itself.
        return bytes(data)

    assert read(tmp_path / "a.doc", damaged(b"")) == "Pay 700"
    with pytest.raises(ValueError, match=r"Save it as \.docx"):
        read(tmp_path / "a.doc", damaged(b"\x00\x08\x01"))


PAGE = "<html><body><h1>Backups</h1><p>Keep 10<sup>3</sup>.<o:p></o:p></p></body></html>"
ARCHIVE = (
    'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n'
    f"--b\nContent-Type: text/html; charset=utf-8\n\n{PAGE}\n--b--\n"
)


@pytest.mark.parametrize("content", [PAGE, PAGE.encode("utf-16"), ARCHIVE])
def test_a_web_page_that_is_named_doc(tmp_path, content):
    assert read(tmp_path / "a.doc", content) == "# Backups\n\nKeep 10³."


def with_chunk(name, content):
    document = docx.Document()
    document.add_paragraph("It opens.")
    part = Part(PackURI(f"/word/{name}"), "text/html", content, document.part.package)
    link = document.part.relate_to(part, "http://example.org/aFChunk")
    chunk = parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{link}"/>')
    document.add_paragraph("It closes.")._p.addprevious(chunk)
    return saved(document)


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        ("a.html", PAGE.encode(), "# Backups\n\nKeep 10³."),
        ("a.mht", ARCHIVE.encode(), "# Backups\n\nKeep 10³."),
        ("a.rtf", rb"{\rtf1 Keep 10{\super 3}.}", "Keep 10³."),
        ("a.txt", b"Keep it.", "Keep it."),
        ("a.docx", with_chunk("a.txt", b"Keep it."), "It opens.\n\nKeep it.\n\nIt closes."),
    ],
    ids=["html", "mht", "rtf", "txt", "docx"],
)
def test_an_embedded_part_is_read_in_its_place(tmp_path, name, content, shown):
    text = read(tmp_path / "a.docx", with_chunk(name, content))
    assert text == f"It opens.\n\n{shown}\n\nIt closes."


def test_an_embedded_part_that_cannot_be_read_is_named(tmp_path):
    with pytest.warns(UserWarning, match=r"not read: chunk\.bin"):
        text = read(tmp_path / "a.docx", with_chunk("chunk.bin", b"\1\2"))
    assert text == "It opens.\n\nIt closes."
    with pytest.warns(UserWarning, match=r"not read: an embedded Excel\.Sheet\.8"):
        read(tmp_path / "a.rtf", r"{\rtf1 See{\object{\*\objclass Excel.Sheet.8}}.}")


def fill_fees(table):
    rows = ["Site,Room,Fee,Deposit", "Oakby,Hall,300,50", ",Annex,120,20", "Total,,420,70"]
    for row, line in enumerate(rows):
        for column, text in enumerate(line.split(",")):
            table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(3, 0).merge(table.cell(3, 1))


def test_merged_cells_keep_each_figure_under_its_heading(tmp_path):
    document, deck = docx.Document(), pptx.Presentation()
    fill_fees(document.add_table(4, 4))
    fill_fees(deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(4, 4, 0, 0, 9, 9).table)
    assert read(tmp_path / "a.pptx", saved(deck)) == FEES
    assert (text := read(tmp_path / "a.docx", saved(document))) == FEES
    assert table_rows(parse(text))[2].text.startswith("Oakby – Room: Annex; Fee: 120; Deposit: 20")


def test_a_forms_box_of_prose_is_body_and_a_number_beside_it_is_no_sentence(tmp_path):
    ruling = "For these reasons the appeal is dismissed, and the tenant must pay the costs of it."
    document = docx.Document()
    table = document.add_table(4, 2)
    texts = ["Court", "Leeds", "Fee", "40", "49.", ruling, "", ruling]
    for cell, text in zip(table._cells, texts, strict=True):
        cell.text = text
    assert body_of(read(tmp_path / "a.docx", saved(document))) == [f"49. {ruling}", ruling]


def test_paragraphs_have_the_numbers_that_word_shows(tmp_path):
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{number}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for number, (form, label) in enumerate(
            [("none", "%1"), ("decimal", "%1%2."), ("lowerRoman", "%3.")]
        )
    )
    numbering = document.part.numbering_part.element
    definition = f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'
    numbering.insert(0, parse_xml(definition))
    first, second = (numbering.add_num(90).numId for _ in range(2))
    for name, level in ((first, 1), (second, 1), (first, 2), (first, 2)):
        settings = document.add_paragraph("Text.")._p.get_or_add_pPr().get_or_add_numPr()
        settings.get_or_add_numId().val, settings.get_or_add_ilvl().val = name, level
    assert read(tmp_path / "a.docx", saved(document)).split()[::2] == ["1.", "2.", "i.", "ii."]


def test_a_chart_gives_its_figures(tmp_path):
    deck, data = pptx.Presentation(), CategoryChartData(number_format="0%")
    data.categories = ["North", "South"]
    data.add_series("Share", [0.07, 0.93])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    assert read(tmp_path / "a.pptx", saved(deck)) == "|  | North | South |\n| Share | 7% | 93% |"


def test_a_workbooks_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        raised, struck = (
            workbook.add_format({name: 1}) for name in ("font_script", "font_strikeout")
        )
        sheet = workbook.add_worksheet()
        sheet.write(0, 0, "text")
        sheet.write_rich_string(1, 0, "Pay ", struck, "700", "850 for 10", raised, "5", ".")
    assert [row.text for row in read_table(tmp_path / "a.xlsx", Reading())] == ["Pay 850 for 10⁵."]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("ending", ["doc", "rtf", "odt", "ppt", "odp"])
def test_what_libreoffice_writes(tmp_path, ending):
    if ending in ("ppt", "odp"):
        source, document = tmp_path / "a.pptx", pptx.Presentation()
        hidden, slide = (document.slides.add_slide(document.slide_layouts[5]) for _ in range(2))
        hidden.element.set("show", "0")
        hidden.shapes.title.text, slide.shapes.title.text = "SECRET", "Lift 10"
        (run := slide.shapes.title.text_frame.paragraphs[0].add_run()).text = "5"
        run.font._element.set("baseline", "30000")
        shown = "Lift 10⁵"
    else:
        source, document = tmp_path / "a.docx", docx.Document()
        paragraph = document.add_paragraph("Lift 10")
        paragraph.add_run("5").font.superscript = True
        paragraph.add_run(" SECRET").font.hidden = True
        fill_fees(document.add_table(4, 4))
        shown = f"Lift 10⁵\n\n{FEES}"
    document.save(source)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", ending, source]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    if not source.with_suffix(f".{ending}").exists():
        pytest.skip("This LibreOffice cannot write the format.")
    assert read_document(source.with_suffix(f".{ending}")).lstrip("\f#- ") == shown
