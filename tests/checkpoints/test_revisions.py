"""An adapter is loaded over the commit of its base that it was trained on."""

import json
import shutil

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file
from support import tiny
from transformers import pipeline

OLD, NEW = "a" * 40, "b" * 40


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_an_adapter_keeps_its_bases_revision(hiergnn, data, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repo = tmp_path / "hub/models--me--base"
    model, tokenizer = (
        tiny.stock("t5") if kind == "t5" else (tiny.stock_bart(), tiny.bart_tokenizer())
    )
    trained_on = model.get_input_embeddings().weight.detach().clone()
    (repo / "refs").mkdir(parents=True)
    for branch, commit in (("v1", OLD), ("main", NEW)):
        tiny.save(repo / "snapshots" / commit, model, tokenizer)
        (repo / "refs" / branch).write_text(commit)
        model.get_input_embeddings().weight.data += 1

    run, earlier = tmp_path / "run", tmp_path / "earlier"
    options = "--model me/base --model-revision v1 --lora --max-steps 1".split()
    hiergnn("train", *options, "--train-file", data["train"], "--output-dir", run)
    config = json.loads((run / "adapter_config.json").read_text())
    assert config["revision"] == "v1"
    shutil.copytree(run, earlier)  # Earlier releases kept it only in the run's record.
    (earlier / "adapter_config.json").write_text(json.dumps(config | {"revision": None}))
    (run / "training_run.json").unlink()
    for folder in (run, earlier):
        served = pipeline("summarization", str(folder)).model
        assert torch.equal(served.get_input_embeddings().weight, trained_on)
        hiergnn("export", folder)
        exported = load_file(f"{folder}-export/model.safetensors")
        assert torch.equal(
            exported.get("shared.weight", exported.get("model.shared.weight")), trained_on
        )
