"""Several inputs, and changed ones, written to one output."""

import json

import openpyxl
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


def test_rows_with_no_ids_are_matched_by_text_and_a_deleted_one_stays(summarize, tmp_path):
    summarize(table(tmp_path / "a.jsonl", 0, 1, 2))
    before = summarize(table(tmp_path / "b.jsonl", 3))
    after = summarize(table(tmp_path / "a.jsonl", 1, 2))
    assert "summarized" not in summarize.said
    assert after == {
        "1 (old 1)": before["1"],
        "b.jsonl#1": before["b.jsonl#1"],
        "1": before["2"],
        "2": before["3"],
    }


def test_a_table_that_each_month_replaces_loses_no_month(summarize, tmp_path):
    months = [summarize(table(tmp_path / "a.jsonl", first, first + 1)) for first in (0, 2, 4)]
    assert months[2] == {
        **{f"{row} (old {month + 1})": months[month][row] for month in (0, 1) for row in "12"},
        **{row: months[2][row] for row in "12"},
    }
    assert len(set(months[2].values())) == 6


@pytest.mark.parametrize("has_ids", [False, True])
def test_two_sheets_keep_all_their_rows(summarize, tmp_path, has_ids):
    book = openpyxl.Workbook()
    for name, texts in (("Jan", TEXTS[:3]), ("Feb", [TEXTS[0], *TEXTS[3:5]])):
        sheet = book.create_sheet(name)
        for row in [("id" if has_ids else "size", "text"), *enumerate(texts, 1)]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    january = summarize("a.xlsx", "--sheet", "Jan")
    both = summarize("a.xlsx", "--sheet", "Feb")
    assert list(both) == ["1", "2", "3", "a.xlsx#feb#1", "a.xlsx#feb#2", "a.xlsx#feb#3"]
    assert january.items() < both.items()
    assert summarize("a.xlsx", "--sheet", "jan") == both


def rows_of(path, texts):
    return write_rows(path, [{"id": id_, "text": text} for id_, text in texts]).name


def test_an_id_lets_a_changed_text_replace_its_row_even_if_it_is_a_number(summarize, tmp_path):
    before = summarize(rows_of(tmp_path / "a.jsonl", enumerate(TEXTS[:3], 1)))
    after = summarize(rows_of(tmp_path / "a.jsonl", [(1, TEXTS[4]), (2, TEXTS[1])]))
    assert len(read_rows(tmp_path / "out.jsonl")) == 3
    assert after == before | {"1": after["1"]} != before


def test_an_id_that_several_rows_share_replaces_none(summarize, tmp_path):
    for texts in (TEXTS[:2], TEXTS[:1], TEXTS[2:3], TEXTS[3:5]):
        summarize(rows_of(tmp_path / "a.jsonl", [("ann", text) for text in texts]))
    assert len({row["summary_text"] for row in read_rows(tmp_path / "out.jsonl")}) == 5


def test_a_changed_text_that_fails_is_stale_until_it_is_mended(summarize, tmp_path):
    name, output = rows_of(tmp_path / "a.jsonl", [("a", TEXTS[0])]), tmp_path / "out.jsonl"
    before = summarize(name)
    assert summarize(rows_of(tmp_path / name, [("a", " ")]), status=1) == before
    assert "1 failed, 1 stale" in summarize.said
    summarize(rows_of(tmp_path / "b.jsonl", [("b", TEXTS[1])]))
    stale, other = read_rows(output)
    assert (stale["stale"], "blank" in stale["error"], "stale" in other) == (True, True, False)
    assert summarize(rows_of(tmp_path / name, [("a", TEXTS[2])]))["a"] != before["a"]
    assert [list(row) for row in read_rows(output)] == [["id", "summary_text"]] * 2


@pytest.mark.parametrize("kind", ["folder", "numbered", "named"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_a_forgotten_encoding_loses_nothing(summarize, tmp_path, kind, encoding):
    texts = [TEXTS[0], f"The café shut. {TEXTS[1]}"]
    name = "in" if kind == "folder" else "a.csv"
    if kind == "folder":
        (tmp_path / name).mkdir()
        for index, text in enumerate(texts):
            (tmp_path / name / f"{index}.txt").write_text(text, encoding=encoding)
    else:
        lines = [f"r{index},{text}\n" for index, text in enumerate(texts)]
        header = "id,text\n" if kind == "named" else "code,text\n"
        (tmp_path / name).write_text(header + "".join(lines), encoding=encoding)
    before = summarize(name, "--encoding", encoding)
    written = (tmp_path / "out.jsonl").read_bytes()
    assert before.items() <= summarize(name, status=1).items()
    summarize(name, "--encoding", encoding)
    assert "summarized" not in summarize.said
    assert (tmp_path / "out.jsonl").read_bytes() == written


@pytest.mark.parametrize("column", ["notes", "author"])
def test_another_text_column_is_refused(summarize, tmp_path, column):
    name = table(tmp_path / "a.jsonl", 0, id="a", notes="", author="Ann Lee wrote this.")
    before = summarize(name)
    assert summarize(name, "--text-column", column, status=1) == before
    assert f"column 'text' of a.jsonl, and not of '{column}'" in summarize.said
    write_rows(tmp_path / name, [{"id": "a", "body": TEXTS[0]}])  # The column is only renamed.
    assert summarize(name, "--text-column", "body") == before


def test_a_moved_table_and_new_ids_or_kept_values_need_no_work(summarize, tmp_path):
    before = summarize(table(tmp_path / "a.jsonl", 0, key="x"), "--keep-columns", "key")
    (tmp_path / "a.jsonl").unlink()
    name = table(tmp_path / "b.jsonl", 0, key="y")
    for flags, id_ in (((), "1"), (("--id-column", "key"), "y")):
        summarize(name, "--keep-columns", "key", *flags)
        assert "summarized" not in summarize.said
        assert read_rows(tmp_path / "out.jsonl") == [
            {"id": id_, "key": "y", "summary_text": before["1"]}
        ]


def test_a_kept_column_named_warning_hides_no_warning(summarize, tmp_path):
    rows = [{"text": "Мельница снова работает. Шёл дождь.", "warning": "mine"}]
    summarize(write_rows(tmp_path / "a.jsonl", rows), "--keep-columns", "warning")
    [row] = read_rows(tmp_path / "out.jsonl")
    assert (row["warning"], "script" in row["summary_warning"]) == ("mine", True)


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
