import json

import pytest
from support.stories import write_rows
from support.writing import saying
from transformers import pipeline

from hf_hiergnn.document.parser import parse
from hf_hiergnn.evaluation import check_support
from hf_hiergnn.support.matching import Matcher

TEXT = (
    "The library is closed on Monday. Mayor Ann Lee said that “repairs cannot wait” any longer. "
    "They will cost 55,000 pounds and take three weeks. The roof leaked all winter."
)


@pytest.mark.parametrize(
    ("sentence", "missing"),
    [
        ('Repairs take 3 weeks and 55000 pounds, as "repairs cannot wait", said Lee.', []),
        ("Later, repairs cost 55000.00 pounds.", []),
        ("Libraries are closed on Monday.", []),
        ("The EPA said that it costs 5,000 pounds.", ["The EPA", "5,000"]),
        ("Smith says that it takes four weeks.", ["Smith", "four"]),
        ("Ann Lee called it 'a disgrace' on Monday.", ["a disgrace"]),
    ],
)
def test_names_numbers_and_quotations_that_the_source_lacks_are_found(sentence, missing):
    assert Matcher(parse(TEXT)).missing(sentence) == missing


RULING = (
    "The tenant appealed in May. The flat was damp. The rent was high. Nobody mended the roof.\n\n"
    "Judge Ann Jones wrote the opinion. She awarded 900 pounds. Costs were reserved. It rained. "
    "The court rose early. Judge Smith was on leave for 12 weeks."
)


@pytest.mark.parametrize(
    ("sentence", "missing"),
    [
        ("Judge Smith wrote the opinion.", ["Judge Smith"]),
        ("She awarded 12 pounds.", ["12"]),
        ("Judge Jones awarded 900 pounds.", []),
        ("Jones wrote the opinion while Smith was on leave.", []),
    ],
)
def test_a_name_or_number_must_stand_in_the_evidence(sentence, missing):
    matcher = Matcher(parse(RULING))
    assert matcher.missing(sentence) == []
    shown, found = matcher.grounded(sentence, matcher.evidence(sentence))
    assert found == missing
    evidence = " ".join(map(matcher.document.text_of, shown))
    assert all((word in evidence) for word in ("Jones", "900") if word in sentence)
    assert not any(each in evidence for each in missing)


@pytest.mark.pretrained
def test_a_paraphrase_passes_and_a_wrong_name_does_not_in_a_batch_or_alone():
    said = ["The renter lodged an appeal in May.", "Judge Smith wrote the opinion.", "It rained."]
    checks = check_support(RULING, " ".join(said))
    assert [each["supported"] for each in checks] == [True, False, True]
    alone = [check_support(RULING, each)[0]["support"] for each in said]
    assert [each["support"] for each in checks] == pytest.approx(alone, abs=1e-4)


@pytest.mark.pretrained
def test_a_contradiction_in_the_sources_own_words_is_not_supported():
    summary = "Repairs will cost 55,000 pounds. The roof never leaked in winter. Call 555 0100."
    true, false, invented = checks = check_support(TEXT, summary)
    assert [each["supported"] for each in checks] == [True, False, False]
    assert 1 >= true["support"] > false["support"] >= invented["support"] == 0
    assert [TEXT[start:end] for start, end in false["evidence"]] == ["The roof leaked all winter."]
    assert invented["missing"] == ["Call", "555", "0100"]


@pytest.mark.pretrained
def test_verify_adds_the_check_to_sources(folders, hiergnn, tmp_path):
    said = "The roof leaked all winter. Lee sold a map."
    [result] = pipeline("summarization", folders["bart"])(
        TEXT, verify=True, max_length=100, **saying(said)
    )
    assert result["sources"] == check_support(TEXT, said)
    rows = write_rows(
        tmp_path / "a.jsonl",
        [{"id": "a", "text": TEXT, "summary": "The roof leaked all winter.", "summary_text": said}],
    )
    hiergnn(
        "evaluate",
        "--test-file",
        rows,
        "--predictions",
        rows,
        "--analyses",
        "support",
        "--output-dir",
        tmp_path,
    )
    shares = json.loads((tmp_path / "scores.json").read_text())["analyses"]["support"]
    assert (shares["predictions"]["supported"], shares["references"]["supported"]) == (50, 100)
