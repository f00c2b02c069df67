"""The pipeline with generative models."""

from concurrent.futures import ThreadPoolExecutor

import datasets
import pytest
import torch
from support import tiny
from support.stories import TEXTS, story
from support.writing import saying
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForSeq2SeqLM, pipeline
from transformers.pipelines.pt_utils import KeyDataset

from hf_hiergnn import SummarizationPipeline

RAW = {"whole_sentences": False}
TEXT = story(4, 7)["article"]


@pytest.fixture(scope="module")
def summarize(folders):
    return pipeline("summarization", folders["bart"])


def written_by(model, text, **options):
    tokenizer = tiny.bart_tokenizer()
    ids = model.generate(**tokenizer(text, return_tensors="pt"), **options)
    return tokenizer.decode(ids[0], skip_special_tokens=True).strip()


def test_strings_lists_data_sets_and_streams(summarize):
    expected = [summarize(text)[0] for text in TEXTS]
    assert list(expected[0]) == ["summary_text"]
    assert len({each["summary_text"] for each in expected}) > 1
    rows = datasets.Dataset.from_dict({"article": TEXTS})
    for inputs in (TEXTS, rows, rows["article"]):
        assert summarize(inputs, batch_size=4) == expected
    for stream in (iter(TEXTS), KeyDataset(rows, "article")):
        assert [each for [each] in summarize(stream, batch_size=4)] == expected


def test_it_serves_stock_bart(folders):
    [result] = pipeline("summarization", folders["stock-bart"])(TEXT, explain=True, **RAW)
    assert result["summary_text"] == written_by(tiny.stock_bart(), TEXT)
    assert len(result["sentences"]) == 7


@pytest.mark.parametrize("kind", ["t5", "pegasus"])
def test_it_serves_other_stock_models_with_their_task_settings(kind, tmp_path):
    shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = AutoConfig.for_model(kind, **shape if kind == "t5" else tiny.BART_SHAPE)
    ids = {"vocab_size": 600, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    config.update(ids | {"task_specific_params": {"summarization": {"prefix": "the map: "}}})
    torch.manual_seed(1)
    model = AutoModelForSeq2SeqLM.from_config(config).eval()
    summarize = pipeline("summarization", str(tiny.save(tmp_path, model, tiny.bart_tokenizer())))
    options = {"max_length": 8, "num_beams": 2, "min_length": 7, "suppress_tokens": [0]}
    expected = written_by(model, f"the map: {TEXT}", **options)
    assert summarize(TEXT, **options, **RAW) == [{"summary_text": expected}]


def test_options_of_transformers_4(summarize):
    [ids] = summarize(TEXT, return_tensors=True)
    assert list(ids) == ["summary_token_ids"]
    said = saying("A map . The ladder was lost.") | {"max_length": 40}
    [cleaned] = summarize(TEXT, return_text=True, clean_up_tokenization_spaces=True, **said)
    assert cleaned["summary_text"] == "A map. The ladder was lost."
    assert summarize(TEXT, stop_sequence="ladder", **said) == [
        {"summary_text": "A map . The ladder"}
    ]
    assert [len(each) for each in summarize(TEXTS[:2], num_return_sequences=2)] == [2, 2]


def test_a_length_limit_leaves_whole_sentences(summarize):
    said = saying("The map was lost. Dr. Lee found a ladder near the market and went home.")
    for limit in (12, 14, 16):
        assert summarize(TEXT, max_length=limit, **said) == [{"summary_text": "The map was lost."}]
    assert "Dr" in summarize(TEXT, max_length=16, **said, **RAW)[0]["summary_text"]


@pytest.mark.parametrize("text", ["Hi.", "Vera sold a map."])
def test_a_short_text_gives_nothing_longer(summarize, text):
    assert 0 < len(summarize(text)[0]["summary_text"]) <= len(text)


def test_a_longer_summary_can_be_asked_for(summarize):
    [result] = summarize(story(0, 40)["article"], min_length=60, return_tensors=True)
    assert len(result["summary_token_ids"]) >= 60


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        ("", {}, "empty or blank"),
        ([TEXT, " \n"], {}, "Text 1 is empty"),
        ("word " * 200_001, {}, "200,000 words"),
        (TEXT, {"precision": "int4"}, "precision"),
        (TEXT, {"num_sentences": 2}, "extractive"),
        (TEXT, {"min_length": 30, "max_length": 20}, "min_length"),
        (TEXT, {"num_beam": 2}, "num_beam"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests_name_their_cause(summarize, inputs, options, cause):
    with pytest.raises(ValueError, match=cause):
        summarize(inputs, **options)


def test_eight_threads_with_different_options_match_serial_results(folders):
    requests = [
        (
            [TEXTS[index % 6], story(index, 30)["article"]],
            {
                "num_beams": 1 + index % 3,
                "max_length": 8 + index,
                "batch_size": 1 + index % 2,
                "explain": index % 4 == 0,
                "precision": ("float32", "int8")[index % 5 == 0],
            },
        )
        for index in range(16)
    ]
    shared, serial = (pipeline("summarization", folders["bart"]) for _ in range(2))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda each: shared(each[0], **each[1]), requests))
    assert results == [serial(texts, **options) for texts, options in requests]


def test_the_users_model_stays_whole_and_its_training_shows():
    model, tokenizer = tiny.bart()
    summarize = SummarizationPipeline(model.train(), tokenizer, **RAW)
    summarize(TEXT, precision="int8")
    before = summarize(TEXT)
    assert model.training
    assert_close(model.state_dict(), tiny.bart()[0].state_dict())
    optimizer = torch.optim.AdamW(model.parameters(), 0.1, fused=True)
    model(**tiny.batch_of(tokenizer, [story(0)])).loss.backward()
    optimizer.step()
    assert before != summarize(TEXT) == [{"summary_text": written_by(model.eval(), TEXT)}]


def test_an_empty_summary_is_an_error_unless_the_raw_output_is_wanted(summarize):
    with pytest.raises(ValueError, match="empty summary"):
        summarize(TEXT, **saying(""))
    assert list(summarize(TEXT, on_error="return", **saying(""))[0]) == ["error"]
    assert summarize(TEXT, **saying(""), **RAW) == [{"summary_text": ""}]


class WithOwnOptions(SummarizationPipeline):
    def _sanitize_parameters(self, label="", length=None, mark="", **options):
        before, _, _ = super()._sanitize_parameters(**options)
        return before | {"label": label}, {"length": length}, {"mark": mark}

    def preprocess(self, inputs, label, **options):
        return super().preprocess(inputs.removeprefix(label), **options)

    def _forward(self, model_inputs, length):
        return super()._forward(model_inputs, max_length=length)

    def postprocess(self, model_outputs, mark):
        [result] = super().postprocess(model_outputs)
        return [{"summary_text": result["summary_text"] + mark}]


def test_each_step_of_a_subclass_gets_its_own_parameters(summarize):
    subclassed = WithOwnOptions(summarize.model, summarize.tokenizer, num_beams=1)
    [result] = subclassed(f"Text: {TEXT}", label="Text: ", length=7, mark="!", **RAW)
    expected = written_by(summarize.model, TEXT, num_beams=1, max_length=7)
    assert result["summary_text"] == expected + "!"


def test_the_steps_can_be_called_as_in_any_pipeline(summarize):
    outputs = summarize.forward(summarize.preprocess(TEXT), max_length=9)
    assert summarize.postprocess(outputs) == summarize(TEXT, max_length=9)


def test_scores_that_are_not_numbers_choose_no_sentences():
    model, processor = tiny.attn_gcn()
    model.head.classifier[0].weight.data[0, 0] = torch.nan
    with pytest.raises(ValueError, match="not numbers"):
        SummarizationPipeline(model, processor)(TEXT)
