import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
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


def pieces(canvas, *runs, top=700):
    """Draw one line from (text, size, rise) runs, and return where each ends."""
    edges = [60]
    for text, size, rise in runs:
        canvas.setFont("Helvetica", size)
        canvas.drawString(edges[-1], top + rise, text)
        edges.append(edges[-1] + canvas.stringWidth(text))
    canvas.setFont("Helvetica", 10)
    return edges[1:]


def test_a_superscript_does_not_join_its_number(canvas):
    pieces(canvas, ("Pay $450", 10, 0), ("2", 6, 4), (" for 10", 10, 0), ("5", 6, 4), (".", 10, 0))
    assert canvas.read() == "Pay $450[^2] for 10⁵."


def test_struck_words_are_left_out_but_not_underlined_or_ruled_ones(canvas):
    ends = pieces(canvas, ("Pay ", 10, 0), ("nine hundred", 10, 0), (" 750 now.", 10, 0))
    canvas.line(ends[0], 703, ends[1], 703)
    canvas.line(ends[1], 698.5, ends[2], 698.5)
    canvas.line(0, 703, 500, 703)
    assert canvas.read() == "Pay 750 now."


def test_unseen_text_is_left_out_but_not_white_on_a_colour(canvas):
    draw(canvas, PROSE[0])
    canvas.drawString(60, -40, "An older draft.")
    (unseen := canvas.beginText(60, 500)).setTextRenderMode(3)
    unseen.textLine("It is invisible.")
    unseen.setTextRenderMode(0)
    canvas.drawText(unseen)
    canvas.rect(50, 390, 200, 30, fill=1)
    canvas.setFillGray(1)
    canvas.drawString(60, 600, "It is cancelled.")
    canvas.drawString(60, 400, "It is approved.")
    assert canvas.read() == f"{PROSE[0]}\n\nIt is approved."


def test_a_scans_invisible_text_is_read(canvas):
    canvas.drawInlineImage(Image.new("L", (4, 4), 240), 0, 0, 595, 842)
    (text := canvas.beginText(60, 700)).setTextRenderMode(3)
    text.textLines(textwrap.fill(PROSE[0], 90))
    canvas.drawText(text)
    assert canvas.read() == PROSE[0]


def test_an_accent_joins_the_letter_under_it(canvas):
    [end] = pieces(canvas, ("We don´t like the caf", 10, 0))
    canvas.drawString(end + 1, 700, "´")
    canvas.drawString(end, 700, "e now.")
    assert canvas.read() == "We don´t like the café now."


@pytest.mark.parametrize(("capital", "opening"), [("N", "Nobody"), ("A", "A rower"), ("A", "Any")])
def test_a_drop_capital_opens_its_word(canvas, capital, opening):
    [end] = pieces(canvas, (capital, 30, 0), top=688)
    draw(canvas, f"{opening[1:].strip()} knew it. {PROSE[0]}", left=end + 1)
    assert canvas.read() == f"{opening} knew it. {PROSE[0]}"


def test_a_filled_field_is_read(canvas):
    canvas.drawString(60, 700, "Decision:")
    canvas.acroForm.textfield(value="The grant is refused.", x=60, y=660, width=200, height=20)
    assert canvas.read() == "Decision:\n\nThe grant is refused."


def test_a_widely_spaced_line_stays_in_its_paragraph(canvas):
    full = "The court below, having heard all of the parties, abused its discretion by"
    canvas.drawString(60, 700, full)
    for at, word in enumerate(["dismissing", "Smith's", "claim", "where", "no"]):
        canvas.drawString(60 + 78 * at, 688, word)
    canvas.drawString(60, 676, "jurisdictional barrier looms.")
    assert (
        canvas.read() == f"{full} dismissing Smith's claim where no jurisdictional barrier looms."
    )


def test_headers_in_a_side_margin_or_a_deep_one_stay_out(canvas):
    texts = [story(seed, 12)["article"] for seed in range(4)]
    for number, text in enumerate(texts):
        draw(canvas, text, left=120, top=660, width=70)
        canvas.drawString(30, 660, "Boats")
        canvas.drawString(30, 636, str(161 + number))
        canvas.setFont("Helvetica", 8)
        canvas.drawString(220, 700, "Opinion of the Court")
        canvas.showPage()
        canvas.setFont("Helvetica", 10)
    assert canvas.read() == "\n\n\f".join(texts)


def test_small_type_below_a_rule_is_notes(canvas):
    draw(canvas, PROSE[0])
    canvas.setFont("Helvetica", 8)
    draw(canvas, "——————", top=600)
    draw(canvas, " ".join(PROSE[1:]), top=590)
    document = parse(canvas.read())
    assert " ".join(map(document.text_of, document.body)) == PROSE[0]
    assert PROSE[2] in document.text


@pytest.mark.parametrize("form", ["italic", "numeral", "bookmark"])
def test_a_heading_at_body_size_is_found(canvas, form):
    heading = {"italic": "Boats", "numeral": "II", "bookmark": "Boats, and who rows them"}[form]
    draw(canvas, PROSE[0], width=60)
    canvas.setFont("Helvetica-Oblique" if form == "italic" else "Helvetica", 10)
    canvas.drawString(195 if form == "numeral" else 60, 630, heading)
    canvas.setFont("Helvetica", 10)
    draw(canvas, PROSE[1], top=618, width=60)
    if form == "bookmark":
        canvas.bookmarkPage("here")
        canvas.addOutlineEntry(heading, "here")
    assert [each.heading for each in parse(canvas.read()).sections[1:]] == [heading]


def test_threads_can_read_pdfs_at_once(canvas, tmp_path):
    draw(canvas, " ".join(PROSE))
    text = canvas.read()
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(read_document, [tmp_path / "a.pdf"] * 64)) == {text}


def body_of(text):
    document = parse(text)
    return " ".join(map(document.text_of, document.body))


def test_small_type_that_opens_with_a_number_is_a_note_only_if_it_is_a_mark(canvas):
    draw(canvas, PROSE[0])
    pieces(canvas, ("They were counted.", 10, 0), ("12", 6, 4), top=620)
    canvas.setFont("Helvetica", 8)
    draw(canvas, f"789 pregnant smokers took part. {PROSE[1]}", top=590)
    draw(canvas, "12 See the register.", top=100)
    text = canvas.read()
    assert "789 pregnant smokers took part." in body_of(text)
    assert text.endswith("[^12]: See the register.")


def test_figures_at_the_foot_of_each_page_are_no_footer(canvas):
    for number in range(3):
        draw(canvas, PROSE[number])
        for left, cell in ((60, "Total"), (300, f"$1,96{number}"), (400, "(15%)")):
            canvas.drawString(left, 60, cell)
        canvas.showPage()
        canvas.setFont("Helvetica", 10)
    text = canvas.read()
    assert all(f"| Total | $1,96{number} | (15%) |" in text for number in range(3))


@pytest.mark.parametrize("leaders", ["", " " + "." * 30])
def test_a_figure_stays_beside_its_label(canvas, leaders):
    rows = [(f"Expenses of the harbour in {name}", "$13.8 to $14.8 billion") for name in "ABCD"]
    for number, (label, value) in enumerate(rows):
        canvas.drawString(60, 700 - 14 * number, label + leaders)
        canvas.drawString(290, 700 - 14 * number, value)
    assert canvas.read() == "\n".join(f"| {label} | {value} |" for label, value in rows)


def test_prose_in_a_narrow_column_is_no_label_of_a_figure(canvas):
    canvas.setFont("Helvetica", 8)
    draw(canvas, " ".join(PROSE), top=300)
    canvas.setFont("Helvetica", 10)
    draw(canvas, unfinished := f"{PROSE[0]} So the", width=35)
    assert body_of(canvas.read()).startswith(unfinished)


@pytest.mark.parametrize("rest", ["- 5 degrees at night.", "+ 5 degrees by day."])
def test_a_sign_at_the_start_of_a_wrapped_line_is_no_bullet(canvas, rest):
    canvas.drawString(60, 700, first := "The water in the harbour was measured at")
    canvas.drawString(60, 688, rest)
    assert body_of(canvas.read()) == f"{first} {rest}"
