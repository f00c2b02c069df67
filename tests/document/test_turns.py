"""Who speaks, in chats and transcripts, and who does not, in reports."""

import pytest

from hf_hiergnn import read_document
from hf_hiergnn.document.parser import parse

MESSAGES = [
    ("Petra Voll", "The boiler broke again"),
    ("+44 7700 900123", "I can pay 900 pounds. Repay me by June"),
    ("Petra Voll", "<Media omitted>"),
    ("mina 🌷", "not yet\nGet a second quote"),
    ("Petra Voll", "ok"),
    ("mina 🌷", "good"),
]
SAID = [
    "Petra Voll: The boiler broke again",
    "+44 7700 900123: I can pay 900 pounds.",
    "+44 7700 900123: Repay me by June",
    "mina 🌷: not yet",
    "mina 🌷: Get a second quote",
    "Petra Voll: ok",
    "mina 🌷: good",
]


@pytest.mark.parametrize(
    "stamp",
    [
        "03/02/2026, 18:01 - ",
        "2/3/26, 6:01\u202fPM - ",
        "\u200e[03.02.26, 18:01:22] ",
        "[6:01 PM, 2/3/2026] ",
        "2026-02-03T18:01:22Z ",
        "[Feb 3, 2026 at 6:01 pm] ",
        "[00:01:22] ",
        "18:01\xa0-\xa0",
        "18:01:22\t From ",
    ],
)
def test_a_chat_is_turns_without_stamps_or_notices(tmp_path, stamp):
    lines = [f"{stamp}Petra added Mina.", *(f"{stamp}{name}: {text}" for name, text in MESSAGES)]
    (tmp_path / "a.txt").write_text(chat := "\n".join(lines))
    text = read_document(tmp_path / "a.txt")
    for document in (parse(chat), parse(text)):
        assert list(map(document.quote, document.body)) == SAID
    assert text.startswith(SAID[0])
    assert ":01" not in text


def test_nicknames_in_brackets_are_speakers():
    document = parse("[18:01] <ann> It broke. I rang.\n[18:02] <bo> good")
    assert [document.sentences[at].speaker for at in document.body] == ["ann", "ann", "bo"]
    assert document.quote(document.body[1]) == "ann: I rang."


@pytest.mark.parametrize(
    "text",
    [
        "09:00 Welcome: coffee\n09:30 Keynote: tides\n10:30 Break: tea\n11:00 Panel: boats",
        "2026-02-03 18:01 ERROR: Pump 2 failed\n2026-02-03 18:02 INFO: Pump 1 started",
        "2026-02-03 18:01 Pump 2 failed\n2026-02-03 18:02 Cause: a fuse\n2026-02-03 18:09 Mended",
    ],
)
def test_an_agenda_or_a_log_keeps_its_times(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert read_document(tmp_path / "a.txt").split() == text.split()


@pytest.mark.parametrize(
    "lines",
    [
        ["Revenue: Sales rose. Ferries led.", "Costs: Wages fell.", "Outlook: We expect growth."],
        ["Revenue: It rose 4%.", "Margin: It was 12%."] * 3,
        ["Revenue: It rose.", "Fares held.", "Trade grew.", "Staff: They left.", "Pay fell."] * 3,
    ],
)
def test_a_reports_labels_are_not_speakers(lines):
    assert {each.speaker for each in parse("\n\n".join(lines)).sentences} == {None}


def test_a_label_within_a_conversation_is_not_a_speaker():
    lines = ["Ann: How did we do?", "Bo: I have the figures.", "Revenue: £4m.", "Ann: Good."]
    speakers = [each.speaker for each in parse("\n".join(lines)).sentences]
    assert speakers == ["Ann", "Bo", None, "Ann"]
