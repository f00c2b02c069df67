"""`hiergnn experiment` with no recipe."""

import json
import random

import numpy as np
import pytest
from support.stories import stories, write_rows

from hf_hiergnn.cli.comparison import graph_and_control
from hf_hiergnn.evaluation.verdict import graph_verdict


def texts(file):
    return [json.loads(line)["text"] for line in file.read_text().splitlines()]


def test_one_table_gives_a_verdict_and_resumes(hiergnn, folders, tmp_path):
    rows = [{"Body": row["article"], "Gist": row["summary"]} for row in stories(15) * 2]
    command = ["experiment", "--model", folders["stock-bart"], "--output-dir", tmp_path / "out"]
    command += ["--train-file", write_rows(tmp_path / "rows.jsonl", rows), "--seeds", 1, 2]
    command += "--text-column Body --summary-column Gist --max-steps 2 --graph-dim 8".split()
    report, progress = hiergnn(*command)
    systems = [line.split("|")[1].strip() for line in report.splitlines()[2:6]]
    assert systems == ["no-graph", "graph", "untuned", "lead-3"]
    assert "On 6 rows its gain is" in report
    assert "run 4 of 4" in progress
    train, test = (texts(tmp_path / f"out/{name}.jsonl") for name in ("train", "test"))
    assert (len(train), len(test), set(train) & set(test)) == (24, 6, set())
    for name, layers in (("no-graph", 0), ("graph", 2)):
        config = json.loads((tmp_path / f"out/{name}/seed-2/config.json").read_text())
        assert config["graph_layers"] == layers
    assert f"is in {tmp_path / 'out'}" in report

    trained = {file: file.stat().st_mtime_ns for file in tmp_path.glob("out/*/*/*.safetensors")}
    assert hiergnn(*command)[0] == report
    assert all(file.stat().st_mtime_ns == then for file, then in trained.items())
    write_rows(tmp_path / "rows.jsonl", rows[1:])
    assert "holds other rows" in hiergnn(*command, status=1)[1]


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (3, [], "too few"),
        (12, ["--summary-column", "gist"], "gist"),
        (12, ["--test-file", "missing.csv"], "missing.csv"),
        (12, ["--graph-layrs", 2], "graph_layrs"),
        (12, ["--freeze-backbone"], "nothing to train"),
    ],
)
def test_bad_inputs_fail_before_any_training(hiergnn, folders, tmp_path, rows, flags, cause):
    file = write_rows(tmp_path / "rows.jsonl", stories(rows))
    command = ["experiment", "--model", folders["stock-bart"], "--train-file", file, *flags]
    assert cause in hiergnn(*command, "--output-dir", tmp_path / "out", status=1)[1]
    assert not list(tmp_path.glob("out/*/"))


def test_the_control_gets_every_option_but_the_graphs(folders):
    options = "--graph-layout --learning-rate 1e-4 --root-loss-weight=1 --graph_layers 3 --lora"
    base = ["--model", folders["stock-bart"]]
    sides = graph_and_control(base[1], options.split())
    assert sides["no-graph"] == base + "--learning-rate 1e-4 --lora --graph-layers 0".split()
    assert sides["graph"] == base + options.split()


def test_a_model_that_has_a_graph_is_compared_with_its_backbone(hiergnn, folders, data, tmp_path):
    command = ["experiment", "--model", folders["t5"], "--output-dir", tmp_path, "--seeds", 1]
    command += ["--train-file", data["train"], "--test-file", data["test"], "--max-steps", 1]
    assert "On 5 rows" in hiergnn(*command)[0]
    assert json.loads((tmp_path / "no-graph/seed-1/config.json").read_text())["graph_layers"] == 0


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([2, 2], "The graph helps"),
        ([-2, -2], "The graph hurts"),
        ([0.05, 0.05], "These rows cannot tell"),
        ([9, -1], "These rows cannot tell"),
    ],
)
def test_a_verdict_needs_the_rows_and_the_seeds_to_agree(gains, verdict):
    noise = np.array(random.Random(0).sample([3.0, -3.0] * 50, 100))
    with_graph = [{"rouge1": 30 + gain + noise} for gain in gains]
    assert graph_verdict(with_graph, [{"rouge1": np.full(100, 30.0)}] * 2).startswith(verdict)


def test_a_recipe_with_no_test_data_fails_first_and_splits_nothing(hiergnn, data, tmp_path):
    (tmp_path / "recipe.yaml").write_text("architecture: pointer\n")
    command = ["experiment", tmp_path / "recipe.yaml", "--train-file", data["train"]]
    assert "--test-file" in hiergnn(*command, "--output-dir", tmp_path / "out", status=1)[1]
    assert not (tmp_path / "out").exists()
