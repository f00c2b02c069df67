"""What people expect of any transformers pipeline."""

import copy
import pickle
import sys

import datasets
import pytest
import torch
from datasets.fingerprint import Hasher
from support import tiny
from support.processes import run
from support.stories import TEXTS, read_rows, stories, write_rows
from torch.testing import assert_close
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from hf_hiergnn import SummarizationPipeline

TEXT = TEXTS[4]


@pytest.fixture
def summarize(folders):
    return pipeline("summarization", folders["bart"])


def test_it_is_pickled_copied_and_hashed_alike_before_and_after_use(folders, family):
    summarize = pipeline("summarization", folders[family])
    fresh = Hasher.hash(summarize)
    expected = [{"summary_text": each["summary_text"]} for each in summarize(TEXTS, explain=True)]
    for twin in (pickle.loads(pickle.dumps(summarize)), copy.deepcopy(summarize)):
        assert twin(TEXTS) == expected
    assert (
        Hasher.hash(summarize) == fresh == Hasher.hash(pipeline("summarization", folders[family]))
    )


def test_the_example_summarizes_a_table_on_two_workers(summarize, folders, tmp_path):
    rows = [*stories(5), {"id": "blank", "article": " ", "summary": ""}]
    table = write_rows(tmp_path / "in.jsonl", rows)
    run(sys.executable, "examples/workers.py", table, tmp_path / "out.jsonl", folders["bart"])
    *good, bad = read_rows(tmp_path / "out.jsonl")
    assert [row["summary_text"] for row in good] == [
        each["summary_text"] for each in summarize(TEXTS[:5])
    ]
    assert "blank" in bad["error"]


def test_a_failed_text_can_keep_its_place(summarize):
    first, blank, number, last = summarize(
        [TEXTS[0], " ", 7, TEXTS[1]], on_error="return", batch_size=4
    )
    assert [first, last] == summarize(TEXTS[:2])
    assert ("blank" in blank["error"], "string" in number["error"]) == (True, True)


def test_a_stream_has_a_length_and_yields_what_comes_before_a_bad_text(summarize):
    stream = summarize(
        KeyDataset(datasets.Dataset.from_dict({"text": [*TEXTS[:2], " "]}), "text"), batch_size=4
    )
    assert len(stream) == 3
    assert next(stream) + next(stream) == summarize(TEXTS[:2])
    with pytest.raises(ValueError, match="Text 2"):
        next(stream)


def tokens(summarize, **options):
    return len(summarize(TEXT, return_tensors=True, **options)[0]["summary_token_ids"])


def test_a_calls_length_beats_the_constructors_under_either_name(folders):
    assert tokens(pipeline("summarization", folders["bart"], max_new_tokens=12), max_length=7) == 7
    assert tokens(pipeline("summarization", folders["bart"], max_length=12), max_new_tokens=6) == 7


def test_its_generation_config_shows_the_defaults_and_takes_changes(summarize):
    assert summarize.generation_config.num_beams == tiny.DECODING["num_beams"]
    summarize.generation_config.max_length = 8
    assert tokens(summarize) == tokens(copy.deepcopy(summarize)) == 8
    assert summarize.model.generation_config.max_length == tiny.DECODING["max_length"]


def test_an_assistant_can_be_named(folders):
    plain = pipeline("summarization", folders["stock-bart"], num_beams=1)
    assisted = pipeline(
        "summarization", folders["stock-bart"], num_beams=1, assistant_model=folders["stock-bart"]
    )
    assert assisted(TEXT) == plain(TEXT)


class StockStyle(SummarizationPipeline):
    def _sanitize_parameters(self, mark="", **options):
        before, forward, _ = super()._sanitize_parameters(**options)
        return before, forward, {"mark": mark}

    def preprocess(self, inputs, **parameters):
        return super().preprocess(inputs.removeprefix("Text: "), **parameters)

    def _forward(self, model_inputs):
        return super()._forward(model_inputs)

    def postprocess(self, model_outputs, mark=""):
        return [
            {"summary_text": each["summary_text"] + mark}
            for each in super().postprocess(model_outputs)
        ]


def test_a_subclass_has_the_stock_signatures(summarize):
    own = StockStyle(summarize.model, summarize.tokenizer)
    [result] = own(f"Text: {TEXT}", max_length=9, mark="!")
    assert result["summary_text"] == summarize(TEXT, max_length=9)[0]["summary_text"] + "!"


def test_scores_are_the_models_own(summarize):
    options = {"num_beams": 1, "no_repeat_ngram_size": 0, "min_length": 0}
    [result] = summarize(TEXT, output_scores=True, return_tensors=True, return_text=True, **options)
    ids = result["summary_token_ids"][None]
    logits = summarize.model(
        **summarize.tokenizer(TEXT, return_tensors="pt"), decoder_input_ids=ids[:, :-1]
    ).logits
    expected = logits.log_softmax(-1).gather(2, ids[:, 1:, None]).flatten().detach()
    assert_close(torch.tensor(result["token_scores"][:-1]), expected[:-1], atol=1e-4, rtol=0)


def test_do_not_truncate_does_not_and_bfloat16_explains(folders, family, recwarn):
    text = " ".join(TEXTS * 4)
    options = {"truncation": "do_not_truncate", "precision": "bfloat16", "explain": True}
    [result] = pipeline("summarization", folders[family])(text, **options)
    assert result["sentences"][-1]["end"] == len(text)
    assert not [each for each in recwarn if "unread" in str(each.message)]
