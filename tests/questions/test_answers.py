"""Questions, with the real reranker and reader."""

import csv
import logging

import pytest
from support.stories import write_rows
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from hf_hiergnn import cross_encoders, write_summary
from hf_hiergnn.questions.reading import doubt_of
from hf_hiergnn.questions.search import READER, RERANKER

pytestmark = pytest.mark.pretrained
TEXT = """# Harbour Ferries annual report

Harbour Ferries carries passengers across the estuary. Our largest rival has 3,000 employees.
We have 36\x20\x20full-time employees. The MIDAS ticketing project was halted because its supplier
went bankrupt. We will not raise fares next year.

## Results

| £ thousand | 2022 | 2023 |
|---|---|---|
| Revenue | 4,210 | 4,880 |
| Profit for the year | 312 | 457 |
"""


@pytest.fixture(scope="module")
def ask():
    extract = pipeline("summarization", "attngcn-documents")
    return lambda query, text=TEXT, **options: extract(text, query=query, **options)[0]


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("How many people work for the company?", "36"),
        ("Why was the project cancelled?", "supplier\nwent bankrupt"),
        ("What was the profit in 2023?", "457"),
        ("What was the profit for the year?", "| 312 | 457 |"),
        ("Will fares go up?", "We will not raise fares next year."),
    ],
)
def test_the_answer_is_a_span_of_the_sentence_that_leads(ask, query, answer):
    result = ask(query, explain=True)
    text, start, end, score = map(result["answer"].get, ("text", "start", "end", "score"))
    assert answer in text == TEXT[start:end]
    assert 0.5 <= score <= 1
    first = result["sentences"][result["sources"][0]["sentences"][0]]
    assert first["start"] <= start < end <= first["end"]
    assert "warning" not in result


@pytest.mark.parametrize("options", [{}, {"words": 30}, {"words": 150}])
def test_a_row_comes_with_its_column_headings(ask, options):
    result = ask("What was the profit for the year?", verify=True, **options)
    row = "Profit for the year – 2022: 312; 2023: 457 (headings: £ thousand)"
    assert result["summary_text"].startswith(row)
    assert result["sources"][0]["support"] == 1


def test_a_question_that_the_text_does_not_answer_gets_a_warning_and_the_nearest_passages(ask):
    result = ask("Who is the chief executive of Harbour Ferries?")
    assert result["answer"] is None
    assert "does not seem to answer" in result["warning"]
    assert "Harbour Ferries" in result["summary_text"]
    assert ask("How do volcanoes erupt?")["summary_text"] == ""


def test_a_word_that_the_text_lacks_counts_against_an_answer_by_its_rarity():
    vocabulary = cross_encoders.cross_encoder(RERANKER).vocabulary
    everyday, rare, technical, name = (
        doubt_of(f"What did it cost in {word}?", [word], vocabulary)
        for word in ("money", "rent", "ribavirin", "London")
    )
    assert 0 == everyday < rare <= technical == name


@pytest.mark.parametrize("query", ["May the tenant store fuel?", "What may the tenant store?"])
def test_a_forbidden_item_is_never_the_answer_without_its_lead_in(ask, query):
    text = "The tenant shall not:\n\n(a) moor a boat at night; or\n\n(b) store fuel on the quay."
    result = ask(query, text)
    assert result["answer"]["text"] == text
    assert result["summary_text"].startswith("The tenant shall not: … (b) store fuel")


def test_a_text_in_another_language_is_not_read(ask):
    text = "Le moulin rouvrira au printemps prochain. Les travaux coûteront neuf millions d'euros."
    result = ask("Combien coûteront les travaux ?", text)
    assert (result["answer"], result["summary_text"][:11]) == (None, "Les travaux")
    assert "know only English" in result["warning"]


def test_any_model_quotes_the_same_answer(ask, folders):
    query = "Why was the project cancelled?"
    assert pipeline("summarization", folders["stock-bart"])(TEXT, query=query) == [ask(query)]


def test_the_command_the_brief_and_the_page_give_the_answer_first(ask, hiergnn, tmp_path):
    (path := tmp_path / "annual.md").write_text(TEXT, encoding="utf-8")
    query = "What was the profit in 2023?"
    command = "summarize", "--model", "attngcn-documents", "--query", query
    assert hiergnn(*command, path)[0].startswith("Answer: 457 [annual.md]\n\nProfit for")
    assert "**Answer:** 457 [annual.md]" in hiergnn(*command, path, "--cite")[0]
    write_summary(ask(query, explain=True), tmp_path / "page.html")
    assert "<strong>Answer:</strong> 457" in (tmp_path / "page.html").read_text(encoding="utf-8")

    hiergnn(
        *command, write_rows(tmp_path / "a.jsonl", [{"text": TEXT}]), "--output", tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["answer"] == "457"


def test_a_batch_of_pairs_gets_stock_transformers_scores():
    pairs = [("Who rows?", each) for each in ("Ann rows.", TEXT, "It is far across the estuary.")]
    name, revision = RERANKER[:2]
    model = AutoModelForSequenceClassification.from_pretrained(name, revision=revision)
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    stock = [model(**tokenizer(*pair, return_tensors="pt")).logits.item() for pair in pairs]
    ours = [each.logits.item() for each in cross_encoders.cross_encoder(RERANKER)(pairs)]
    assert ours == pytest.approx(stock, abs=1e-3)


def test_asking_for_int8_leaves_the_readers_logits_close():
    reader, pairs = cross_encoders.cross_encoder(READER), [("Who is the largest rival?", TEXT)]
    exact, fast = (reader.in_precision(each)(pairs)[0].logits for each in ("float32", "int8"))
    assert (exact - fast).abs().mean() < 0.08


def test_a_download_is_announced(monkeypatch, caplog):
    cross_encoders.cross_encoder(RERANKER)
    caplog.clear()
    cross_encoders.CrossEncoder(RERANKER, cross_encoders.CPU)
    assert "Downloading" not in caplog.text
    monkeypatch.setattr(cross_encoders, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(cross_encoders, "is_offline_mode", lambda: False)
    with caplog.at_level(logging.WARNING):
        cross_encoders.CrossEncoder(RERANKER, cross_encoders.CPU)
    assert f"Downloading {RERANKER.name} (90 MB)" in caplog.text
