import pytest
from support.stories import story
from transformers import pipeline

from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.selection.sets import choose

TEXT = story(0, 10)["article"]


@pytest.fixture(scope="module")
def extract(folders):
    return pipeline("summarization", folders["attn-gcn"])


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 3),
        ({"num_sentences": 1}, 1),
        ({"num_sentences": 99}, len(set(split_sentences(TEXT)))),
        ({"ratio": 0.7}, 7),
    ],
)
def test_it_returns_as_many_sentences_as_asked_verbatim_and_in_order(extract, options, count):
    [result] = extract(TEXT, explain=True, **options)
    chosen = [each["text"] for each in result["sentences"] if each["selected"]]
    assert len(chosen) == count
    assert result["summary_text"] == " ".join(chosen)


def test_a_repeated_trigram_is_blocked_unless_too_few_would_remain():
    sentences = ["The mill will reopen.", "So the mill will grind.", "Terns nest there."]
    assert choose(sentences, [0.9, 0.8, 0.1], 2) == [0, 2]
    assert choose(sentences, [0.9, 0.8, 0.1], 3) == [0, 1, 2]


def test_a_set_that_covers_more_beats_the_top_scores():
    words = [{"mill": 0.9}, {"mill": 0.9}, {"vote": 0.8}]
    chosen = choose(["a", "b", "c"], [0.5, 0.49, 0.48], 2, lambda index: (words[index], 1))
    assert chosen == [0, 2]


def test_a_cut_is_said(extract):
    with pytest.warns(UserWarning, match="went unread"):
        [result] = extract(TEXT, truncation=True, explain=True)
    assert len(result["sentences"]) < 10


@pytest.mark.parametrize(
    "options",
    [{"num_sentences": 0}, {"ratio": 2}, {"num_sentences": 2, "ratio": 0.5}, {"max_length": 9}],
)
def test_bad_lengths_are_refused(extract, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        extract(TEXT, **options)
