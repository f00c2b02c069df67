import io
import json
import shutil
import sys

import pytest
from safetensors.torch import load_file, save_file
from support.processes import run, two_processes
from support.stories import TEXTS, read_rows, stories, write_rows
from transformers import pipeline


def test_one_text_gives_the_bare_summary(hiergnn, folders, family, tmp_path, monkeypatch):
    expected = pipeline("summarization", folders[family])(TEXTS[3])[0]["summary_text"] + "\n"
    (tmp_path / "a.txt").write_text(TEXTS[3])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXTS[3].encode())))
    for name in (tmp_path / "a.txt", "-"):
        assert hiergnn("summarize", name, "--model", folders[family], "--device=cpu")[0] == expected


def test_a_table_gives_rows_and_a_repeated_id_loses_none(hiergnn, folders, tmp_path):
    rows = write_rows(tmp_path / "a.jsonl", [row | {"id": "007"} for row in stories(3)])
    out, _ = hiergnn("summarize", rows, "--model", folders["bart"], "--keep_columns", "summary")
    found = [json.loads(line) for line in out.splitlines()]
    assert [(row["id"], row["summary"]) for row in found] == [
        ("007", row["summary"]) for row in stories(3)
    ]


def test_a_folder_goes_on_past_failures_and_skips_its_own_output(hiergnn, folders, tmp_path):
    (tmp_path / "deep").mkdir()
    files = {"a.txt": TEXTS[0], "deep/b.txt": TEXTS[1], "empty.txt": " ", ".DS_Store": "x"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    output = tmp_path / "out.jsonl"
    command = ("summarize", tmp_path, "--model", folders["bart"], "--output", output)
    assert "2 summarized, 1 failed" in hiergnn(*command, status=1)[1]
    assert "2 already done" in hiergnn(*command, "--batch-size", 1, status=1)[1]
    failed = {row["id"]: "error" in row for row in read_rows(output)}
    assert failed == {"a.txt": False, "empty.txt": True, "deep/b.txt": False}
    assert "num_beams" in hiergnn(*command, "--num-beams", 2, status=1)[1]
    assert "another model" in hiergnn(*command, "--model", folders["pointer"], status=1)[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.txt"], "No such file"),
        (["empty.txt"], "empty or blank"),
        (["a.txt", "--model", "./nowhere"], "Cannot load the model ./nowhere"),
        (["a.txt", "--device", "abacus"], "abacus"),
    ],
)
def test_a_mistake_gets_one_line(hiergnn, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").touch()
    (tmp_path / "a.txt").write_text(TEXTS[0])
    out, err = hiergnn("summarize", *arguments, status=1)
    assert cause in err
    assert (out, err.count("\n")) == ("", 1)


def test_two_processes_write_each_row_once(hiergnn, folders, data, tmp_path):
    command = ["summarize", data["test"], "--model", folders["bart"], "--batch-size", 2, "--output"]
    hiergnn(*command, tmp_path / "one.jsonl")
    run(*two_processes(), "-m", "hf_hiergnn", *command, tmp_path / "two.jsonl")
    assert read_rows(tmp_path / "two.jsonl") == read_rows(tmp_path / "one.jsonl")


def test_a_resumed_run_warns_if_the_default_precision_changes(
    hiergnn, folders, tmp_path, monkeypatch
):
    table, output = tmp_path / "a.csv", tmp_path / "out.jsonl"
    command = "summarize", table, "--model", folders["attn-gcn"], "--output", output
    table.write_text("text\nIt rained all day.\n")
    hiergnn(*command)
    assert "begun in" not in hiergnn(*command)[1]
    monkeypatch.setattr("hf_hiergnn.cli.running.resolve_precision", lambda *_: "bfloat16")
    table.write_text("text\nIt rained all day.\nThe ferry sailed.\n")
    assert "begun in float32, and the rest is written in bfloat16" in hiergnn(*command)[1]
    assert len(output.read_text().splitlines()) == 2


def edit_json(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def edit_weights(folder, change):
    weights = load_file(folder / "model.safetensors")
    change(weights)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def swap_two_words(folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    words = tokenizer["model"]["vocab"]
    words["a"], words["b"] = words["b"], words["a"]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


CHANGES = {
    "config.scale_embedding (False, and now True)": lambda folder: edit_json(
        folder / "config.json", scale_embedding=True
    ),
    "config.task_specific_params": lambda folder: edit_json(
        folder / "config.json", task_specific_params={"summarization": {"prefix": "In brief: "}}
    ),
    "generation_config.num_beams (3, and now 2)": lambda folder: edit_json(
        folder / "generation_config.json", num_beams=2
    ),
    "weights": lambda folder: edit_weights(
        folder, lambda weights: weights["final_logits_bias"][0, 7].add_(9)
    ),
    "tokenizer": swap_two_words,
}


@pytest.mark.parametrize("named", CHANGES)
def test_a_resumed_run_names_what_changed_in_its_model(hiergnn, folders, data, tmp_path, named):
    command = "summarize", data["test"], "--output", tmp_path / "out.jsonl", "--model"
    hiergnn(*command, folders["bart"])
    model = shutil.copytree(folders["bart"], tmp_path / "model")
    edit_json(model / "config.json", a_later_field=1, use_cache=False, transformers_version="5.0.0")
    assert "5 already done" in hiergnn(*command, model, "--batch-size", 3, "--device", "cpu")[1]
    CHANGES[named](model)
    assert f"which differs in {named}" in hiergnn(*command, model, status=1)[1]


def test_a_resumed_run_names_its_other_options(hiergnn, folders, data, tmp_path):
    command = "summarize", data["test"], "--output", tmp_path / "out.csv", "--model"
    hiergnn(*command, folders["attn-gcn"], "--num-sentences", 1)
    said = hiergnn(*command, folders["attn-gcn"], "--keep-columns", "summary", status=1)[1]
    assert "num_sentences (1, and now unset)" in said
    assert "keep_columns (unset, and now 'summary')" in said


@pytest.mark.parametrize("name", ["bart", "stock-bart"])
def test_a_model_that_writes_nothing_is_no_success(hiergnn, folders, data, tmp_path, name):
    model = shutil.copytree(folders[name], tmp_path / "model")
    edit_weights(model, lambda weights: weights["final_logits_bias"][0, :5].fill_(1e4))
    (tmp_path / "a.txt").write_text(TEXTS[0])
    flags = "--model", model, "--num-beams", 1
    out, err = hiergnn("summarize", tmp_path / "a.txt", *flags, status=1)
    assert (out, "weights may be damaged" in err) == ("", True)
    out, err = hiergnn("summarize", data["test"], *flags, status=1)
    assert "hiergnn: 5 failed." in err
    assert [list(json.loads(line)) for line in out.splitlines()] == [["id", "error"]] * 5


def test_an_empty_summary_is_an_error_unless_the_query_is_on_another_subject(
    hiergnn, folders, tmp_path, no_question_models
):
    (tmp_path / "a.txt").write_text("The ferry sailed from the harbour at noon today.")
    for output in ((), ("--output", tmp_path / "out.jsonl")):
        command = "summarize", tmp_path / "a.txt", "--model", folders["attn-gcn"], *output
        out, err = hiergnn(*command, "--words", 2, status=1)
        assert "No sentence fits" in (output[1].read_text() if output else err)
        assert not out
        hiergnn(*command, "--query", "How do volcanoes erupt?")
    assert read_rows(tmp_path / "out.jsonl")[0]["summary_text"] == ""


@pytest.mark.parametrize("name", ["x.pdf", "x.xlsx", "x.html", "x.txt", "x.csv.gz", "x.parquet"])
def test_an_ending_that_rows_cannot_have_is_refused_before_any_work(hiergnn, data, tmp_path, name):
    command = "summarize", data["test"], "--model", "./nowhere", "--output", tmp_path / name
    assert ".jsonl" in hiergnn(*command, status=1)[1]
    assert not list(tmp_path.iterdir())


def test_one_text_gets_a_page_under_html_and_under_no_other_ending(hiergnn, folders, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[0])
    arguments = tmp_path / "a.txt", "--model", folders["attn-gcn"], "--output"
    hiergnn("summarize", *arguments, tmp_path / "x.html")
    hiergnn("explain", *arguments, tmp_path / "y.html")
    assert (tmp_path / "x.html").read_text() == (tmp_path / "y.html").read_text()
    assert ".html" in hiergnn("explain", *arguments, tmp_path / "x.pdf", status=1)[1]
    assert not (tmp_path / "x.pdf").exists()


def test_a_combined_brief_names_the_files_that_it_lacks(hiergnn, folders, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[0])
    (tmp_path / "b.txt").write_bytes(b"caf\xe9")
    command = "summarize", tmp_path, "--combine", "--model", folders["documents"]
    hiergnn(*command, "--output", tmp_path / "brief.md", status=1)
    assert "could not be read: b.txt." in (tmp_path / "brief.md").read_text()
