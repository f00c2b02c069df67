import pytest
import torch
from safetensors.torch import load_file
from support.processes import HIERGNN, run, two_processes
from support.stories import TEXTS, story
from torch.testing import assert_close
from transformers import pipeline

from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.precision import resolve_precision

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")


def test_float32_on_a_card_writes_what_the_cpu_writes(folders, family):
    texts = [*TEXTS, story(0, 60)["article"]]
    cpu, card = (pipeline("summarization", folders[family], device=at) for at in ("cpu", "cuda"))
    assert card(texts, precision="float32", batch_size=4) == cpu(texts)


def test_the_default_precision_explains(folders, family):
    [result] = pipeline("summarization", folders[family], device="cuda")(TEXTS[2], explain=True)
    assert len(result["sentences"]) == 5


def test_a_decoding_step_never_waits_for_the_card(folders, monkeypatch):
    step, watched = Request.__call__, []

    def forbidding_waits(request, sequences, **inputs):
        watched.append(sequences.shape[-1] > 1)  # The first call also prepares the source.
        torch.cuda.set_sync_debug_mode("error" if watched[-1] else "default")
        try:
            return step(request, sequences, **inputs)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Request, "__call__", forbidding_waits)
    summarize = pipeline("summarization", folders["bart"], device="cuda")
    summarize(TEXTS, batch_size=len(TEXTS), num_beams=3, min_length=40, max_length=40)
    assert sum(watched) > 32  # past the steps at which the cache grows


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


def test_a_model_in_float16_runs_in_float16(folders, family):
    summarize = pipeline("summarization", folders[family], device="cuda", dtype=torch.float16)
    assert resolve_precision(None, summarize.model) == "float16"
    assert all("summary_text" in each for each in summarize(TEXTS, batch_size=4))
