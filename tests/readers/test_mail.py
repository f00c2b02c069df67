"""E-mail, and the encodings that mail and web pages declare."""

from email.message import EmailMessage

import pytest

from hf_hiergnn import read_document
from hf_hiergnn.document.parser import parse

NEWS = "The ferry stops on 1 June because its hull failed an inspection."
NOTE, OLDER = "Please see below.", "The ferry is sound."


def message(subject="Ferry", body=None, subtype="plain", sender="Ann <ann@example.org>"):
    made = EmailMessage()
    made["From"], made["Subject"] = sender, subject
    if body is not None:
        made.set_content(body, subtype)
    return made


def read(tmp_path, content):
    (tmp_path / "a.eml").write_bytes(bytes(content))
    return parse(read_document(tmp_path / "a.eml"))


def body_of(document):
    return list(map(document.text_of, document.body))


def test_every_text_part_is_read_in_order(tmp_path):
    mail = message(body=NOTE)
    mail.add_attachment(b"1", "image", "png", filename="north.png", disposition="inline")
    mail.add_attachment(f"<p>{NEWS}</p>", "html", disposition="inline")
    mail.add_attachment(OLDER, filename="old.txt")
    with pytest.warns(UserWarning, match=r"not read: north\.png, old\.txt\.$"):
        assert body_of(read(tmp_path, mail)) == [NOTE, NEWS]


@pytest.mark.parametrize(
    ("plain", "html"),
    [
        ("Your mail program cannot show this message. Please open it in a browser.", NEWS),
        (NEWS, "<img src='cid:a'>Logo"),
        (NEWS.replace("1", "91"), NEWS.replace("1", "<s>9</s>1")),
        ("", f"<table><tr><td>Logo</td></tr><tr><td><table><tr><td>{NEWS}</table></table>"),
        ("", f"<pre>{NEWS}</pre>"),
        ("", "<div>" * 400 + NEWS),
        ("", f"<div style='display:none'>{OLDER}</div><blockquote style='border: none'>{NEWS}"),
    ],
)
def test_of_two_versions_the_one_that_is_no_stub_is_read(tmp_path, plain, html):
    mail = message(body=plain)
    mail.add_alternative(html, "html")
    assert body_of(read(tmp_path, mail)) == [NEWS]


HEADERS = "From: Oren <oren@example.com>\nDate: Monday\nSubject: Re: Ferry\nTo: Ann"
THREAD = f"{NEWS}\n\nOn 1 May, Bo wrote:\n> {OLDER}"
OUTLOOK = HEADERS.replace("Date", "Sent")


@pytest.mark.parametrize(
    ("subject", "subtype", "rest"),
    [
        ("Look", "plain", f"---------- Forwarded message ---------\n{HEADERS}\n\n{THREAD}"),
        ("FW: Ferry", "plain", f"-----Original Message-----\n{OUTLOOK}\n\n{THREAD}"),
        (
            "FW: Ferry",
            "plain",
            f"{'_' * 32}\n{OUTLOOK}\n\n{NEWS}\n\nFrom: Bo\nSent: May\n\n{OLDER}",
        ),
        (
            "Fwd: Ferry",
            "plain",
            "Begin forwarded message:\n\n> " + f"{HEADERS}\n\n{THREAD}".replace("\n", "\n> "),
        ),
        (
            "Fwd: Ferry",
            "html",
            "<blockquote type=cite><div>Begin forwarded message:</div><br><div><b>From: </b>Oren "
            f"&lt;oren@example.com&gt;</div><div><b>Date: </b>Monday</div><p>{NEWS}</blockquote>",
        ),
        (
            "Fwd: Ferry",
            "html",
            "<p>-------- Forwarded Message --------</p><table><tr><th>Subject:</th><td>Ferry</td>"
            f"</tr><tr><th>From:</th><td>Oren &lt;oren@example.com&gt;</td></tr></table>{NEWS}",
        ),
        ("Fwd: Ferry", "enclosed", THREAD),
    ],
    ids=["Gmail", "Outlook", "Outlook thread", "Apple", "Apple HTML", "Thunderbird", "enclosed"],
)
def test_a_forwarded_message_is_body_under_its_sender(tmp_path, subject, subtype, rest):
    if subtype == "enclosed":
        mail = message(subject, NOTE)
        mail.add_attachment(message("Re: Ferry", rest, sender="Oren <oren@example.com>"))
    else:
        mail = message(subject, f"{NOTE}\n\n{rest}", subtype)
    document = read(tmp_path, mail)
    assert body_of(document) == [NOTE, NEWS]
    section = document.sections[document.sentences[document.body[1]].section]
    assert section.heading == "Forwarded message from Oren"


@pytest.mark.parametrize(
    "rest",
    [
        f"-----Original Message-----\n{OUTLOOK}\n\n{OLDER}",
        f"-----Original Message-----\n{OLDER}",
        f"On Mon, 2 Mar 2026, Oren <oren@example.com>\nwrote:\n\n{OLDER}",
        f"Bo wrote:\n> ---------- Forwarded message ---------\n> From: Oren\n>\n> {OLDER}",
        f"Bo wrote:\n> Begin forwarded message:\n>\n> From: Oren\n>\n> {OLDER}",
    ],
)
def test_what_a_reply_quotes_is_not_body(tmp_path, rest):
    document = read(tmp_path, message("RE: FW: Ferry", f"{NEWS}\n\n{rest}"))
    assert body_of(document) == [NEWS]
    assert OLDER in document.text


@pytest.mark.parametrize(
    "opening", ["From: Leeds\nTo: York\nDate: 2 May", "On 2 May the inspector wrote:"]
)
def test_what_only_looks_like_an_earlier_message_is_body(tmp_path, opening):
    assert NEWS in body_of(read(tmp_path, message(body=f"{NOTE}\n\n{opening}\n\n{NEWS}")))


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ("; delsp=yes", b"The refurbish \nment is  \n late."),
        ("", b"The \nrefurbishment is \nlate."),
    ],
)
def test_flowed_text_is_joined(tmp_path, options, lines):
    head = f"From: Ann\nContent-Type: text/plain; format=flowed{options}\n\n".encode()
    document = read(tmp_path, head + b"> It is \n> early. \n" + lines)
    assert body_of(document) == ["The refurbishment is late."]


PRICE = "We can’t start for 10–12 weeks, and it costs €4,500."


@pytest.mark.parametrize("label", ["iso-8859-1", "latin1", "us-ascii"])
def test_latin_1_means_windows_1252(tmp_path, label):
    head = f"Subject: =?{label}?Q?10=9612?=\nContent-Type: text/plain; charset={label}\n\n"
    assert read(tmp_path, (head + PRICE).encode("cp1252")).text == f"# 10–12\n\n{PRICE}"
    page = f'<html><head><meta charset="{label}"></head><body><article><p>{PRICE}'
    (tmp_path / "a.html").write_bytes(page.encode("cp1252"))
    assert read_document(tmp_path / "a.html") == PRICE
    (tmp_path / "a.txt").write_bytes(PRICE.encode("cp1252"))
    assert read_document(tmp_path / "a.txt", label) == PRICE


def test_utf_8_under_another_label_is_said(tmp_path):
    with pytest.warns(UserWarning, match="looks like UTF-8"):
        read(tmp_path, "From: A\nContent-Type: text/plain; charset=us-ascii\n\n£4".encode())


def test_a_character_that_cannot_be_decoded_is_said_and_joins_no_numbers(tmp_path):
    with pytest.warns(UserWarning, match="could not be decoded"):
        document = read(tmp_path, b"From: A\nContent-Type: text/plain; charset=utf-8\n\n10\x9612")
    assert body_of(document) == ["10\ufffd12"]
    (tmp_path / "a.txt").write_text("10\x9612")
    with pytest.warns(UserWarning, match="could not be decoded"):
        assert read_document(tmp_path / "a.txt") == "10\ufffd12"
