"""Each sentence is cited to where it came from, and no rule takes a chosen one away."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.writing import saying
from transformers import pipeline

from hf_hiergnn import read_document, write_summary
from hf_hiergnn.document import parser
from hf_hiergnn.selection.ranking import rank_by_words
from hf_hiergnn.summarize.brief import assemble_brief
from hf_hiergnn.summarize.decoding import Part, Written
from hf_hiergnn.summarize.excerpts import Excerpt
from hf_hiergnn.summarize.lengths import Lengths
from hf_hiergnn.summarize.rewrites import checked_rewrites

CLAIM = "Some staff wrongly claimed that the dam is safe for visitors."
FINDING = "The dam is safe for visitors."
PAGES = f"{CLAIM}\n\n\fTerns nest on the island each May.\n\n\f{FINDING}"
FINDINGS = [
    "The council found that total spending rose 40%.",
    "We recommend that this program be ended.",
    "They closed the northern pier in March.",
    "This cost the town two ferries.",
    "The north wall is safe for visitors.",
    "The north wall is not safe for visitors.",
    "The south wall is safe for visitors.",
    "Terns nest on the island each May.",
]


@pytest.fixture(scope="module")
def extract(folders):
    return pipeline("summarization", folders["documents"])


def cites(result):
    return {each["text"]: each["cites"] for each in result["sources"]}


def test_near_duplicates_are_cited_to_their_own_pages(extract):
    cited = cites(extract(PAGES, words=50, cite=True)[0])
    assert cited[CLAIM] == [{"file": None, "page": 1}]
    assert cited[FINDING] == [{"file": None, "page": 3}]


@pytest.mark.parametrize(("sentence", "page"), [(CLAIM, 1), (FINDING, 3)])
def test_a_written_sentence_is_cited_to_the_page_that_it_copies(folders, sentence, page):
    write = pipeline("summarization", folders["bart"])
    [result] = write(PAGES, cite=True, max_length=60, **saying(sentence))
    assert cites(result) == {sentence: [{"file": None, "page": page}]}


@pytest.mark.parametrize("name", ["bart", "documents"])
def test_near_duplicates_are_cited_to_their_own_files(hiergnn, folders, tmp_path, name):
    (tmp_path / "a.txt").write_text(CLAIM)
    (tmp_path / "b.txt").write_text(f"Terns nest on the island.\n\n\f{FINDING}")
    out, _ = hiergnn("summarize", tmp_path, "--combine", "--model", folders[name])
    assert f"{CLAIM} [a.txt]" in out
    assert f"{FINDING} [b.txt, p. 2]" in out


def test_python_writes_a_brief_with_a_range_of_pages_and_a_page(extract, tmp_path):
    (tmp_path / "a.txt").write_text("The mill will\freopen in the spring of next year.")
    [result] = extract(read_document(tmp_path / "a.txt"), explain=True)
    write_summary(result, tmp_path / "brief.md")
    write_summary(result, tmp_path / "page.html")
    assert "will reopen in the spring of next year. [a.txt, pp. 1-2]" in (
        (tmp_path / "brief.md").read_text()
    )
    assert "[a.txt, pp. 1-2]" in (tmp_path / "page.html").read_text()


def test_a_plain_string_is_cited_by_paragraph(extract, tmp_path):
    write_summary(extract(f"{CLAIM}\n\n{FINDING}", words=50, cite=True)[0], tmp_path / "a.md")
    assert f"{FINDING} [para. 2]" in (tmp_path / "a.md").read_text()


def test_writing_names_what_is_missing_and_spares_a_users_file(extract, tmp_path):
    with pytest.raises(ValueError, match="cite=True"):
        write_summary(extract(PAGES)[0], tmp_path / "a.md")
    [result] = extract(PAGES, cite=True)
    with pytest.raises(ValueError, match="explain=True"):
        write_summary(result, tmp_path / "a.html")
    (tmp_path / "a.md").write_text("Mine.")
    with pytest.raises(FileExistsError):
        write_summary(result, tmp_path / "a.md")
    assert (tmp_path / "a.md").read_text() == "Mine."


def test_a_users_own_sentences_are_kept_as_they_are(extract):
    sentences = ["It rained. It cleared by noon.", "# the ferry sailed at one"]
    [result] = extract({"sentences": sentences}, explain=True)
    assert [each["text"] for each in result["sentences"]] == sentences


@pytest.mark.parametrize("name", ["bart", "documents"])
def test_a_cited_brief_parses_its_text_once(hiergnn, folders, tmp_path, monkeypatch, name):
    parsed, build = [], parser._build
    monkeypatch.setattr(parser, "_build", lambda *given: parsed.append(given) or build(*given))
    report = Path(__file__).parents[2] / "examples/report.pdf"
    output = tmp_path / "brief.md"
    hiergnn("summarize", report, "--model", folders[name], "--words", 100, "--output", output)
    assert len(parsed) == 1
    assert "[report.pdf, p. " in output.read_text()


def brief_of(sentences, chosen, rewritten=None, leading=()):
    """Assemble a brief with room for all of the chosen sentences, which are its only candidates."""
    ranking = rank_by_words(parser.parse(" ".join(sentences)))
    ranking = replace(ranking, candidates=[at for at in ranking.candidates if at in chosen])
    ranking = replace(ranking, leading=list(leading))
    text = " ".join(sentences[at] for at in chosen)
    part = Part(Excerpt(text, text, [], []), Lengths(0, 99), chosen)
    rewrites = checked_rewrites(ranking, [Written(part, [], text=rewritten or "")], verify=False)
    return [each.text for each in assemble_brief(ranking, 1000, rewrites).sentences]


@given(st.permutations(FINDINGS), st.sets(st.integers(0, 7), min_size=1), st.booleans())
def test_no_rule_deletes_a_chosen_sentence(sentences, chosen, is_decoded):
    expected = [sentences[at] for at in sorted(chosen)]
    brief = brief_of(sentences, sorted(chosen), " ".join(expected) if is_decoded else None)
    assert sorted(each for each in brief if each in expected) == sorted(expected)


def test_a_repeat_is_given_once():
    assert brief_of([FINDING, CLAIM, FINDING], [0, 1, 2]) == [FINDING, CLAIM]


@pytest.mark.parametrize(
    ("source", "reversed_"),
    [
        ("None of the bridges failed the test.", "The bridges failed the test."),
        ("Nobody on the board opposed the plan.", "The board opposed the plan."),
        ("The crew sailed without a permit.", "The crew sailed with a permit."),
    ],
)
def test_a_sentence_that_loses_its_negation_gives_way_to_its_source(source, reversed_):
    written = f"{reversed_} {FINDING}"  # The opening is always quoted, so it must be the other.
    assert brief_of([source, FINDING], [0, 1], written, leading=[1]) == [FINDING, source]
