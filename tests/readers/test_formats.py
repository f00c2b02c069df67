"""Files with one document each."""

import os
import sys
import textwrap
import time
import zipfile
from contextlib import closing

import docx
import pytest
from reportlab.pdfgen.canvas import Canvas
from support.stories import story

from hf_hiergnn.jobs.inputs import read_documents
from hf_hiergnn.readers import opening
from hf_hiergnn.readers.document import Reading, tidy
from hf_hiergnn.readers.formats import PARSERS
from hf_hiergnn.readers.worker import Worker
from hf_hiergnn.sentences.text import split_sentences

TITLE, FIRST, SECOND = "The mill reopens", story(0, 8)["article"], story(1, 8)["article"]
CLEAN = f"{TITLE}\n\n{FIRST}\n\n{SECOND}"
WRAPPED = "\n\n".join(textwrap.fill(each, 70) for each in (TITLE, FIRST, SECOND))


def parsed(path):
    return tidy(PARSERS[path.suffix](path, "utf-8"))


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
    (tmp_path / "a.md").write_text(f"---\ntitle: x\n---\n# {marked}\n\n```\ncode\n```\n")
    assert parsed(tmp_path / "a.md") == CLEAN


def test_html_gives_the_article_without_menus(tmp_path):
    (tmp_path / "a.html").write_text(
        "<html><body><nav><a href='/'>Home</a><a href='/s'>Sport</a></nav>"
        f"<article><h1>{TITLE}</h1><p>{FIRST}</p><p>{SECOND}</p></article>"
        "<footer>Cookies</footer><script>track()</script></body></html>"
    )
    assert parsed(tmp_path / "a.html") == CLEAN


def test_word_with_a_table(tmp_path):
    document = docx.Document()
    document.add_heading(TITLE)
    document.add_paragraph(FIRST)
    document.add_table(1, 1).cell(0, 0).text = SECOND
    document.save(tmp_path / "a.docx")
    assert parsed(tmp_path / "a.docx") == CLEAN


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
    assert split_sentences(parsed(tmp_path / "a.pdf")) == split_sentences(text)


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
    causes = {
        "broken.docx": "damaged",
        "latin.txt": "--encoding",
        "locked.pdf": "password",
        "old.doc": ".docx",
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
    monkeypatch.setitem(sys.modules, "docx", None)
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
