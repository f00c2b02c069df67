"""Several inputs, and changed ones, written to one output."""

import json

import pytest
from support.stories import TEXTS, read_rows, write_rows


@pytest.fixture
def summarize(hiergnn, folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        command = ("summarize", *arguments, "--model", folders["attn-gcn"], "--output", "out.jsonl")
        run.said = hiergnn(*command, status=status)[1]
        return {row["id"]: row.get("summary_text") for row in read_rows(tmp_path / "out.jsonl")}

    return run


def table(path, *numbers, **more):
    return write_rows(path, [{"text": TEXTS[at]} | more for at in numbers]).name


def test_two_folders_with_the_same_names_keep_both_rows(summarize, tmp_path):
    for month, text in (("jan", TEXTS[0]), ("feb", TEXTS[1])):
        (tmp_path / month).mkdir()
        (tmp_path / month / "report.txt").write_text(text)
    first = summarize("jan")
    both = summarize("feb")
    assert list(both) == ["report.txt", "feb/report.txt"]
    assert first.items() < both.items()
    assert summarize("jan") == summarize("feb") == both
    assert "1 already done" in summarize.said


def test_a_tables_rows_follow_it_and_leave_another_tables_alone(summarize, tmp_path):
    summarize(table(tmp_path / "a.jsonl", 0, 1, 2))
    before = summarize(table(tmp_path / "b.jsonl", 3))
    after = summarize(table(tmp_path / "a.jsonl", 1, 2))
    assert after == {"b.jsonl#1": before["b.jsonl#1"], "1": before["2"], "2": before["3"]}


@pytest.mark.parametrize("damage", [b"", b"not a database" * 100], ids=["emptied", "overwritten"])
def test_a_damaged_journal_is_named_and_deleting_the_output_starts_afresh(
    summarize, tmp_path, damage
):
    rows = summarize(name := table(tmp_path / "a.jsonl", 0))
    (tmp_path / ".out.jsonl.journal").write_bytes(damage)
    assert summarize(name, status=1) == rows
    assert ".out.jsonl.journal is damaged" in summarize.said
    (tmp_path / "out.jsonl").unlink()
    assert summarize(name) == rows


def test_a_journal_that_cannot_be_written_is_named(summarize, tmp_path):
    summarize(name := table(tmp_path / "a.jsonl", 0))
    (tmp_path / ".out.jsonl.journal").unlink()
    (tmp_path / ".out.jsonl.journal").mkdir()
    summarize(name, status=1)
    assert ".out.jsonl.journal cannot be written" in summarize.said


def test_json_holds_no_nan_and_a_foreign_text_gets_a_warning(summarize, tmp_path):
    rows = [{"text": "Мельница снова работает. Шёл дождь.", "size": float("nan")}]
    summarize(write_rows(tmp_path / "a.jsonl", rows), "--keep-columns", "size")
    row = json.loads((tmp_path / "out.jsonl").read_text(), parse_constant=pytest.fail)
    assert row["size"] is None
    assert "script" in row["warning"]
