import io
import json
import sys

import pytest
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
