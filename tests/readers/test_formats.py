"""Files with one document each."""

import os
import sys
import textwrap
import time
import zipfile
from contextlib import closing

import docx
import pptx
import pytest
from reportlab.pdfgen.canvas import Canvas
from support.stories import story

from hf_hiergnn import read_document as parsed
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.jobs.inputs import read_documents
from hf_hiergnn.readers import opening
from hf_hiergnn.readers.rows import Reading, flowed
from hf_hiergnn.readers.worker import Worker

TITLE, FIRST, SECOND = "The mill reopens", story(0, 8)["article"], story(1, 8)["article"]
CLEAN = f"{TITLE}\n\n{FIRST}\n\n{SECOND}"
WRAPPED = "\n\n".join(textwrap.fill(each, 70) for each in (TITLE, FIRST, SECOND))


def read(path):
    return list(read_documents([str(path)], Reading()))


@pytest.mark.parametrize(
    "content", [CLEAN, "\ufeff" + WRAPPED.replace("\n", "\r\n"), CLEAN.replace(" a ", "\xa0a ")]
)
def test_text_forms_read_as_the_clean_one(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content.encode())
    assert read(tmp_path / "a.txt")[0].text == CLEAN


def test_markdown_loses_its_markup(tmp_path):
    marked = WRAPPED.replace("mill", "[*mill*](mill.html)")
    (tmp_path / "a.md").write_text(f"---\ntitle: x\n---\n# {marked}\n")
    assert parsed(tmp_path / "a.md") == f"# {CLEAN}"


def test_html_gives_the_article_without_menus(tmp_path):
    (tmp_path / "a.html").write_text(
        "<html><body><nav><a href='/'>Home</a><a href='/s'>Sport</a></nav>"
        f"<article><h1>{TITLE}</h1><p>{FIRST}</p><p>{SECOND}</p></article>"
        "<footer>Cookies</footer><script>track()</script></body></html>"
    )
    assert parsed(tmp_path / "a.html") == f"# {CLEAN}"


def test_word_with_a_table_that_only_lays_out_prose(tmp_path):
    document = docx.Document()
    document.add_heading(TITLE)
    document.add_paragraph(FIRST)
    document.add_table(1, 1).cell(0, 0).text = SECOND
    document.save(tmp_path / "a.docx")
    assert parsed(tmp_path / "a.docx") == f"# {CLEAN}"


def test_a_two_column_report_gives_clean_sentences(tmp_path):
    text = " ".join(story(seed, 12)["article"] for seed in range(6))
    lines = textwrap.wrap(text, 44)
    for at in range(0, len(lines) - 1, 3):
        word = lines[at + 1].split()[0]
        if len(word) > 4 and word.islower():
            lines[at : at + 2] = f"{lines[at]} {word[:2]}-", lines[at + 1][2:]
    assert sum(line.endswith("-") for line in lines) > 2
    canvas = Canvas(str(tmp_path / "a.pdf"))
    for page, first in enumerate(range(0, len(lines), 24), start=1):
        canvas.setFont("Helvetica", 10)
        canvas.drawString(60, 805, "Harbour Trust Annual Report")
        canvas.drawString(280, 35, f"Page {page}")
        for at, line in enumerate(lines[first : first + 24]):
            canvas.drawString(60 + 255 * (at // 12), 720 - 12 * (at % 12), line)
        canvas.showPage()
    canvas.save()
    assert split_sentences(parsed(tmp_path / "a.pdf").replace("\f", " ")) == split_sentences(text)


def test_each_unreadable_file_in_a_folder_names_its_cause(tmp_path):
    scan = Canvas(str(tmp_path / "scan.pdf"))
    scan.rect(0, 0, 100, 100, fill=1)
    scan.save()
    locked = Canvas(str(tmp_path / "locked.pdf"), encrypt="secret")
    locked.drawString(100, 400, "Hidden.")
    locked.save()
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\0\0")
    (tmp_path / "latin.txt").write_bytes("Café.".encode("cp1252"))
    (tmp_path / "old.doc").write_bytes(b"\xd0\xcf")
    (tmp_path / "broken.docx").write_bytes(b"no zip")
    (tmp_path / "notes.tex").write_text("\\section{Mill}")
    (tmp_path / "page.txt").write_text("<!DOCTYPE html><p>Mill</p>")
    causes = {
        "broken.docx": "damaged",
        "latin.txt": "--encoding",
        "locked.pdf": "password",
        "old.doc": "damaged",
        "notes.tex": ".tex",
        "page.txt": "HTML",
        "photo.png": "binary",
        "scan.pdf": "scan",
    }
    errors = {each.id: each.error for each in read(tmp_path)}
    assert errors.keys() == causes.keys()
    assert all(causes[name] in error for name, error in errors.items()), errors


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "MAX_FILE_BYTES", 2000)
    monkeypatch.setattr(opening, "MAX_UNPACKED_BYTES", 5000)
    (tmp_path / "a.txt").write_text("word " * 1000)
    assert "limit" in read(tmp_path / "a.txt")[0].error
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 9000)
    with pytest.raises(ValueError, match="unpacks past"):
        parsed(tmp_path / "a.docx")


def test_a_missing_library_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anydoc", None)
    (tmp_path / "a.docx").touch()
    with pytest.raises(ImportError, match=r"pip install .*documents"):
        parsed(tmp_path / "a.docx")


def test_a_parser_that_crashes_or_hangs_costs_one_document():
    with closing(Worker()) as worker:
        with pytest.raises(ValueError, match="crashed"):
            worker.call(os._exit, 1)
        assert worker.call(str.upper, "next") == "NEXT"
        worker._seconds = 0.1
        with pytest.raises(ValueError, match="took more than"):
            worker.call(time.sleep, 600)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"<div>\n{FIRST}\n</div>\n\n<p>{SECOND}</p>", f"{FIRST}\n\n{SECOND}"),
        (f"---\n\n{FIRST}\n\n---\n\n{SECOND}", f"{FIRST}\n\n{SECOND}"),
        ("Roads closed<br>Schools shut.", "Roads closed\n\nSchools shut."),
        ("| a | b |\n|---|---|\n| 1 | 1 |", "| a | b |\n| 1 | 1 |"),
        ("\\# of boats rose.", "\\# of boats rose."),
    ],
)
def test_markdown_keeps_all_its_prose(tmp_path, content, expected):
    (tmp_path / "a.MD").write_text(content)
    # The text is read as it is written, so only its blocks show where a line ends a paragraph.
    assert flowed(parsed(tmp_path / "a.MD")) == expected


def test_html_in_two_containers_and_in_its_declared_charset(tmp_path):
    halves = (
        f'<div><div class="article-body"><p>{each}</p></div></div>'
        for each in (FIRST, f"Café: £4. {SECOND}")
    )
    head = '<head><meta charset="windows-1252"></head>'
    page = f"<html>{head}<body><article>{''.join(halves)}</article></body></html>"
    (tmp_path / "a.html").write_bytes(page.encode("cp1252"))
    assert parsed(tmp_path / "a.html") == f"{FIRST}\n\nCafé: £4. {SECOND}"


def test_word_reads_insertions_and_controls_and_equal_cells(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("The board will ")
    for xml in (
        '<w:ins {} w:id="1" w:author="A"><w:r><w:t xml:space="preserve">not </w:t></w:r></w:ins>',
        '<w:del {} w:id="2" w:author="A"><w:r><w:delText>soon </w:delText></w:r></w:del>',
        "<w:sdt {}><w:sdtContent><w:r><w:t>close.</w:t></w:r></w:sdtContent></w:sdt>",
    ):
        paragraph._p.append(docx.oxml.parse_xml(xml.format(docx.oxml.ns.nsdecls("w"))))
    for cell, text in zip(
        document.add_table(1, 3).rows[0].cells, ["North", "40", "40"], strict=True
    ):
        cell.text = text
    document.save(tmp_path / "a.docx")
    assert parsed(tmp_path / "a.docx") == "The board will not close.\n\n| North | 40 | 40 |"


def test_opendocument_keeps_its_headings(tmp_path):
    names = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "text")
    )
    body = f'<text:h text:outline-level="2">{TITLE}</text:h><text:p>{FIRST}</text:p>'
    with zipfile.ZipFile(tmp_path / "a.odt", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body><office:text>{body}"
            "</office:text></office:body></office:document-content>",
        )
    assert parsed(tmp_path / "a.odt") == f"## {TITLE}\n\n{FIRST}"


def test_a_slide_is_a_page(tmp_path):
    deck = pptx.Presentation()
    for title in ("Boats", "Tides"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, f"{title} rose"
    deck.save(tmp_path / "a.pptx")
    assert parsed(tmp_path / "a.pptx") == "## Boats\n\n- Boats rose\n\n\f## Tides\n\n- Tides rose"


@pytest.mark.parametrize(
    ("name", "head", "stop"), [("a.srt", "\ufeff", ","), ("a.vtt", "WEBVTT\n\n", ".")]
)
def test_subtitles_are_turns_with_their_speakers(tmp_path, name, head, stop):
    lines = ["<v Ann>The mill <i>will</i>", "<v Ann>reopen.", "<v Bo>Good &amp; late."]
    cues = (
        f"{at}\n00:00:0{at}{stop}000 --> 00:00:0{at + 1}{stop}000\n{line}\n\n"
        for at, line in enumerate(lines, 1)
    )
    (tmp_path / name).write_bytes((head + "".join(cues)).replace("\n", " \r\n").encode())
    assert parsed(tmp_path / name) == "Ann: The mill will reopen.\n\nBo: Good & late."


def test_the_read_command_prints_the_text(hiergnn, tmp_path):
    (tmp_path / "a.md").write_text(f"# {WRAPPED}")
    assert hiergnn("read", tmp_path / "a.md")[0] == f"# {CLEAN}\n"
    assert "No such file" in hiergnn("read", tmp_path / "b.md", status=1)[1]
