"""What each release stored still opens, and the last one's documented examples still run.

`scripts/store_release.py` wrote the folders. What a summary says is free to change.
"""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support.manual import run_blocks
from support.stories import TEXTS, read_rows, write_rows
from torch.testing import assert_close
from transformers import pipeline

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, Bundle
from hf_hiergnn.checkpoints.identity import model_fingerprint
from hf_hiergnn.checkpoints.loading import load

RELEASES = [Path(__file__).parent / name for name in ("0b419db", "bda14ae", "06010e2")]
MANUAL = json.loads((RELEASES[-1] / "manual.json").read_text())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    return json.loads(Path("release.json").read_text())


def require(name):
    """A later release stores more than an earlier one."""
    if not Path(name).exists():
        pytest.skip(f"This release stored no {name}.")


def rows_in(name):
    if not name.endswith(".csv"):
        return read_rows(Path(name))
    with open(name, encoding="utf-8-sig", newline="") as file:
        return [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]


def test_every_stored_release_is_listed():
    assert {path.parent for path in Path(__file__).parent.glob("*/release.json")} == set(RELEASES)


@pytest.mark.pretrained  # The check's model is the real one.
@pytest.mark.parametrize("page", MANUAL)
def test_the_last_releases_examples_run(page, tiny_bundles, hiergnn, folders, tmp_path):
    run_blocks(MANUAL[page], RELEASES[-1] / "examples", hiergnn, folders, tmp_path)


@pytest.mark.parametrize("name", ["bart", "pointer", "attn-gcn", "documents"])
@torch.no_grad()
def test_a_checkpoint_opens_whole_and_gives_the_same_logits(release, name):
    require(name)
    summarize = pipeline("summarization", name, device="cpu")
    assert summarize(TEXTS[1])[0]["summary_text"]
    model, report = type(summarize.model).from_pretrained(name, output_loading_info=True)
    assert not any(report.values())
    inputs = {
        key.removeprefix(f"{name}/"): tensor
        for key, tensor in load_file("inputs.safetensors").items()
        if key.startswith(f"{name}/")
    }
    logits = model(**inputs).logits
    assert_close(logits[:, :3], load_file("logits.safetensors")[name], atol=1e-4, rtol=1e-4)
    if model.can_generate():
        stored = json.loads(Path(name, "generation_config.json").read_text())
        for setting in ("num_beams", "min_length", "max_length", "no_repeat_ngram_size"):
            assert getattr(summarize.generation_config, setting) == stored[setting]


def test_an_adapter_opens_with_its_base_and_all_its_weights(release):
    require("adapter")
    config = json.loads(Path("adapter/adapter_config.json").read_text())
    expected = load("bart").model.state_dict() | load_file("adapter/base_graph.safetensors")
    stored = {
        name.removeprefix("base_model.model."): tensor
        for name, tensor in load_file("adapter/adapter_model.safetensors").items()
    }
    for name, tensor in stored.items():
        if ".lora_A" in name:
            change = stored[name.replace("lora_A", "lora_B")] @ tensor
            weight = name.replace(".lora_A", "")
            expected[weight] = expected[weight] + change * config["lora_alpha"] / config["r"]
        elif ".lora_B" not in name:
            expected[name] = tensor
    summarize = pipeline("summarization", "adapter", device="cpu")
    assert_close(summarize.model.state_dict(), expected, atol=1e-5, rtol=1e-5)
    assert summarize(TEXTS[1])[0]["summary_text"]


@pytest.mark.parametrize("name", ["brief.md", "page.html"])
def test_a_brief_or_a_page_is_known_as_ours_and_may_be_written_again(release, hiergnn, name):
    require(name)
    before = Path(name).stat().st_mtime_ns
    hiergnn(*release["handouts"][name].split())
    assert Path(name).stat().st_mtime_ns > before


def test_a_stopped_training_run_reaches_the_same_weights(release, hiergnn, caplog):
    hiergnn(*release["train"].split())
    assert "checkpoint-2" in caplog.text
    ends = map(load_file, ("training/model.safetensors", "trained.safetensors"))
    assert_close(*ends, atol=1e-4, rtol=1e-4)


def finish(release, hiergnn, name, output=None):
    """Resume a stored run. Return what it said, and its rows with those of the unbroken run."""
    run = release["runs"][name]
    said = hiergnn(*run["command"].split()[:-1], output or name)[1]
    found, whole = rows_in(output or name), rows_in(run["whole"])
    assert [row["id"] for row in found] == [row["id"] for row in whole]
    assert all(row["summary_text"] for row in found)
    return said, found, whole


@pytest.mark.parametrize(
    "name",
    [
        "bart.jsonl",
        "attn-gcn.csv",
        "wrapped.jsonl",
        pytest.param("attngcn-news.jsonl", marks=pytest.mark.pretrained),
    ],
)
def test_a_stopped_run_keeps_its_rows_and_finishes(release, hiergnn, name):
    require(name)
    said, found, whole = finish(release, hiergnn, name)
    assert "2 summarized, 4 already done" in said
    assert found[:4] == whole[:4]
    said, again, _ = finish(release, hiergnn, name)
    assert ("hiergnn: 6 already done." in said, again) == (True, found)


def test_a_stopped_run_over_files_finishes(release, hiergnn):
    require("files.jsonl")
    said, found, whole = finish(release, hiergnn, "files.jsonl")
    # A reader may come to read a file differently, and then it is summarized again.
    assert "already done" in said
    assert found[0] == whole[0]


@pytest.mark.parametrize("name", ["x.pdf", "x.xlsx", "x.html", "x.md"])
def test_a_run_begun_under_an_ending_that_is_now_refused_finishes(release, hiergnn, name):
    Path("bart.jsonl").rename(name)
    Path(".bart.jsonl.journal").rename(f".{name}.journal")
    assert "4 already done" in finish(release, hiergnn, "bart.jsonl", name)[0]


def test_a_run_begun_as_lines_under_json_ends_as_an_array(release, hiergnn):
    run = release["runs"]["bart.jsonl"]
    Path("bart.jsonl").rename("x.json")
    Path(".bart.jsonl.journal").rename(".x.json.journal")
    hiergnn(*run["command"].split()[:-1], "x.json")
    rows = json.loads(Path("x.json").read_text())
    assert (len(rows), rows[:4]) == (6, rows_in(run["whole"])[:4])


def test_a_refusal_leaves_an_old_output_and_its_journal_as_they_were(release, hiergnn):
    command, output = release["runs"]["bart.jsonl"]["command"].split(), Path("bart.jsonl")
    files = output, Path(".bart.jsonl.journal")
    before = [file.read_bytes() for file in files]
    assert "num_beams (2, and now 3)" in hiergnn(*command, "--num-beams", 3, status=1)[1]
    assert [file.read_bytes() for file in files] == before
    output.write_text("my notes")
    assert "changed by another program" in hiergnn(*command, status=1)[1]
    assert output.read_text() == "my notes"


def test_old_rows_stay_through_a_table_that_lost_or_spoilt_them(release, hiergnn):
    run = release["runs"]["bart.jsonl"]
    first, _, *rest = read_rows(Path("rows.jsonl"))
    write_rows(Path("rows.jsonl"), [first | {"article": " "}, *rest])
    hiergnn(*run["command"].split(), status=1)
    found = [(row["id"], row.get("summary_text")) for row in rows_in("bart.jsonl")]
    assert {(row["id"], row["summary_text"]) for row in rows_in(run["whole"])[:4]} < set(found)


def test_an_empty_summary_that_was_stored_as_good_is_done_again(release, hiergnn):
    Path("bart.jsonl").write_text("")
    with closing(sqlite3.connect(".bart.jsonl.journal")) as journal, journal:
        empty = json.dumps({"id": "s0", "summary_text": ""})
        journal.execute("UPDATE rows SET json = ? WHERE place = 1", (empty,))
    assert "3 summarized, 3 already done" in finish(release, hiergnn, "bart.jsonl")[0]


@pytest.mark.parametrize("was_migrated", [False, True])
def test_a_newer_model_under_a_bundled_name_writes_the_rest(
    release, hiergnn, monkeypatch, was_migrated
):
    command = release["runs"]["bart.jsonl"]["command"].split()
    if was_migrated:
        rows = read_rows(Path("rows.jsonl"))
        write_rows(Path("rows.jsonl"), rows[:4])
        hiergnn(*command)
        write_rows(Path("rows.jsonl"), rows)
    model = load("bart").model
    old = model_fingerprint(model)
    model.lm_head.weight.data *= -1
    model.config.graph_dropout, model.generation_config.max_length = 0.2, 14
    model.save_pretrained("bart")
    assert "another model" in hiergnn(*command, status=1)[1]
    monkeypatch.setitem(BUNDLES, "tiny", Bundle("", "", (old, model_fingerprint(model))))
    said, found, whole = finish(release, hiergnn, "bart.jsonl")
    assert "newer weights write the rest" in said
    assert found[:4] == whole[:4]
    assert found[4:] != whole[4:]
