"""The forms in which `Rouge` takes predictions and references."""

import evaluate
import pytest
from rouge_score.rouge_scorer import RougeScorer

from hf_hiergnn.evaluation import Rouge

PREDICTION = "The pool closes in May."
REFERENCES = ["May in closes pool the.", "The pool closes for the summer.", "A leak shuts it."]


@pytest.mark.parametrize("mark", ["<n>", "<q>"])
def test_marks_between_sentences_are_line_breaks(mark):
    marked, lined = f"it opens in june{mark}the pool closes", "the pool closes\nit opens in june"
    for pair in ((marked, lined), (lined, marked)):
        scores = Rouge().compute(predictions=pair[:1], references=pair[1:])
        assert scores["rouge1"] == scores["rougeLsum"] == 100


@pytest.mark.parametrize("reference", ["The mill closes in May.", "It shuts."])
def test_two_bare_strings_are_one_row(reference):
    expected = Rouge().compute(predictions=[PREDICTION], references=[reference])
    assert Rouge().compute(predictions=PREDICTION, references=reference) == expected


def test_each_measure_takes_the_best_of_several_references():
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)
    mixed = Rouge().compute(predictions=[PREDICTION] * 2, references=[REFERENCES[1], REFERENCES])
    combined = evaluate.combine([Rouge()])
    combined.add(prediction=PREDICTION, reference=REFERENCES)
    alone = combined.compute()
    for name in scorer.rouge_types:
        scores = [100 * scorer.score(text, PREDICTION)[name].fmeasure for text in REFERENCES]
        assert alone[name] == pytest.approx(max(scores))
        assert mixed[name] == pytest.approx((scores[1] + max(scores)) / 2)


@pytest.mark.parametrize("references", [[[]], [None], "ab", ["a", "b", "c"]])
def test_a_prediction_without_its_reference_is_refused(references):
    predictions = ["a"] if references in ([[]], [None]) else ["a", "b"]
    with pytest.raises(ValueError, match="reference"):
        Rouge().compute(predictions=predictions, references=references)
