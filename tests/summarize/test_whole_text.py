"""A text that fits reaches an abstractive model exactly as it was given."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import tiny
from support.stories import report
from transformers import BartForConditionalGeneration

from hf_hiergnn import SummarizationPipeline

BLOCKS = st.sampled_from(
    [
        "# Crash on start",
        "CHIEF COMPLAINT\nChest pain",
        "```\nKeyError: 'id'\n```",
        "| Item | Price |\n|---|---|\n| Tea | 4 |",
        "- boats\n- nets",
        "1. Open it.\n2. Close it.",
        "## References\n\nLee, A. Tides. 1999.",
        "Ann: We agree.\nBo: We do not.",
        "The mill will\nreopen.",
        "Figure 1: Tides",
    ]
)
GAPS = st.sampled_from(["\n\n", "\n", " ", "\r\n", "\f", "\t ", "\xa0"])
TEXTS = st.lists(st.tuples(GAPS, BLOCKS).map("".join), min_size=1, max_size=4).map("".join)
TOKENIZER = tiny.bart_tokenizer()


@pytest.fixture(scope="module")
def stock(folders):
    return BartForConditionalGeneration.from_pretrained(folders["stock-bart"])


@pytest.fixture(scope="module")
def summarize(stock):
    return SummarizationPipeline(stock, TOKENIZER)


def tokens(summarize, text, **options):
    [result] = summarize(text, whole_sentences=False, return_tensors=True, **options)
    return result["summary_token_ids"].tolist()


@given(TEXTS, st.integers(0, 4), st.integers(6, 30), st.integers(1, 3))
def test_stock_bart_gives_the_tokens_of_stock_generate(stock, summarize, text, least, most, beams):
    inputs = TOKENIZER(text, return_tensors="pt")
    assume(inputs.input_ids.shape[1] <= tiny.POSITIONS)
    options = {"min_length": least, "max_length": most, "num_beams": beams}
    assert summarize.preprocess(text).parts[0].excerpt.ids == inputs.input_ids[0].tolist()
    assert tokens(summarize, text, **options) == stock.generate(**inputs, **options)[0].tolist()


def test_truncation_cuts_the_raw_text(summarize):
    expected = TOKENIZER(report(), truncation=True, max_length=tiny.POSITIONS).input_ids
    with pytest.warns(UserWarning, match="cut"):
        [part] = summarize.preprocess(report(), truncation=True).parts
    assert part.excerpt.ids == expected


@pytest.mark.parametrize("name", ["note.txt", "note.md"])
def test_the_command_reads_a_file_as_the_pipeline_reads_its_text(
    hiergnn, folders, tmp_path, monkeypatch, name
):
    text = "# Crash\n\nIt stops\non start.\n\n```\nKeyError: 'id'\n```"
    (tmp_path / name).write_text(text)
    read, finish = [], SummarizationPipeline.postprocess

    def postprocess(self, planned):
        read.append(planned.parts[0].excerpt.text)
        return finish(self, planned)

    monkeypatch.setattr(SummarizationPipeline, "postprocess", postprocess)
    hiergnn("summarize", tmp_path / name, "--model", folders["stock-bart"])
    assert read == [text]
