import csv
import json

import pytest
from support.stories import write_rows

from hf_hiergnn.evaluation.key_facts import states

TEXT = "Net sales increased 18.2% to $3.2 billion. The board approved a new dividend. It rained."
FACTS = ["Net sales increased 18.2%", "The board approved a dividend", "Ten stores closed"]


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("It rained. Net sales were increasing by 18.2% to $3.2 billion.", True),
        ("Net sales increased 18.3% to $3.2 billion.", False),
        ("Net sales increased. It was 18.2% and $3.2 billion.", False),
        ("", False),
    ],
)
def test_one_sentence_needs_the_numbers_and_most_terms(summary, expected):
    assert states(summary, ["Profit fell", "Net sales increased 18.2% to $3.2 billion"]) == expected


def scored(hiergnn, table, status=0):
    predictions = table.with_name("predictions.jsonl")
    write_rows(predictions, [{"id": "1", "summary_text": "The board approved a new dividend."}])
    folder = table.with_name("scores")
    files = "--test-file", table, "--predictions", predictions, "--output-dir", folder
    _, printed = hiergnn("evaluate", *files, "--baselines", "lead-2", status=status)
    return printed if status else json.loads((folder / "scores.json").read_text())


@pytest.mark.parametrize(
    "cell",
    [
        "\r\n".join(FACTS) + "\n\n",
        json.dumps(FACTS),
        json.dumps([{"fact": "Something else.", "quotes": [each]} for each in FACTS]),
    ],
    ids=["lines", "list", "quotes"],
)
def test_evaluate_scores_the_facts_of_rows_with_no_summary(hiergnn, tmp_path, cell):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Text", "Facts"], [TEXT, cell]])
    scores = scored(hiergnn, tmp_path / "a.csv")
    lead = scores["comparisons"]["lead-2"]
    assert (scores["key_facts"], scores["first_fact"]) == pytest.approx((100 / 3, 0))
    assert (lead["key_facts"], lead["first_fact"]) == pytest.approx((200 / 3, 100))
    assert lead["difference"]["key_facts"]["mean"] == pytest.approx(-100 / 3)


@pytest.mark.parametrize("facts", [None, [3], [{"quote": "x"}], "[not json"])
def test_facts_that_cannot_be_read_are_named(hiergnn, tmp_path, facts):
    write_rows(tmp_path / "a.jsonl", [{"text": TEXT, "facts": facts}])
    assert "Row 1" in scored(hiergnn, tmp_path / "a.jsonl", status=1)


def test_a_column_of_that_name_does_not_stop_a_table_with_summaries(hiergnn, tmp_path):
    write_rows(tmp_path / "a.jsonl", [{"text": TEXT, "summary": "Sales rose.", "facts": 3}])
    assert "key_facts" not in scored(hiergnn, tmp_path / "a.jsonl")
