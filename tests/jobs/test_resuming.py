import csv
import json
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.stories import read_rows

from hf_hiergnn.jobs.lines import Layout
from hf_hiergnn.jobs.results import open_results
from hf_hiergnn.jobs.run import fill
from hf_hiergnn.readers.rows import Row

COLUMNS = ["id", "summary_text", "error"]
DOCUMENTS = [Row(str(number % 5), f'é "{number}",\nline') for number in range(7)]


class Killed(BaseException):
    pass


def run(path, documents=DOCUMENTS, dies_on=None, size=2, model="a"):
    """Returns the texts that were worked on."""
    worked = []

    def work(texts):
        if dies_on in texts:
            raise Killed
        worked.extend(texts)
        return [{"error": "bad"} if text == "bad" else {"summary_text": text} for text in texts]

    with open_results(path, COLUMNS, {"model": model}) as output:
        fill(output, documents, work, size)
    return worked


@given(
    st.sampled_from([".jsonl", ".json", ".csv", ".tsv"]),
    st.integers(0, 6),
    st.floats(0, 1),
    st.integers(1, 4),
)
def test_a_kill_and_a_cut_at_any_byte_resume_to_the_unbroken_file(ending, last, share, size):
    with tempfile.TemporaryDirectory() as folder:
        whole, broken = (Path(folder, name + ending) for name in ("whole", "broken"))
        run(whole)
        with pytest.raises(Killed):
            run(broken, dies_on=DOCUMENTS[last].text)
        written = broken.read_bytes()
        broken.write_bytes(written[: int(share * len(written))])
        assert len(run(broken, size=size)) == 7 - last // 2 * 2
        assert broken.read_bytes() == whole.read_bytes()


def test_only_new_changed_and_failed_documents_are_redone(tmp_path):
    path = tmp_path / "out.jsonl"
    run(path, [Row("a", "same"), Row("b", "old"), Row("c", "bad")])
    texts = {"a": "same", "b": "changed", "c": "bad", "d": "new"}
    assert run(path, [Row(*each) for each in texts.items()]) == ["changed", "bad", "new"]
    assert [row.get("summary_text") for row in read_rows(path)] == ["same", "changed", None, "new"]


def test_a_document_that_kills_every_run_becomes_an_error(tmp_path):
    path, poison = tmp_path / "out.jsonl", DOCUMENTS[2].text
    for _ in range(3):
        with pytest.raises(Killed):
            run(path, dies_on=poison)
    run(path, dies_on=poison)
    assert ["error" in row for row in read_rows(path)] == [at == 2 for at in range(7)]


def test_refusals_leave_the_file_as_it_was(tmp_path):
    path = tmp_path / "out.jsonl"
    run(path)
    written = path.read_bytes()
    with pytest.raises(ValueError, match="another model"):
        run(path, model="b")
    with (
        open_results(path, COLUMNS, {"model": "a"}),
        pytest.raises(ValueError, match="Another run"),
    ):
        run(path)
    assert path.read_bytes() == written
    for other in (path, tmp_path / "mine.jsonl"):
        other.write_text("my notes\n")
        with pytest.raises(ValueError, match="Name another output"):
            run(other)
        assert other.read_text() == "my notes\n"


def test_a_csv_is_safe_to_open_in_excel(tmp_path):
    run(tmp_path / "out.csv", [Row("@id", "=1+1 café"), Row("-17", "-1+1")])
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            [*COLUMNS, "warning"],
            ["'@id", "'=1+1 café", "", ""],
            ["-17", "'-1+1", "", ""],
        ]


def test_json_is_one_array_even_after_a_kill(tmp_path):
    path = tmp_path / "out.json"
    with pytest.raises(Killed):
        run(path, dies_on=DOCUMENTS[4].text)
    assert len(json.loads(path.read_text())) == 4
    run(path)
    assert [row["summary_text"] for row in json.loads(path.read_text())] == [
        document.text for document in DOCUMENTS
    ]


def test_a_tsv_has_tabs_and_a_column_for_stale_rows_while_there_are_any(tmp_path):
    def table(text):
        run(tmp_path / "out.tsv", [Row("a", text)])
        with (tmp_path / "out.tsv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    [good] = table("one,\ttwo")
    assert good == {"id": "a", "summary_text": "one,\ttwo", "error": "", "warning": ""}
    assert table("bad") == [good | {"error": "The summary is stale. bad", "stale": "True"}]
    assert table("one,\ttwo") == [good]


@pytest.mark.parametrize("rewrite", [0, 1], ids=["opening", "closing"])
def test_a_full_disk_leaves_the_rows_and_the_run_goes_on(tmp_path, monkeypatch, rewrite):
    path, encode, calls = tmp_path / "out.jsonl", Layout.encode, iter(range(9))
    run(path, [Row("a", "old"), Row("b", "same")])
    changed = [Row("b", "same"), Row("a", "new")]

    def filling(self, rows, *written):
        is_rewrite = not written and list(tmp_path.glob(".*.tmp"))
        if is_rewrite and next(calls) == rewrite:
            raise OSError("No space left on device")
        return encode(self, rows, *written)

    with monkeypatch.context() as patched:
        patched.setattr(Layout, "encode", filling)
        with pytest.raises(OSError, match="No space"):
            run(path, changed)
    assert [row["summary_text"] for row in read_rows(path)][:2] == ["old", "same"]
    run(path, changed)
    assert [row["summary_text"] for row in read_rows(path)] == ["same", "new"]


@given(st.lists(st.tuples(st.lists(st.integers(0, 5), min_size=1), st.integers(0, 9)), max_size=5))
def test_whatever_tables_come_each_text_stays_and_each_number_is_the_last_tables(runs):
    with tempfile.TemporaryDirectory() as folder:
        path, seen = Path(folder, "out.jsonl"), Counter()
        for numbers, fatal in runs:
            texts = [f"text {number}" for number in numbers]
            documents = [Row(str(row), text) for row, text in enumerate(texts, 1)]
            with suppress(Killed):
                run(path, documents, dies_on=f"text {fatal}")
            run(path, documents)
            seen |= Counter(texts)
            rows = read_rows(path)
            assert Counter(row["summary_text"] for row in rows) == seen
            by_id = {row["id"]: row["summary_text"] for row in rows}
            assert len(by_id) == len(rows)
            assert [by_id[document.id] for document in documents] == texts


def test_a_killed_run_over_rows_that_share_an_id_loses_none_to_other_inputs(tmp_path):
    path = tmp_path / "out.jsonl"
    run(path, [Row("ann", "a")])
    with pytest.raises(Killed):
        run(path, [Row("ann", text) for text in "bcda"], dies_on="d")
    run(path, [Row("bob", "e")])
    assert [row["summary_text"] for row in read_rows(path)] == list("abce")
