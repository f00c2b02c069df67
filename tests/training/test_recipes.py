import json
import math
from pathlib import Path

import pytest
from support.stories import stories, write_rows

from hf_hiergnn.training.recipes import read_recipe

ROOT = Path(__file__).parents[2] / "training"
RECIPES = sorted(
    each for each in ROOT.rglob("*.yaml") if each.parent.name not in ("accelerate", "common")
)
SMALL_POINTER = "--embedding-dim 8 --hidden-size 4 --sentence-filters 2"


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: str(path.relative_to(ROOT)))
def test_each_recipe_trains_for_a_step(hiergnn, folders, data, tmp_path, recipe):
    settings = read_recipe(recipe)
    start = {
        "bart": f"--model {folders['stock-bart']} --max-length 20 --min-length 5",
        "pointer": SMALL_POINTER,
        "attn-gcn": f"--model {folders['stock-bert']} --graph-layer 1",
    }[settings["architecture"]]
    start += " --form-layer 1" * ("form_layer" in settings)
    train_file = data["train"]
    if settings.get("edge_loss_weight"):
        tree = {"sentences": ["It rained.", "We left."], "parents": [None, 0]}
        rows = [*stories(2), {"article": "It rained. We left.", "summary": "Rain."} | tree]
        train_file = write_rows(tmp_path / "trees.jsonl", rows)
    hiergnn(
        *("train", recipe, *start.split(), "--output-dir", tmp_path),
        *("--train-file", train_file, "--validation-file", data["test"]),
        *"--max-steps 1 --global-batch-size 2 --min-words 1 --fp16 false --bf16 false".split(),
        *["--min-summary-sentences", 1],
    )
    assert math.isfinite(json.loads((tmp_path / "eval_results.json").read_text())["eval_loss"])
    config = json.loads((tmp_path / "config.json").read_text())
    for name in config.keys() & settings.keys() - {"graph_layer", "vocab_size"}:
        if name.startswith("graph_"):
            assert config[name] == settings[name]


def test_each_table_lists_recipes_that_exist():
    tables = list(ROOT.glob("tables/*.txt"))
    assert tables
    for table in tables:
        assert {(table.parent / line).resolve() for line in table.read_text().split()} <= {*RECIPES}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a: [", "not valid YAML"), ("- a", "option: value"), ("extends: a.yaml", "extends itself")],
)
def test_a_bad_recipe_names_the_cause(hiergnn, tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    assert cause in hiergnn("train", tmp_path / "a.yaml", status=1)[1]


def test_an_experiment_prints_its_table_and_resumes(hiergnn, data, tmp_path):
    recipes = [ROOT / "xsum/pointer.yaml", ROOT / "xsum/hiergnn-pointer.yaml"]
    command = ["experiment", *recipes, "--seeds", 1, 2, "--output-dir", tmp_path]
    command += ["--train-file", data["train"], "--test-file", data["test"], "--max-steps", 2]
    command += [*SMALL_POINTER.split(), "--max-length", 12]
    table, _ = hiergnn(*command)
    assert [line.count("±") for line in table.splitlines()] == [0, 0, 3, 3]
    trained = {each: each.stat().st_mtime_ns for each in tmp_path.glob("*/*/model.safetensors")}
    assert hiergnn(*command)[0] == table
    assert len(trained) == 4
    assert all(each.stat().st_mtime_ns == then for each, then in trained.items())
