"""What every model family must do."""

import json
from pathlib import Path

import pytest
import torch
from support import tiny
from support.stories import TEXTS, stories, story
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoProcessor, pipeline


@pytest.fixture(params=tiny.MODELS)
def family(request):
    return request.param


def test_auto_classes_load_what_was_saved(family, folders):
    model, preprocessor = tiny.MODELS[family]()
    auto = AutoModelForSeq2SeqLM if model.can_generate() else AutoModel
    loaded, report = auto.from_pretrained(folders[family], output_loading_info=True)
    assert type(loaded) is type(model)
    assert not any(report.values())
    assert type(AutoProcessor.from_pretrained(folders[family])) is type(preprocessor)
    batch = tiny.batch_of(preprocessor, stories(3))
    assert_close(loaded(**batch).logits, model(**batch).logits)
    if model.can_generate():
        assert loaded.generation_config.max_length == tiny.DECODING["max_length"]


def test_saving_twice_keeps_only_the_stub_as_code(family, folders, tmp_path):
    pipeline("summarization", folders[family]).save_pretrained(tmp_path)
    assert [each.name for each in tmp_path.glob("*.py")] == ["hf_hiergnn_stub.py"]
    assert "custom_pipelines" not in (tmp_path / "config.json").read_text()
    first, second = (pipeline("summarization", each) for each in (folders[family], str(tmp_path)))
    assert first(TEXTS[0]) == second(TEXTS[0])


def test_a_newer_format_is_refused_by_name(family, folders, tmp_path):
    config = json.loads(Path(folders[family], "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"hiergnn_format": 99}))
    with pytest.raises(ValueError, match="format version 99"):
        AutoConfig.from_pretrained(tmp_path)


def test_a_subclass_round_trips_and_never_loads_as_its_parent(family, tmp_path):
    model, _ = tiny.MODELS[family]()

    class Mine(type(model)):
        pass

    Mine(model.config).save_pretrained(tmp_path)
    assert type(Mine.from_pretrained(tmp_path)) is Mine
    with pytest.raises(ValueError, match="saved by Mine"):
        type(model).from_pretrained(tmp_path)


def test_a_misspelt_graph_field_is_refused(family):
    with pytest.raises(ValueError, match="graph_layrs"):
        type(tiny.MODELS[family]()[0].config)(graph_layrs=1)


def test_padding_changes_no_logit(family):
    model, preprocessor = tiny.MODELS[family]()
    rows = [story(0, 2), story(1, 9)]
    alone = model(**tiny.batch_of(preprocessor, rows[:1])).logits[0]
    together = model(**tiny.batch_of(preprocessor, rows)).logits[0]
    assert_close(together[: len(alone)], alone, atol=1e-4, rtol=1e-4)


def test_the_loss_reaches_every_parameter_as_ddp_demands(family):
    model, preprocessor = tiny.MODELS[family]()
    model.train()(**tiny.batch_of(preprocessor, stories(3))).loss.backward()
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    assert [name for name, weight in trained.items() if weight.grad is None] == []


def test_accumulated_losses_add_up_to_one_large_batch(family):
    model, preprocessor = tiny.MODELS[family]()
    whole = tiny.batch_of(preprocessor, stories(4))
    count = (whole["labels"] != -100).sum()
    parts = [tiny.batch_of(preprocessor, [row]) for row in stories(4)]
    total = sum(model(**part, num_items_in_batch=count).loss for part in parts)
    assert_close(total, model(**whole).loss)


@pytest.mark.parametrize("sentences", [1, 6])
@pytest.mark.parametrize("precision", ["float32", "autocast", "bfloat16", "float16"])
def test_losses_and_gradients_are_finite(family, precision, sentences):
    model, preprocessor = tiny.MODELS[family]()
    model.train().to(getattr(torch, precision.replace("autocast", "float32")))
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == "autocast"):
        loss = model(**tiny.batch_of(preprocessor, [story(0, sentences)])).loss
        loss.backward()
    assert loss.isfinite()
    assert all(
        weight.grad.isfinite().all() for weight in model.parameters() if weight.requires_grad
    )


def test_a_summary_is_the_same_alone_and_in_a_batch(family, folders):
    summarize = pipeline("summarization", folders[family])
    texts = [*TEXTS, "Vera sold a map.", story(9, 60)["article"]]
    assert summarize(texts, batch_size=4) == [summarize(text)[0] for text in texts]


@pytest.mark.parametrize("sentences", [1, 5, 70])
def test_explanations_cover_the_text_with_exact_offsets(family, folders, sentences):
    text = "  “Café”\xa0news 🙂\r\n\r\n" + story(3, sentences)["article"].replace(". ", ".  ")
    [result] = pipeline("summarization", folders[family])(text, explain=True)
    entries = json.loads(json.dumps(result))["sentences"]
    assert all(text[each["start"] : each["end"]] == each["text"] for each in entries)
    assert "".join(each["text"] for each in entries).replace(" ", "").count(".") == sentences
    assert len(entries) >= sentences
    if family == "attn-gcn":
        assert sum(each["selected"] for each in entries) == min(3, len(entries))
        return
    assert sum(each["score"] for each in entries) == pytest.approx(1, abs=1e-4)
    assert [each["parent"] for each in entries].count(None) == 1
    for source in result["sources"]:
        assert source["text"] in result["summary_text"]
        assert source["sentences"]
        assert set(source["sentences"]) <= set(range(len(entries)))
