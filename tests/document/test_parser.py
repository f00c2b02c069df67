import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.stories import report

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.readers.rows import flowed

PROSE = "The old mill on the harbour wall will reopen in the spring of next year."


def roles(text):
    document = parse(text)
    return {document.text_of(at): each.role for at, each in enumerate(document.sentences)}


def test_a_sentence_knows_its_section_its_page_and_its_role():
    document = parse(report(sections=3, sentences=2))
    found = [
        (document.sections[each.section].heading, each.page)
        for each in document.sentences
        if each.role == "body"
    ]
    assert found == [("Part A", 1)] * 2 + [("Part B", 2)] * 2 + [("Part C", 3)] * 2
    assert {each.role for each in document.sentences} == {"heading", "body", "table", "reference"}


@pytest.mark.parametrize(
    ("part", "role"),
    [
        ("Figure 2: The wheel, seen from the quay.", "caption"),
        ("Table 1 shows that the wheel is sound.", "body"),
        ("Tides and currents . . . . . . . . 12", "contents"),
        ("*****", "other"),
        ("[^1]: Counted in May.", "footnote"),
        ("[3] Lee, A. (1999) Tides", "reference"),
        ("2.1 Methods and costs", "heading"),
        ("SEC. 2. FINDINGS.", "heading"),
        ("Note: the wheel is old.", "body"),
        ("1. Buy flour\n2. Sell bread", "body"),
        ("```\nx = 1\n```", "code"),
    ],
)
def test_each_kind_of_part_gets_its_role(part, role):
    found = roles(f"{PROSE}\n\n{part}\n\n{PROSE}")
    assert found.pop(PROSE) == "body"
    assert set(found.values()) == {role}


def test_running_headers_and_page_numbers_are_no_body():
    pages = [f"Harbour Trust, 2024\n{PROSE}\n{number}" for number in range(1, 4)]
    assert {text for text, role in roles("\n\f".join(pages)).items() if role == "body"} == {PROSE}


def test_a_sentence_goes_on_over_a_page_break():
    document = parse(flowed("The mill will\freopen soon. It rained.\fTerns nest."))
    assert [document.quote(at) for at in document.body] == [
        "The mill will reopen soon.",
        "It rained.",
        "Terns nest.",
    ]
    assert [each.page for each in document.sentences] == [1, 2, 3]


@pytest.mark.parametrize("text", ["# Only a title", "| a | b |", "*****"])
def test_a_text_with_no_body_still_has_something_to_summarize(text):
    assert parse(text).body == [0]


def test_a_turns_sentences_keep_their_speaker_and_no_one_elses():
    turns = [
        "Ann: We sail. It is calm.",
        "Mr. Bo Li (Dock, Ind.): No. It will blow.",
        "Ann: Fine.",
        "",
        "They left.",
    ]
    document = parse(flowed("\n".join(turns)))
    assert [document.quote(at) for at in document.body][1::2] == [
        "Ann: It is calm.",
        "Mr. Bo Li (Dock, Ind.): It will blow.",
        "They left.",
    ]


@pytest.mark.parametrize(
    "first", ["It was built in 1932.[4]", "It lowers the pressure.12", "It fell.[2][3]"]
)
def test_a_footnote_mark_ends_the_sentence_before_it(first):
    assert split_sentences(f"{first} Side effects are rare.") == [first, "Side effects are rare."]


PIECES = [
    "# ",
    "| ",
    "\n",
    "\n\n",
    "\f",
    "Ann: ",
    "Bo: ",
    "- ",
    "```",
    "Mill",
    " turns",
    ". ",
    "12",
    "References",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_word_is_lost_by_tidying_or_by_parsing(text):
    assert flowed(text).split() == text.split()
    document = parse(text)
    spans = [each[:2] for each in document.sentences]
    assert spans == sorted(spans)
    kept = "".join(text[start:end] for start, end in spans)
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))


def test_a_turn_that_opens_with_a_name_in_capitals_lasts_until_the_next():
    turns = [
        "CHAIR ROSS. Good day. We cut the rate.\n\nGrowth has slowed.",
        "AMY McKEE. Is that wise?",
        "CHAIR ROSS. It is.",
        "Mr. LEE. And next year?",
        "CHAIR ROSS. We shall see.",
    ]
    document = parse("\n\n".join(turns))
    assert list(map(document.quote, document.body)) == [
        "CHAIR ROSS: Good day.",
        "CHAIR ROSS: We cut the rate.",
        "CHAIR ROSS: Growth has slowed.",
        "AMY McKEE: Is that wise?",
        "CHAIR ROSS: It is.",
        "Mr. LEE: And next year?",
        "CHAIR ROSS: We shall see.",
    ]


def test_the_clauses_of_a_contract_are_not_speakers():
    names = ["NOTICES", "GOVERNING LAW", "WAIVER", "TERM"]
    document = parse("\n\n".join(f"{name}. The usual terms apply." for name in names))
    assert {each.speaker for each in document.sentences} == {None}


@pytest.mark.parametrize(
    "markers",
    [("(a)", "(i)", "(ii)", "(b)"), ("(h)", "1.", "2.", "(i)"), ("-", "  -", "  -", "-")],
    ids=" ".join,
)
def test_an_item_has_the_lead_ins_of_the_lists_that_it_stands_in(markers):
    items = ["store:", "fuel;", "paint;", "keep pigs."]
    lines = [f"{marker} {item}" for marker, item in zip(markers, items, strict=True)]
    document = parse("\n\n".join(["The tenant shall not:", *lines, "Rent is due in May."]))
    assert list(map(document.lead_ins, range(6))) == [[], [0], [0, 1], [0, 1], [0], []]


def test_items_that_have_lost_their_bullets_keep_their_lead_in():
    document = parse(
        "The new rules will:\n\nban fuel on the quay; and\n\nraise the rent.\n\nThat is all."
    )
    assert list(map(document.lead_ins, range(4))) == [[], [0], [0], []]


def test_a_numbered_paragraph_does_not_introduce_the_next():
    document = parse("1. The letter said this:\n\n2. I turn to the costs of the claim.")
    assert document.lead_ins(1) == []


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
@pytest.mark.parametrize("number", ["49.", "4.12.", "“49."])
def test_a_paragraphs_number_is_no_sentence(number, gap):
    document = parse(f"{PROSE}{gap}{number}{gap}The appeal is dismissed.")
    assert number not in map(document.text_of, document.body)
    assert document.text_of(document.body[-1]).endswith("The appeal is dismissed.")


@pytest.mark.parametrize("bullet", "-*+–•·▪◦●■►")
def test_every_bullet_opens_an_item_and_is_no_part_of_it(bullet):
    document = parse(f"The tenant shall not:\n{bullet} store fuel\n{bullet} keep pigs")
    assert [document.quote(at) for at in (1, 2)] == [
        "The tenant shall not: store fuel",
        "The tenant shall not: … keep pigs",
    ]


@pytest.mark.parametrize(
    "entry", ["{}\t{}", "{} ........ {}", "{} …… A-{}", "| {} | {} |", "- {}", "{} {}"]
)
def test_a_table_of_contents_is_no_prose(entry):
    titles = ["Why the mill closed", "What the wheel needs, and what it costs", "Who will pay"]
    lines = [entry.format(title, 3 + number) for number, title in enumerate(titles)]
    document = parse("\n\n".join([*lines, *(f"# {title}\n\n{PROSE}" for title in titles)]))
    assert [each.role for each in document.sentences[:3]] == ["contents"] * 3
    assert list(map(document.text_of, document.body)) == [PROSE] * 3


def test_a_long_entry_with_leaders_is_contents_and_a_list_of_figures_is_not():
    assert set(roles(f"{PROSE[:-1] * 4} {'.' * 40} I-12").values()) == {"contents"}
    rows = "| Boats | 40 |\n| Piers | 7 |\n| Staff | 12 |"
    text = "\n\n".join([rows, *(f"# {name}\n\n{PROSE}" for name in ("Boats", "Piers", "Staff"))])
    assert roles(text)["| Piers | 7 |"] == "table"
