"""A run's folder: replacing, locking and resuming, and runs that diverge."""

import json
import os
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import tiny
from support.processes import run, two_processes
from support.stories import stories, write_rows
from torch.testing import assert_close
from transformers import Trainer, pipeline

from hf_hiergnn.checkpoints.base import catalog
from hf_hiergnn.training.trainer import GraphTrainer


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def train(hiergnn, folders, data, out):
    def command(*options, status=0):
        usual = "--max-steps 2 --save-steps 1 --per-device-train-batch-size 4".split()
        start = "--model", folders["bart"], "--train-file", data["train"], "--output-dir", out
        return hiergnn("train", *start, *usual, *options, status=status)[1]

    return command


@pytest.fixture
def other_data(tmp_path):
    return "--train-file", write_rows(tmp_path / "other.jsonl", stories(12, first=50))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    names = {str(path.relative_to(folder)): path for path in files}
    return {name: path.read_bytes() for name, path in names.items() if name[0] != "_"}


def weights(folder):
    return load_file(folder / "model.safetensors")


def at_step(monkeypatch, steps, act):
    """Pass the loss of some steps, counted from 1, through a function."""
    compute = GraphTrainer.compute_loss

    def compute_loss(self, *args, **kwargs):
        loss = compute(self, *args, **kwargs)
        return act(loss) if self.state.global_step + 1 in steps else loss

    monkeypatch.setattr(GraphTrainer, "compute_loss", compute_loss)


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_mistake_in_an_overwriting_run_loses_nothing(train, out, tmp_path):
    train()
    before = contents(out)
    (tmp_path / "empty").mkdir()
    train("--overwrite-output-dir", "--tokenizer-name", tmp_path / "empty", status=1)
    train("--overwrite-output-dir", "--learning-rate", 3e5, status=1)
    assert "its own base" in train("--overwrite-output-dir", "--lora", "--model", out, status=1)
    assert contents(out) == before


def test_a_stopped_replacement_leaves_the_old_run_and_resumes(
    train, out, other_data, tmp_path, monkeypatch, caplog
):
    train("--max-steps", 5)
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    with monkeypatch.context() as patch:
        at_step(patch, [2], interrupt)
        train(*other_data, "--overwrite-output-dir", status=130)
    assert contents(out) == before
    train(*other_data)
    assert "checkpoint-1." in caplog.text
    train(*other_data, "--output-dir", tmp_path / "whole")
    assert_close(weights(out), weights(tmp_path / "whole"), atol=0, rtol=0)
    assert contents(out).keys() == contents(tmp_path / "whole").keys() | {"notes.txt"}
    assert not list(out.glob("_*/"))
    assert "other.jsonl" in (card := (out / "README.md").read_text())
    assert "# `run`" in card


@pytest.mark.parametrize("moves", [0, 1, 5, 10])
def test_a_run_stopped_while_it_replaces_another_never_mixes_them(
    train, out, other_data, monkeypatch, moves
):
    train()
    old, replace, moved = (out / "model.safetensors").read_bytes(), os.replace, []

    def replace_some(source, target):
        if os.path.dirname(target) == str(out):
            moved.append(target)
            if len(moved) > moves:
                interrupt()
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_some)
        train(*other_data, "--overwrite-output-dir", "--max-steps", 3, status=130)
    assert old not in contents(out).values()
    at_step(monkeypatch, range(9), lambda _: pytest.fail("The finished run was lost."))
    train(*other_data, "--max-steps", 3)
    assert json.loads((out / "training_run.json").read_text())["data"] == "other.jsonl"
    assert_close(weights(out), weights(out / "checkpoint-3"))


def test_an_adapter_and_a_whole_model_replace_each_other(train, out, data):
    train()
    best = "--validation-file", data["test"], "--early-stopping-patience", 5, "--eval-steps", 1
    train("--overwrite-output-dir", "--lora", *best)
    assert not (out / "model.safetensors").exists()
    state = json.loads((out / "trainer_state.json").read_text())
    assert os.path.dirname(state["best_model_checkpoint"]) == str(out)
    train("--overwrite-output-dir")
    assert not [*out.rglob("adapter_*"), *out.glob("eval_results.json")]


def test_a_second_training_is_kept_out_of_a_folder(train, out, other_data, monkeypatch):
    said, fit = [], Trainer.train

    def start_another(self, **kwargs):
        monkeypatch.setattr(Trainer, "train", fit)
        said.append(train(*other_data, status=1))
        interrupt()

    monkeypatch.setattr(Trainer, "train", start_another)
    train(status=130)
    assert "Another training is using" in said[0]
    assert json.loads((out / "training_run.json").read_text())["data"] == "train.jsonl"
    train()  # The lock went with the run.


def test_a_resumed_run_names_each_setting_that_differs(train, out, tmp_path):
    train()
    changes = {
        "weight_decay": 0.5,
        "warmup_steps": 3,
        "adam_beta2": 0.9,
        "lr_scheduler_type": "cosine",
        "neftune_noise_alpha": 5.0,
        "data_seed": 3,
    }
    options = [f"--{name}={value}" for name, value in changes.items()]
    said = train(*options, "--gradient-accumulation-steps", 2, status=1)
    assert all(f"another {name} (" in said for name in changes)
    assert "weight_decay (0.01, not 0.5)" in said
    assert "global_batch_size (4, not 8)" in said
    elsewhere = "--output-dir", tmp_path / "new", "--resume-from-checkpoint", out / "checkpoint-1"
    assert "weight_decay" in train(*elsewhere, "--weight-decay", 0.5, status=1)


def test_a_resumed_run_may_change_what_leaves_its_weights_alone(train, out, tmp_path):
    steady = "--optim", "sgd", "--learning-rate", 0.1, "--lr-scheduler-type", "constant"
    train(*steady, "--token", "hf_secret")
    assert "hf_secret" not in (out / "training_run.json").read_text()
    changes = "--per-device-train-batch-size 2 --gradient-accumulation-steps 2 --logging-steps 1"
    train(*steady, *changes.split(), "--max-steps", 4, "--save-total-limit", 5, "--num-beams", 2)
    train(*steady, "--max-steps", 4, "--output-dir", tmp_path / "whole")
    assert_close(weights(out), weights(tmp_path / "whole"))


def test_a_resumed_run_knows_its_base_by_its_weights(train, tmp_path):
    model, tokenizer = tiny.bart()
    for name in ("a", "moved"):
        tiny.save(tmp_path / name / "final", model, tokenizer)
    model.lm_head.weight.data *= 1.01
    tiny.save(tmp_path / "b/final", model, tokenizer)
    train("--model", tmp_path / "a/final")
    assert "base weights" in train("--model", tmp_path / "b/final", "--max-steps", 3, status=1)
    train("--model", tmp_path / "moved/final", "--max-steps", 3)


def test_a_run_of_the_first_release_resumes_twice(train, out):
    train("--truncation")
    record = json.loads((out / "training_run.json").read_text())
    record["settings"] = {name: record["settings"][name] for name in ("model", "seed")}
    (out / "training_run.json").write_text(json.dumps(record))
    for steps in (3, 4):
        train("--max-steps", steps)
    assert "another weight_decay" in train("--weight-decay", 0.5, status=1)


@pytest.mark.parametrize("way", [[], ["--lora"]], ids=["whole", "lora"])
def test_a_run_resumes_after_its_bundled_model_is_replaced(train, out, tiny_bundles, tmp_path, way):
    options = "--model", "hiergnn-bart-cnn", "--lr-scheduler-type", "constant", *way
    train(*options, "--max-steps", 4, "--output-dir", tmp_path / "whole")
    train(*options)
    file = catalog.bundle_folder("hiergnn-bart-cnn") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"graph_dim": 4}))
    train(*options, "--max-steps", 4)
    name = "adapter_model.safetensors" if way else "model.safetensors"
    assert_close(load_file(out / name), load_file(tmp_path / "whole" / name))


@pytest.mark.parametrize("rate", [3e5, 3e3])
def test_a_wild_learning_rate_fails_and_saves_no_model(train, folders, family, out, rate):
    rates = "--learning-rate", rate, "--graph-learning-rate", rate
    assert "diverged" in train("--model", folders[family], *rates, status=1)
    assert not list(out.rglob("*.safetensors"))


@pytest.mark.parametrize(
    "spoil",
    [lambda loss: loss * torch.nan, lambda loss: loss + 1e9, lambda loss: loss + torch.inf],
    ids=["weights", "loss", "infinite loss"],
)
@pytest.mark.parametrize("steps", [6, 30])
def test_a_run_that_diverges_keeps_its_last_sound_checkpoint(train, out, monkeypatch, spoil, steps):
    at_step(monkeypatch, range(4, 99), spoil)
    assert f"checkpoint is {out / 'checkpoint-2'}." in train("--max-steps", steps, status=1)
    assert not (out / "model.safetensors").exists()
    for checkpoint in out.glob("checkpoint-*"):
        assert all(tensor.isfinite().all() for tensor in weights(checkpoint).values())


def test_overflows_that_the_scaler_skips_are_no_divergence(train, out, monkeypatch):
    create, skipped = Trainer.create_accelerator_and_postprocess, []

    def with_scaler(self):  # Accelerate makes one only for a GPU.
        create(self)
        self.accelerator.scaler = torch.amp.GradScaler("cpu")

    def overflow(loss):
        skipped.append(loss)
        return loss * torch.inf

    monkeypatch.setattr(Trainer, "create_accelerator_and_postprocess", with_scaler)
    at_step(monkeypatch, [1, 2, 3, 6], overflow)
    train("--max-steps", 8, "--save-steps", 6, "--max-grad-norm", 0)
    assert len(skipped) == 4
    assert all(tensor.isfinite().all() for tensor in weights(out).values())
    assert (out / "checkpoint-7").exists()  # in place of the one that was due at an overflow


ONE_PROCESS_DIVERGES = """
import os, pathlib, sys
from hf_hiergnn.cli.main import main
from hf_hiergnn.training.trainer import GraphTrainer

compute, rank = GraphTrainer.compute_loss, os.environ["RANK"]
def compute_loss(self, *args, **kwargs):
    return compute(self, *args, **kwargs) + (1e9 if rank == "1" and self.state.global_step else 0)

GraphTrainer.compute_loss = compute_loss
pathlib.Path(__file__).with_name(f"status-{rank}").write_text(str(main(sys.argv[1:])))
import torch
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""


def test_all_processes_stop_when_one_diverges(folders, data, out, tmp_path):
    (script := tmp_path / "script.py").write_text(ONE_PROCESS_DIVERGES)
    command = ["train", "--model", folders["bart"], "--train-file", data["train"]]
    command += [*"--max-steps 30 --use-cpu --ddp-backend gloo --output-dir".split(), out]
    assert run(*two_processes(), script, *command)[1].count("diverged by step 11") == 2
    assert [(tmp_path / f"status-{rank}").read_text() for rank in (0, 1)] == ["1", "1"]


@pytest.mark.parametrize("value", [torch.nan, 3e5])
def test_diverged_weights_are_neither_exported_nor_served(hiergnn, folders, tmp_path, value):
    folder = shutil.copytree(folders["bart"], tmp_path / "model")
    tensors, name = weights(folder), "model.encoder.layers.0.fc1.weight"
    tensors = {key: tensor.clone() for key, tensor in tensors.items()}
    tensors[name][0, 0] = value
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    assert "diverged" in hiergnn("export", folder, status=1)[1]
    assert not (tmp_path / "model-export").exists()
    tensors[name][:] = value
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(ValueError, match="diverged"):
        pipeline("summarization", str(folder))
