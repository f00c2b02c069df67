"""The stock trainer and PEFT's loaders keep a model's settings and its graph."""

import json
import sys

import datasets
import peft
import pytest
import torch
from support import tiny
from support.processes import run
from support.stories import stories
from torch.testing import assert_close
from transformers import (
    AutoModelForSeq2SeqLM,
    DataCollatorForSeq2Seq,
    GenerationConfig,
    PreTrainedConfig,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    pipeline,
)

import hf_hiergnn as hh

BART = hh.HierGNNBartForConditionalGeneration


@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
@pytest.mark.parametrize("kind", ["hiergnn", "lora", "stock"])
def test_validating_with_the_stock_trainer_leaves_the_length_alone(tmp_path, kind):
    base, tokenizer = tiny.stock_bart(), tiny.bart_tokenizer()
    base.generation_config = GenerationConfig.from_model_config(base.config)
    base.generation_config._from_model_config = False
    base.config.task_specific_params = {"summarization": {"max_length": 60}}  # as bart-base has it
    tiny.save(tmp_path / "base", base, tokenizer)
    model = (type(base) if kind == "stock" else BART).from_pretrained(tmp_path / "base")
    rows = [tokenizer(row["article"], text_target=row["summary"]) for row in stories(4)]
    inputs = torch.tensor([rows[3].input_ids])
    before = model.generate(inputs)
    if kind == "lora":
        config = peft.LoraConfig(task_type="SEQ_2_SEQ_LM", modules_to_save=["graph"])
        model = peft.get_peft_model(model, config)
    options = {"eval_strategy": "epoch", "num_train_epochs": 1, "learning_rate": 0, "use_cpu": True}
    arguments = Seq2SeqTrainingArguments(tmp_path / "run", predict_with_generate=True, **options)
    collator = DataCollatorForSeq2Seq(tokenizer, model=model)
    trainer = Seq2SeqTrainer(
        model, arguments, collator, rows, rows, tokenizer, compute_metrics=lambda _: {}
    )
    trainer.train()
    trainer.save_model()
    for folder in (tmp_path / "run", tmp_path / "run/checkpoint-1"):
        assert "max_length" not in json.loads((folder / "generation_config.json").read_text())
        summarize = pipeline("summarization", str(folder))
        assert summarize.generation_config.max_length == 60
        assert torch.equal(summarize.model.generate(inputs), before)


def test_the_trainer_is_mended_if_it_was_imported_first():
    check = "assert Seq2SeqTrainer.prediction_step.__wrapped__"
    run(
        sys.executable, "-c", f"from transformers import Seq2SeqTrainer; import hf_hiergnn; {check}"
    )


def adapter_on(model, folder, **config):
    adapted = peft.get_peft_model(model, peft.LoraConfig(**config))
    for weight in (each for each in adapted.parameters() if each.requires_grad):
        weight.data += 0.05 * torch.randn_like(weight)
    adapted.save_pretrained(folder)
    return adapted.eval()


@pytest.mark.parametrize(
    ("start", "saved"),
    [("stock-bart", ["graph"]), ("hiergnn-bart-cnn", None), ("stock-bert", ["head"])],
)
@torch.no_grad()
def test_auto_peft_model_loads_the_graph(tiny_bundles, folders, tmp_path, start, saved):
    name = folders.get(start, start)
    if start == "stock-bert":
        model, task = hh.AttnGCNForExtractiveSummarization.from_pretrained(name), None
        auto, preprocessor = peft.AutoPeftModel, hh.AttnGCNProcessor.from_pretrained(name)
    else:
        model, task = BART.from_pretrained(name), "SEQ_2_SEQ_LM"
        auto, preprocessor = peft.AutoPeftModelForSeq2SeqLM, tiny.bart_tokenizer()
    trained = adapter_on(model, tmp_path, task_type=task, modules_to_save=saved)
    loaded, batch = auto.from_pretrained(tmp_path), tiny.batch_of(preprocessor, stories(2))
    assert type(loaded) is type(trained)
    assert_close(loaded(**batch).logits, trained(**batch).logits)
    trainable = auto.from_pretrained(str(tmp_path), "mine", is_trainable=True)
    assert trainable.active_adapter == "mine"
    assert trainable.get_nb_trainable_parameters() == trained.get_nb_trainable_parameters()


def test_an_adapter_with_a_graph_is_refused_by_a_plain_backbone(folders, tmp_path):
    base = folders["stock-bart"]
    adapter_on(BART.from_pretrained(base), tmp_path / "ours", modules_to_save=["graph"])
    with pytest.raises(ValueError, match="sentence graph"):
        peft.PeftModel.from_pretrained(tiny.stock_bart(), tmp_path / "ours")
    with pytest.raises(ValueError, match="sentence graph"):
        tiny.stock_bart().load_adapter(str(tmp_path / "ours"))
    (tmp_path / "ours/config.json").unlink()  # The Auto classes then go as they do for a Hub id.
    with pytest.raises(ValueError, match="sentence graph"):
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "ours")
    stock = AutoModelForSeq2SeqLM.from_pretrained(base)
    adapter_on(stock, tmp_path / "theirs", task_type="SEQ_2_SEQ_LM")
    assert peft.AutoPeftModelForSeq2SeqLM.from_pretrained(tmp_path / "theirs").peft_config


def test_the_token_reaches_the_config_and_the_data_set(hiergnn, folders, tmp_path, monkeypatch):
    tokens, read_config = {"config": [], "data": []}, PreTrainedConfig.get_config_dict.__func__

    def get_config_dict(cls, *args, **kwargs):
        tokens["config"].append(kwargs.get("token"))
        return read_config(cls, *args, **kwargs)

    def load_dataset(*_, token=None, **__):
        tokens["data"].append(token)
        return datasets.Dataset.from_list(stories(4))

    monkeypatch.setattr(PreTrainedConfig, "get_config_dict", classmethod(get_config_dict))
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    options = "--dataset-name me/private --token hf_secret --max-steps 1".split()
    hiergnn("train", "--model", folders["stock-bart"], *options, "--output-dir", tmp_path)
    assert {tokens["config"][0], *tokens["data"]} == {"hf_secret"}
    assert tokens["data"]
    files = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    assert not [path for path in files if b"hf_secret" in path.read_bytes()]
