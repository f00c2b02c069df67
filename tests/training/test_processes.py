"""Real processes, on the CPU."""

import json
import sys
import time

import pytest
from safetensors.torch import load_file
from support import tiny
from support.processes import HIERGNN, finish, free_port, run, start, two_processes
from support.stories import stories, write_rows
from torch.testing import assert_close


def training(model, data, generative=True):
    return [
        *("train", "--model", model, "--train-file", data["train"]),
        *("--validation-file", data["test"], *["--predict-with-generate"] * generative),
        *"--max-steps 3 --global-batch-size 4 --optim sgd --learning-rate 0.1".split(),
        *"--freeze-backbone false --use-cpu --output-dir".split(),
    ]


def assert_same_run(one, two):
    assert len(list(two.glob("checkpoint-3/rng_state_*.pth"))) == 2  # One for each process.
    assert_close(*(load_file(each / "model.safetensors") for each in (one, two)))
    scores = [json.loads((each / "eval_results.json").read_text()) for each in (one, two)]
    # Five rows do not fill two processes' batches, so a repeated row would show.
    for name in scores[0].keys() & {"eval_rouge1", "eval_rougeLsum"} or ["eval_loss"]:
        assert scores[0][name] == pytest.approx(scores[1][name], rel=1e-4)


@pytest.mark.parametrize("family", tiny.MODELS)
def test_two_processes_reach_the_weights_of_one(hiergnn, folders, family, data, tmp_path):
    command = training(folders[family], data, family != "attn-gcn")
    command[1:1] = ["--root-loss-weight", 0.5] * (family == "bart")
    hiergnn(*command, tmp_path / "one")
    run(*two_processes(), "-m", "hf_hiergnn", *command, tmp_path / "two", "--ddp-backend", "gloo")
    assert_same_run(tmp_path / "one", tmp_path / "two")


@pytest.mark.parametrize("lora", [[], ["--lora"]], ids=["whole", "lora"])
def test_two_processes_rank_as_one_does(hiergnn, folders, tmp_path, lora):
    rows = write_rows(tmp_path / "rows.jsonl", stories(20))  # Each process writes some candidates.
    command = ["train", "--model", folders["bart"], "--train-file", rows, *lora]
    command += "--ranking-loss-weight 10 --ranking-candidates 4 --alignment-loss-weight 1".split()
    command += "--max-steps 3 --global-batch-size 4 --optim sgd --learning-rate 0.1".split()
    for name in ("one", "two"):
        places = ["--use-cpu", "--cache-dir", tmp_path / f"{name}-cache"]
        places += ["--output-dir", tmp_path / name]
        if name == "one":
            hiergnn(*command, *places)
        else:
            run(*two_processes(), "-m", "hf_hiergnn", *command, *places, "--ddp-backend", "gloo")
    assert len(list(tmp_path.glob("two/checkpoint-3/rng_state_*.pth"))) == 2
    file = "adapter_model.safetensors" if lora else "model.safetensors"
    ends = (load_file(tmp_path / name / file) for name in ("one", "two"))
    assert_close(*ends, atol=1e-4, rtol=1e-4)


def test_two_nodes_reach_the_weights_of_one(hiergnn, folders, data, tmp_path):
    command = training(folders["bart"], data)
    hiergnn(*command, tmp_path / "one")
    launch = [*two_processes(free_port()), "--config_file", "training/accelerate/multi-node.yaml"]
    job = ["-m", "hf_hiergnn", *command, tmp_path / "two", "--ddp-backend", "gloo"]
    for node in [start(*launch, "--machine_rank", rank, *job) for rank in (0, 1)]:
        finish(node)
    assert_same_run(tmp_path / "one", tmp_path / "two")


def test_a_killed_process_resumes_to_the_same_weights(hiergnn, folders, data, tmp_path):
    command = ["train", "--model", folders["bart"], "--train-file", data["train"]]
    command += "--graph-dropout 0.3 --max-steps 30 --save-steps 1 --output-dir".split()
    hiergnn(*command, tmp_path / "whole")
    process = start(*HIERGNN, *command, tmp_path / "killed")
    while process.poll() is None and not list(tmp_path.glob("killed/checkpoint-1?")):
        time.sleep(0.002)
    process.kill()
    process.communicate()
    assert list(tmp_path.glob("killed/checkpoint-*"))
    hiergnn(*command, tmp_path / "killed")
    ends = [load_file(tmp_path / name / "model.safetensors") for name in ("whole", "killed")]
    assert_close(*ends, atol=0, rtol=0)


def test_an_experiment_with_no_validation_runs_on_two_processes(tmp_path):
    rows = write_rows(
        tmp_path / "a.jsonl",
        [{"body": row["article"], "gist": row["summary"]} for row in stories(8)],
    )
    command = [
        "experiment",
        "training/xsum/hiergnn-pointer.yaml",
        "--seeds",
        1,
        "--output-dir",
        tmp_path,
    ]
    command += [
        "--train-file",
        rows,
        "--test-file",
        rows,
        "--text-column",
        "body",
        "--summary-column",
        "gist",
    ]
    command += "--max-steps 2 --embedding-dim 8 --hidden-size 4".split()
    command += ["--sentence-filters", 2, "--max-length", 12]
    command += "--use-cpu --ddp-backend gloo --preprocessing-num-workers 2".split()
    run(*two_processes(), "-m", "hf_hiergnn", *command)
    assert "hiergnn-pointer" in (tmp_path / "table.md").read_text()
    assert len(list(tmp_path.glob("*/seed-1/checkpoint-2/rng_state_*.pth"))) == 2


NO_THREADS_LEFT = """
from pathlib import Path
from hf_hiergnn.cli.main import main

if __name__ == "__main__":
    assert main() == 0
    names = [each.read_text() for each in Path("/proc/self/task").glob("*/comm")]
    assert names and not [name for name in names if "gloo" in name], names
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads' names from /proc")
def test_a_launched_command_leaves_no_thread_to_abort_its_exit(folders, data, tmp_path):
    (tmp_path / "command.py").write_text(NO_THREADS_LEFT)
    command = ["summarize", data["train"], "--model", folders["bart"], "--device", "cpu"]
    run(*two_processes(), tmp_path / "command.py", *command, "--output", tmp_path / "out.jsonl")
