import pytest
from support import tiny
from transformers import pipeline

from hf_hiergnn import SummarizationPipeline
from hf_hiergnn.summarize.options import Options

ENDING = "The violin and the compass were sold near the harbour bridge."
LONG = " ".join(
    [
        "The violin was lost. The compass was lost. The harbour was busy. The bridge was cold.",
        *(f"Shops closed early on day {day}." for day in range(90)),
        ENDING,
    ]
)


@pytest.mark.parametrize("name", ["bart", "stock-bart", "pointer"])
def test_the_last_sentence_reaches_the_decoder_and_changes_the_summary(folders, name, recwarn):
    summarize = pipeline("summarization", folders[name], whole_sentences=False, max_length=40)
    summarizer = summarize._summarizer
    read = summarizer.prepare(LONG, summarizer.request(Options())).parts[0].excerpt
    assert len(read.ids) <= summarizer.reader.limit < len(summarizer.reader.whole(LONG).ids)
    assert read.text.endswith(ENDING)
    assert summarize(LONG) != summarize(LONG.removesuffix(ENDING))
    assert not [each for each in recwarn if "unread" in str(each.message)]


def test_truncation_cuts_as_stock_does_and_says_how_much(folders):
    tokenizer = tiny.bart_tokenizer()
    inputs = tokenizer(LONG, truncation=True, max_length=tiny.POSITIONS, return_tensors="pt")
    summarize = pipeline("summarization", folders["stock-bart"])
    with pytest.warns(UserWarning, match=r"cut at 128 tokens: \d+ of its \d+ words"):
        [result] = summarize(LONG, truncation=True, return_tensors=True)
    assert result["summary_token_ids"].tolist() == tiny.stock_bart().generate(**inputs)[0].tolist()


def test_a_model_trained_on_long_inputs_attends_over_all_its_windows():
    model, tokenizer = tiny.bart(max_source_length=4096)
    [result] = SummarizationPipeline(model, tokenizer)(LONG, return_tensors=True)
    expected = model.generate(**tokenizer(LONG, return_tensors="pt"))[0]
    assert result["summary_token_ids"].tolist() == expected.tolist()


@pytest.mark.parametrize("text", ["x" * 5000, "word " * 900, "。" * 900], ids=lambda text: text[:4])
def test_a_long_text_with_no_sentences_is_still_summarized(folders, family, text):
    [result] = pipeline("summarization", folders[family])(text, explain=True)
    assert result["sentences"][-1]["end"] == len(text.rstrip())
