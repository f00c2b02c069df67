import textwrap

import pytest
from reportlab.pdfgen.canvas import Canvas
from support.stories import read_rows, story

from hf_hiergnn import read_document
from hf_hiergnn.document.parser import parse

PROSE = [story(seed, 4)["article"] for seed in range(3)]


@pytest.fixture
def canvas(tmp_path):
    made = Canvas(str(tmp_path / "a.pdf"))
    made.setFont("Helvetica", 10)
    made.read = lambda: made.save() or read_document(tmp_path / "a.pdf")
    return made


def draw(canvas, text, left=60, top=700, width=90):
    for at, line in enumerate(textwrap.wrap(text, width)):
        canvas.drawString(left, top - 12 * at, line)


@pytest.mark.parametrize("drawn", [(0, 1, 2), (2, 0, 1)])
def test_three_columns_are_read_in_order_however_they_were_drawn(canvas, drawn):
    for column in drawn:
        draw(canvas, PROSE[column], left=40 + 180 * column, width=32)
    assert canvas.read() == "\n\n".join(PROSE)


def test_a_body_inside_a_form_is_read_and_a_sideways_stamp_is_not(canvas):
    canvas.beginForm("body")
    draw(canvas, PROSE[0])
    canvas.endForm()
    canvas.doForm("body")
    canvas.rotate(90)
    canvas.drawString(300, -30, "arXiv:2004.04906v3 30 Sep 2020")
    assert canvas.read() == PROSE[0]


def test_line_numbers_stay_out_of_sentences(canvas):
    text = " ".join(PROSE)
    for at, line in enumerate(textwrap.wrap(text, 40)):
        canvas.drawRightString(60, 700 - 24 * at, str(at + 1))
        canvas.drawString(90, 700 - 24 * at, line)
    assert canvas.read().split() == text.split()


def test_a_hyphen_stays_only_in_a_compound(canvas):
    for at, line in enumerate(["It needs mainte-", "nance in a high-", "dimensional space."]):
        canvas.drawString(60, 700 - 12 * at, line)
    assert canvas.read() == "It needs maintenance in a high-dimensional space."


def test_headings_pages_and_references_are_found(canvas):
    for heading, text in zip(["1 Boats", "2 Tides", "References"], PROSE, strict=True):
        canvas.setFont("Helvetica-Bold", 10)
        canvas.drawString(60, 720, heading)
        canvas.setFont("Helvetica", 10)
        draw(canvas, text)
        canvas.showPage()
    outline = parse(canvas.read())
    found = {
        (outline.sections[each.section].heading, each.page)
        for each in outline.sentences
        if each.role == "body"
    }
    assert found == {("1 Boats", 1), ("2 Tides", 2)}


def test_a_scanned_page_is_said_in_its_row(canvas, hiergnn, folders, tmp_path):
    draw(canvas, PROSE[0])
    canvas.showPage()
    canvas.rect(0, 0, 100, 100, fill=1)
    with pytest.warns(UserWarning, match="1 of 2 pages have no text layer"):
        canvas.read()
    hiergnn(
        "summarize",
        tmp_path / "a.pdf",
        "--model",
        folders["attn-gcn"],
        "--output",
        tmp_path / "o.jsonl",
    )
    assert "no text layer" in read_rows(tmp_path / "o.jsonl")[0]["warning"]
