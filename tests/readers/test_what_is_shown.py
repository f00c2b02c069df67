"""The text is what a person sees: not what is hidden or struck out, and all that is shown."""

from email.message import EmailMessage

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from reportlab.pdfbase.rl_codecs import RL_Codecs
from support.stories import story

from hf_hiergnn import read_document
from hf_hiergnn.document.parser import parse
from hf_hiergnn.readers.formats.glyphs import in_symbol_font

PROSE = story(0, 8)["article"]


def read(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_document(path)


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


RAISED = '<w:vertAlign w:val="superscript"/>'
DROP_DOWN = (
    '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/>'
    '<w:listEntry w:val="is"/><w:listEntry w:val="is not"/></w:ddList></w:ffData></w:fldChar></w:r>'
    "<w:r><w:instrText> FORMDROPDOWN </w:instrText></w:r>"
    '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
)


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (run("$450") + run("2", RAISED), "$450[^2]"),
        (run("10") + run("-5", RAISED), "10⁻⁵"),
        (run("10") + run("1", RAISED) + run("2", RAISED + "<w:b/>"), "10¹²"),
        (run("$450") + run("1", RAISED) + run("2", RAISED + "<w:b/>"), "$450[^12]"),
        (run("10") + run("5", '<w:position w:val="8"/>'), "10⁵"),
        (run("21") + run("st", RAISED), "21st"),
        (run("3") + "<w:r><w:noBreakHyphen/></w:r>" + run("5"), "3-5"),
        ('<w:r><w:sym w:font="Symbol" w:char="F02D"/></w:r>' + run("20"), "−20"),
        (run("m", '<w:rFonts w:ascii="Symbol"/>') + run("m"), "μm"),
        (run("900 ", "<w:strike/>") + run("800 ", "<w:dstrike/>") + run("750"), "750"),
        (run("draft ", "<w:vanish/>") + run("final", '<w:vanish w:val="0"/>'), "final"),
        (run("draft ", '<w:rStyle w:val="Note"/>') + run("final"), "final"),
        (run("draft ", '<w:color w:val="FFFFFF"/>') + run("final"), "final"),
        (run("seen", '<w:color w:val="FFFFFF"/><w:shd w:fill="000000"/>'), "seen"),
        (DROP_DOWN, "is not"),
    ],
)
def test_word(tmp_path, runs, shown):
    document = docx.Document()
    document.styles.add_style("Note", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.hidden = True
    paragraph = f"<w:p {nsdecls('w')}>{run('It is ')}{runs}{run(' now.')}</w:p>"
    document.element.body.insert(0, parse_xml(paragraph))
    document.save(tmp_path / "a.docx")
    assert read_document(tmp_path / "a.docx") == f"It is {shown} now."


def test_the_symbol_font_agrees_with_reportlabs_codec():
    RL_Codecs.register()
    codes = b"abcpqzSXY\xa3\xa5\xae\xb0\xb1\xb3\xb4\xb8\xb9\xbb\xc6\xce\xd6\xde\xe5\xf2"
    assert in_symbol_font(codes.decode("latin-1"), "Symbol") == codes.decode("symbol")


def test_prose_in_a_headings_style_is_body(tmp_path):
    document = docx.Document()
    for text in ("Judgment", PROSE, "The appeal is therefore dismissed."):
        document.add_heading(text, 1)
    document.save(tmp_path / "a.docx")
    found = read_document(tmp_path / "a.docx")
    assert found == f"# Judgment\n\n{PROSE}\n\nThe appeal is therefore dismissed."


@pytest.mark.parametrize("ending", ["html", "md"])
@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("$450<sup>2</sup> for 10<sup>5</sup>", "$450[^2] for 10⁵"),
        ("<s>900</s> <del>800</del> 750", "750"),
        ('<span hidden>a</span><span style="display: none">b</span>750', "750"),
        ('<span style="text-decoration: line-through">900</span> 750', "750"),
        ("<select><option>is</option><option selected>is not</option></select>", "is not"),
    ],
)
def test_html(tmp_path, ending, markup, shown):
    page = f"<html><body><article><p>{PROSE} It is {markup} now.</p></article></body></html>"
    assert read(tmp_path / f"a.{ending}", page) == f"{PROSE} It is {shown} now."


@pytest.mark.parametrize(
    ("sheet", "shown"),
    [
        ("article .a { display: none }", ""),
        ("#b, q { visibility: hidden !important } .a { visibility: visible }", ""),
        (".a { font-size: 0 }", ""),
        (".a { color: #fff }", ""),
        (".a { color: #fff } article { background: navy }", " More."),
        (".a { display: none } @media (min-width: 40em) { .a { display: inline } }", " More."),
        ("@media print { .a { display: none } } .a::after { display: none }", " More."),
    ],
)
def test_a_style_sheet_hides_text(tmp_path, sheet, shown):
    page = f"<style>{sheet}</style><article><p>{PROSE} <span class=a id=b>More.</span></article>"
    assert read(tmp_path / "a.html", page) == PROSE + shown


def test_a_page_that_its_script_will_show_is_read(tmp_path):
    head = "<style>article { display: none }</style><script src=show.js></script>"
    assert read(tmp_path / "a.html", f"{head}<article><p>{PROSE}</p></article>") == PROSE


def test_unclosed_tags_lose_no_paragraph(tmp_path):
    paragraphs = [f"Paragraph {at} says that the council met and agreed." for at in range(400)]
    body = "".join(f"<font size=2>{each}<br><br>\n" for each in paragraphs)
    text = read(tmp_path / "a.html", f"<html><body><article>{body}")
    assert text.split() == " ".join(paragraphs).split()
    with pytest.raises(ValueError, match="limit of 2,048"):
        read(tmp_path / "a.html", f"<html><body>{'<div>' * 3000}{PROSE}")


@pytest.mark.parametrize(
    "text",
    [
        "<html>\n\nPay 10⁵ now.\n\n</html>",
        '+++\ntitle = "A"\n+++\n\nPay 10⁵ now.',
        "Pay ~~9~~ <del>8</del> 10<sup>5</sup> now.",
        "Pay <s>10⁵ now.",
    ],
)
def test_markdown(tmp_path, text):
    assert read(tmp_path / "a.md", text) == "Pay 10⁵ now."


def test_deep_markdown_is_read_whole_or_refused(tmp_path):
    def nested(levels):
        return "".join(f"{'  ' * at}- Item {at}.\n" for at in range(levels)) + "\nThe end."

    assert read(tmp_path / "a.md", nested(49)).endswith("Item 48.\n\nThe end.")
    with pytest.raises(ValueError, match="limit of 49"):
        read(tmp_path / "a.md", nested(50))
    assert read(tmp_path / "a.md", f"---\na: {'[' * 900}\n---\n\nThe end.").endswith("The end.")


def test_control_codes_are_left_out(tmp_path):
    text = "It turns \x1b[31mred and \x1b]0;TITLE\x07stays \x9b1mso\x07."
    for name in ("a.txt", "a.md"):
        assert read(tmp_path / name, text) == "It turns red and stays so."


@pytest.mark.parametrize(
    ("cues", "said"),
    [
        (["a", "a\nb", "a\nb\nc", "b\nc\nd"], "a b c d"),
        ([" \n<c>a</c>", "a\n ", "a\n<c>b</c>", "b\n "], "a b"),
        (["No.", "No.", "Never."], "No. No. Never."),
    ],
)
def test_rolling_captions_give_each_line_once(tmp_path, cues, said):
    timed = (f"00:00:0{at}.000 --> 00:00:0{at + 1}.000\n{cue}" for at, cue in enumerate(cues))
    assert read(tmp_path / "a.vtt", "\n\n".join(["WEBVTT", *timed])) == said


@pytest.mark.parametrize(
    ("subtype", "body"),
    [
        ("plain", "It costs £52,000.\n\nOn Friday, Bo wrote:\n> It costs £40,000."),
        ("plain", "It costs £52,000.\n\nFrom: Bo\nSent: Friday\n\nIt costs £40,000."),
        ("html", "<p>It costs £52,000.</p>Bo wrote:<blockquote>It costs £40,000.</blockquote>"),
    ],
)
def test_what_an_email_quotes_is_not_its_senders(tmp_path, subtype, body):
    message = EmailMessage()
    message["From"], message["Subject"] = "Ann <ann@example.org>", "Café plans"
    message.set_content(body, subtype, cte="quoted-printable")
    message.add_attachment(b"1", "application", "pdf", filename="costs.pdf")
    with pytest.warns(UserWarning, match=r"attachments were not read: costs\.pdf"):
        text = read(tmp_path / "a.eml", message.as_bytes().replace(b"\n", b" \r"))
    document = parse(text)
    assert text.startswith("# Café plans\n\nFrom: Ann <ann@example.org>")
    assert list(map(document.text_of, document.body)) == ["It costs £52,000."]
    assert "£40,000" in text.partition("Quoted:")[2]


def test_slides(tmp_path):
    deck = pptx.Presentation()
    hidden, slide = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    hidden.shapes.title.text, slide.shapes.title.text = PROSE, "The plan"
    hidden.element.set("show", "0")

    def box(text, left=0):
        shape = slide.shapes.add_textbox(left, 0, 100, 100)
        shape.text = text
        return shape

    box("Off the slide", deck.slide_width + 1)
    box("Hidden").element.nvSpPr.cNvPr.set("hidden", "1")
    for text, look in (("9", {"strike": "sngStrike"}), ("5", {"baseline": "30000"})):
        (added := box("Lift 10").text_frame.paragraphs[0].add_run()).text = text
        added.font._element.attrib.update(look)
    compatibility = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
    alternatives = etree.SubElement(slide.shapes._spTree, f"{compatibility}AlternateContent")
    for name in ("Choice", "Fallback"):
        etree.SubElement(alternatives, compatibility + name).append(box("An equation").element)

    points = "".join(f'<pt modelId="{n}"><p><r><t>Step {n}</t></r></p></pt>' for n in (2, 1))
    links = "".join(f'<cxn srcId="0" destId="{n}" srcOrd="{n}"/>' for n in (2, 1))
    model = f'<model xmlns="urn:d"><pt modelId="0" type="doc"/>{points}{links}</model>'
    data = Part(PackURI("/ppt/diagrams/data1.xml"), "text/xml", slide.part.package, model.encode())
    relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = slide.part.relate_to(data, f"{relations}/diagramData")
    frame = slide.shapes.add_table(1, 1, 0, 0, 100, 100).element.graphic.graphicData
    frame.clear()
    frame.set("uri", "http://schemas.openxmlformats.org/drawingml/2006/diagram")
    etree.SubElement(frame, "{urn:d}relIds", {f"{{{relations}}}dm": link})

    deck.save(tmp_path / "a.pptx")
    items = ["Lift 10", "Lift 10⁵", "An equation", "Step 1", "Step 2"]
    assert read_document(tmp_path / "a.pptx") == "\n\n- ".join(["\f## The plan", *items])
