"""Each family through full training and through LoRA, to another process and to the Hub."""

import json
import sys

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from support import tiny
from support.hub_server import TOKEN, Hub
from support.processes import run
from support.stories import TEXTS, stories
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, pipeline

import hf_hiergnn as hh
from hf_hiergnn.training import run as training

BART, GCN = hh.HierGNNBartForConditionalGeneration, hh.AttnGCNForExtractiveSummarization
TRAVEL = """
import sys, torch, hf_hiergnn
from safetensors.torch import save_file
from support import tiny
from support.stories import stories
from transformers import pipeline
from hf_hiergnn.cli.main import main

found = {}
for at, folder in enumerate(sys.argv[2:]):
    assert not main(["export", folder, f"--output-dir={folder}-out", f"--push-to-hub=me/m{at}"])
    for place in (folder, f"{folder}-out", f"me/m{at}"):
        pipe = pipeline("summarization", place)
        batch = tiny.batch_of(pipe.processor or pipe.tokenizer, stories(2))
        found[f"{folder} {place}"] = pipe.model(**batch).logits.detach()
save_file(found, sys.argv[1])
"""


@torch.no_grad()
def logits(model, preprocessor):
    return model.eval()(**tiny.batch_of(preprocessor, stories(2))).logits


def test_the_logits_agree_at_every_step(hiergnn, folders, data, tmp_path, monkeypatch):
    expected, fit = {}, training._fit

    def watched(trainer, *args):
        fit(trainer, *args)
        expected[trainer.args.output_dir] = logits(trainer.model, trainer.processing_class)

    monkeypatch.setattr(training, "_fit", watched)
    for name in (*tiny.MODELS, "stock-bart", "stock-bert"):
        for way in ("--lora", "--freeze-backbone=false"):
            folder = tmp_path / f"{name}{way}".replace("=", "")
            options = ("--train-file", data["train"], "--max-steps", 3, "--learning-rate", 0.02)
            hiergnn("train", "--model", folders[name], way, *options, "--output-dir", folder)
            assert (folder / "model.safetensors").exists() == (way != "--lora")
    with Hub() as hub:
        client = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path / "home")}
        client |= {"HF_HUB_DISABLE_XET": "1", "PYTHONPATH": "tests", "HIERGNN_TRACEBACK": "1"}
        run(sys.executable, "-c", TRAVEL, tmp_path / "found", *expected, **client)
        hub.shutdown()
    found = load_file(tmp_path / "found")
    assert len(found) == 3 * len(expected) == 48
    assert_close(found, {key: expected[key.split()[0]] for key in found}, atol=2e-3, rtol=1e-3)


def adapted(model, **config):
    wrapped = get_peft_model(model, LoraConfig(**config))
    for weight in (each for each in wrapped.parameters() if each.requires_grad):
        weight.data += 0.05 * torch.randn_like(weight)
    return wrapped


@pytest.mark.parametrize("start", ["hiergnn-bart-cnn", "bart", "stock-bart", "memory"])
@pytest.mark.parametrize("saved", [["graph"], None])
def test_a_users_own_adapter_keeps_its_graph(tiny_bundles, folders, tmp_path, start, saved):
    fields = {"graph_sparse": False, "graph_dim": 16} if start == "stock-bart" else {}
    base = (
        tiny.bart()[0]
        if start == "memory"
        else BART.from_pretrained(folders.get(start, start), **fields)
    )
    model, tokenizer = (
        adapted(base, task_type="SEQ_2_SEQ_LM", modules_to_save=saved),
        tiny.bart_tokenizer(),
    )
    model.save_pretrained(tmp_path)
    if start == "memory":
        tokenizer.save_pretrained(tmp_path)
    for loaded in (
        pipeline("summarization", str(tmp_path)).model,
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path),
    ):
        assert type(loaded) is BART
        assert_close(logits(loaded, tokenizer), logits(model, tokenizer), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("start", ["attngcn-documents", "stock-bert"])
def test_an_extractive_adapter_serves_from_memory_and_from_its_folder(
    tiny_bundles, folders, tmp_path, start
):
    name = folders.get(start, start)
    model, processor = (
        adapted(GCN.from_pretrained(name), modules_to_save=["head"]),
        hh.AttnGCNProcessor.from_pretrained(name),
    )
    model.save_pretrained(tmp_path)
    in_memory, reloaded = (
        pipeline("summarization", model, tokenizer=processor),
        pipeline("summarization", str(tmp_path)),
    )
    assert in_memory(TEXTS) == reloaded(TEXTS)
    assert_close(logits(reloaded.model, processor), logits(model, processor), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("is_newer", [False, True])
def test_an_adapter_that_was_saved_alone_gets_its_graph_back(folders, tmp_path, is_newer):
    fields = {"graph_centering": is_newer, "graph_root_prior": is_newer}
    model = adapted(
        BART.from_pretrained(folders["stock-bart"], graph_dim=16, **fields),
        task_type="SEQ_2_SEQ_LM",
        modules_to_save=["graph"],
    )
    type(model).save_pretrained.__wrapped__(model, tmp_path)
    with pytest.warns(UserWarning, match="without its model's config"):
        summarize = pipeline(
            "summarization", str(tmp_path), model_kwargs=fields if is_newer else {}
        )
    assert_close(
        logits(summarize.model, summarize.tokenizer),
        logits(model, summarize.tokenizer),
        atol=2e-3,
        rtol=1e-3,
    )


def test_an_older_adapter_keeps_its_logits_on_a_new_graph(folders, tmp_path):
    older = {"graph_centering": False, "graph_root_prior": False}
    base = BART.from_pretrained(folders["stock-bart"], **older)
    model = adapted(base, task_type="SEQ_2_SEQ_LM", modules_to_save=["graph"])
    model.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    stored = {name: value for name, value in config.items() if name not in older}
    (tmp_path / "config.json").write_text(json.dumps(stored))
    loaded = PeftModel.from_pretrained(BART.from_pretrained(folders["stock-bart"]), tmp_path)
    assert_close(*(logits(each, tiny.bart_tokenizer()) for each in (loaded, model)))
