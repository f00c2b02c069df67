"""A trained model is saved, and served, with the settings that it was trained with."""

import json
import re

import pytest
from support import tiny
from support.stories import stories, story, write_rows
from transformers import AutoModelForSeq2SeqLM, GenerationConfig, pipeline

from hf_hiergnn.training.generative import GenerativeFamily

LONG = " ".join(story(seed, 1)["article"] for seed in range(80))


@pytest.fixture
def train(hiergnn, data, tmp_path):
    def command(model, *options, rows=None):
        file = write_rows(tmp_path / "rows.jsonl", rows) if rows else data["train"]
        files = "--train-file", file, "--output-dir", tmp_path / "run"
        hiergnn("train", "--model", model, *files, "--max-steps", 1, *options)
        return tmp_path / "run"

    return command


@pytest.fixture
def batches(monkeypatch):
    seen, collate = [], GenerativeFamily.collate

    def watched(self, rows):
        seen.append(collate(self, rows))
        return seen[-1]

    monkeypatch.setattr(GenerativeFamily, "collate", watched)
    return seen


@pytest.fixture
def t5(tmp_path):
    model, tokenizer = tiny.stock("t5")
    model.generation_config = GenerationConfig.from_model_config(model.config)
    task = {"prefix": "summarize: ", "num_beams": 4, "max_length": 30}
    model.config.task_specific_params = {"summarization": task}
    return tiny.save(tmp_path / "t5", model, tokenizer)


def served(folder, text):
    """Return the pipeline, and the tokens that it gives its model for a text."""
    summarize = pipeline("summarization", str(folder))
    return summarize, summarize.preprocess(text).parts[0].excerpt.ids


def test_an_adapter_on_a_stock_model_keeps_its_prefix_beams_and_length(train, hiergnn, t5, data):
    options = "--source-prefix", "brief: ", "--num-beams", 1, "--max-length", 20
    validation = "--validation-file", data["test"], "--predict-with-generate", "--eval-on-start"
    folder = train(t5, "--lora", *options, *validation)
    hiergnn("export", folder)
    for place in (folder, folder / "checkpoint-1", f"{folder}-export"):
        summarize, ids = served(place, "A map.")
        assert ids == summarize.tokenizer("brief: A map.").input_ids
        for config in (summarize.generation_config, summarize.model.generation_config):
            assert (config.num_beams, config.max_length) == (1, 20)
    assert AutoModelForSeq2SeqLM.from_pretrained(folder).peft_config
    (folder / "base_settings.json").unlink()  # as earlier releases saved it
    assert served(folder, "A map.")[1] == ids


@pytest.mark.parametrize("name", ["stock-bart", "pointer"])
def test_the_saved_limit_holds_the_references(train, folders, batches, name):
    rows = [{"text": LONG[:300], "summary": story(seed, 5)["article"]} for seed in range(2)]
    summarize = pipeline("summarization", str(train(folders[name], rows=rows)))
    longest = batches[0]["labels"].shape[1]
    assert longest > tiny.DECODING["max_length"]
    assert summarize.generation_config.max_length == longest + 1
    assert summarize.model.generation_config.max_length == longest + 1


def test_a_limit_that_was_asked_for_stays_and_a_minimum_yields(train, tmp_path, batches):
    model = tiny.stock_bart()
    model.generation_config.update(min_length=56, max_length=100)
    base = tiny.save(tmp_path / "base", model, tiny.bart_tokenizer())
    config = GenerationConfig.from_pretrained(train(base, "--max-length", 90, rows=stories(1)))
    assert (config.min_length, config.max_length) == (batches[0]["labels"].shape[1], 90)


@pytest.mark.parametrize("name", ["stock-bart", "documents as the ranker"])
def test_training_fills_the_window_and_the_pipeline_does_the_same(
    train, folders, tmp_path, batches, caplog, name
):
    model = tiny.stock_bart()
    if name != "stock-bart":
        model.config.task_specific_params = {"summarization": {"ranker": folders["documents"]}}
    base = tiny.save(tmp_path / "base", model, tiny.bart_tokenizer())
    text = LONG.replace(" near ", "\n        near ")  # wrapped and indented, as a bill is
    folder = train(base, rows=[{"text": text, "summary": "A map."}])
    [trained_on] = batches[0]["input_ids"].tolist()
    assert 0.9 * tiny.POSITIONS < len(trained_on) <= tiny.POSITIONS
    summarize, ids = served(folder, text)
    assert ids == trained_on
    sentences = re.findall(r"\w[^.]*\.?", summarize.tokenizer.decode(ids, skip_special_tokens=True))
    assert all(sentence.endswith(".") and sentence in LONG for sentence in sentences)
    share = len(ids) / len(summarize.tokenizer(LONG).input_ids)  # Tables are read unwrapped.
    assert f"{len(ids)} tokens on average, {share:.0%} of those texts" in caplog.text


def test_short_training_texts_leave_the_reading_of_long_ones_as_it_was(train, folders):
    assert (
        served(train(folders["bart"], "--max-length", 16), LONG)[1]
        == (served(folders["bart"], LONG)[1])
    )


@pytest.mark.parametrize("earlier_release", [False, True])
def test_a_model_trained_on_heads_is_served_on_them(
    train, hiergnn, folders, batches, earlier_release
):
    rows = [{"text": LONG, "summary": "A map."}]
    folder = train(folders["stock-bart"], "--truncation", "--max-source-length", 64, rows=rows)
    if earlier_release:
        config = json.loads((folder / "config.json").read_text())
        config |= {"task_specific_params": None, "max_source_length": None}
        (folder / "config.json").write_text(json.dumps(config))
    hiergnn("export", folder)
    for place in (folder, f"{folder}-export"):
        summarize, ids = served(place, LONG)
        assert [ids] == batches[0]["input_ids"].tolist()
        assert ids == summarize.tokenizer(LONG, truncation=True, max_length=64).input_ids
        assert "went unread" in summarize(LONG)[0]["warning"]


def test_an_led_trains_with_global_attention(train, tmp_path, batches):
    shape = {"attention_window": 8, "max_encoder_position_embeddings": 128}
    train(tiny.save(tmp_path / "led", *tiny.stock("led", **shape)))
    mask = batches[0]["global_attention_mask"]
    assert mask[:, 0].all()
    assert not mask[:, 1:].any()
