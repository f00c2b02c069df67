"""Sharing, with the real client against a server on loopback."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from support.hub_server import TOKEN, Hub, card_faults
from support.processes import run
from support.stories import TEXTS
from transformers import pipeline

# The client reads HF_ENDPOINT once, so each side is a process of its own.
PUSH = """
import sys
from hf_hiergnn.cli.main import main
from hf_hiergnn.checkpoints.loading import load
from transformers import Trainer, TrainingArguments

for name, folder in zip(["bart", "pointer", "attn-gcn"], sys.argv[2:]):
    assert main(["export", folder, "--push-to-hub", f"me/{name}"]) == 0
    loaded = load(folder)
    model, preprocessor = loaded.model, loaded.preprocessor()
    model.push_to_hub(f"me/stock-{name}")
    preprocessor.push_to_hub(f"me/stock-{name}")
    arguments = TrainingArguments(f"{sys.argv[1]}/{name}", hub_model_id=f"me/trainer-{name}")
    Trainer(model, arguments, processing_class=preprocessor).push_to_hub()
assert main(["export", sys.argv[2], "--push-to-hub", "me/pointer", "--hub-private-repo"]) == 1
for _ in range(2):
    assert main(["export", folder, "--push-to-hub", "me/secret", "--hub-private-repo"]) == 0
for name in ("refused", "broken"):
    assert main(["export", folder, "--push-to-hub", f"me/{name}"]) == 1
"""
PULL = """
import json, sys
from transformers import AutoModel, AutoModelForSeq2SeqLM, pipeline

text, checkpoint, *repos = sys.argv[1:]
assert "hf_hiergnn" not in sys.modules
for repo in [checkpoint, *repos]:
    auto = AutoModel if "attn-gcn" in repo else AutoModelForSeq2SeqLM
    assert type(auto.from_pretrained(repo, trust_remote_code=True)).__module__.startswith("hf_hi")
print(json.dumps({repo: pipeline("summarization", repo)(text) for repo in repos}))
from hf_hiergnn.cli.main import main
assert main(["summarize", "examples/article.txt", "--model", "me/unknown"]) == 1
"""


def test_what_is_pushed_in_any_way_loads_in_a_new_process(hiergnn, folders, data, tmp_path):
    names = ["bart", "pointer", "attn-gcn"]
    with Hub() as hub:
        client = {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": str(tmp_path / "home")}
        client |= {"HF_HUB_DISABLE_XET": "1", "HIERGNN_TRACEBACK": ""}
        _, err = run(sys.executable, "-c", PUSH, tmp_path, *map(folders.get, names), **client)
        assert "me/pointer exists and is public" in err
        assert hub.private == {"me/secret"}
        assert "upload to me/refused failed" in err
        assert "upload to me/broken failed" in err
        options = (
            "--train-file",
            data["train"],
            "--max-steps",
            1,
            "--output-dir",
            tmp_path / "run",
        )
        hiergnn("train", "--model", folders["bart"], *options)
        repos = {f"me/{way}{name}": name for way in ("", "stock-", "trainer-") for name in names}
        checkpoint = tmp_path / "run/checkpoint-1"
        out, err = run(sys.executable, "-c", PULL, TEXTS[3], checkpoint, *repos, **client)
        hub.shutdown()
    expected = {name: pipeline("summarization", folders[name])(TEXTS[3]) for name in names}
    assert json.loads(out) == {repo: expected[name] for repo, name in repos.items()}
    assert "Cannot load the model me/unknown" in err


def test_an_export_has_a_card_with_its_scores_and_no_pickle(hiergnn, folders, data, tmp_path):
    trained, shared = tmp_path / "run", tmp_path / "shared"
    options = ("--train-file", data["train"], "--max-steps", 1, "--output-dir", trained)
    hiergnn("train", "--model", folders["bart"], *options)
    test_file = shutil.copy(data["test"], tmp_path / "my test (2).jsonl")
    hiergnn("evaluate", "--model", trained, "--test-file", test_file, "--output-dir", tmp_path)
    scores = ("--scores", tmp_path / "scores.json")
    hiergnn("export", trained / "checkpoint-1", "--output-dir", shared, *scores)
    assert {each.suffix for each in shared.iterdir()} == {
        ".json",
        ".md",
        ".py",
        ".safetensors",
        ".txt",
        ".whl",
    }
    assert (shared / "generation_config.json").exists()
    card = ModelCard.load(shared / "README.md")
    rouge1 = json.loads(scores[1].read_text())["rouge1"]
    assert card.data.eval_results[0].metric_value == round(rouge1, 2)
    assert not card_faults(card.content)
    assert shared.stat().st_mode == trained.stat().st_mode
    assert str(tmp_path.parent) not in card.content
    other = ("export", folders["pointer"], "--output-dir", shared)
    assert "scores of this model" in hiergnn(*other, *scores, status=1)[1]
    assert "not empty" in hiergnn(*other, status=1)[1]


def test_a_missing_token_is_named(hiergnn, folders, monkeypatch):
    monkeypatch.setattr("hf_hiergnn.checkpoints.export.get_token", lambda: None)
    assert "HF_TOKEN" in hiergnn("export", folders["bart"], "--push-to-hub", "a/b", status=1)[1]


def test_without_the_package_the_stub_says_what_to_do(folders, monkeypatch):
    monkeypatch.setitem(sys.modules, "hf_hiergnn", None)
    with pytest.raises(ImportError, match="clone the hf-hiergnn repository"):
        runpy.run_path(str(Path(folders["bart"], "hf_hiergnn_stub.py")))
