import pytest
import torch
from safetensors.torch import load_file
from support.processes import HIERGNN, run, two_processes
from support.stories import TEXTS, story
from torch.testing import assert_close
from transformers import pipeline

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


def test_float32_on_a_card_writes_what_the_cpu_writes(folders, family):
    texts = [*TEXTS, story(0, 60)["article"]]
    cpu, card = (pipeline("summarization", folders[family], device=at) for at in ("cpu", "cuda"))
    assert card(texts, precision="float32", batch_size=4) == cpu(texts)


def test_the_default_precision_explains(folders, family):
    [result] = pipeline("summarization", folders[family], device="cuda")(TEXTS[2], explain=True)
    assert len(result["sentences"]) == 5


@pytest.mark.parametrize("precision", ["--fp16", "--bf16"])
def test_mixed_precision_training_stays_finite(folders, family, data, tmp_path, precision):
    options = ("--train-file", data["train"], "--max-steps", 4, "--output-dir", tmp_path)
    run(*HIERGNN, "train", "--model", folders[family], precision, *options)
    assert all(each.isfinite().all() for each in load_file(tmp_path / "model.safetensors").values())


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two cards")
def test_two_cards_reach_the_weights_of_one(folders, family, data, tmp_path):
    command = ["train", "--model", folders[family], "--train-file", data["train"]]
    command += "--max-steps 3 --global-batch-size 4 --optim sgd --output-dir".split()
    run(*HIERGNN, *command, tmp_path / "one", CUDA_VISIBLE_DEVICES="0")
    run(*two_processes(), "-m", "hf_hiergnn", *command, tmp_path / "two")
    ends = [load_file(tmp_path / name / "model.safetensors") for name in ("one", "two")]
    assert_close(*ends, atol=1e-4, rtol=1e-4)
