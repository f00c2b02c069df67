"""Word files, and what may be written over."""

import os
import sys

import docx
import pytest
from support.stories import read_rows, report, story, write_rows
from transformers import pipeline

from hf_hiergnn import write_summary

NAMES = ["brief.md", "brief.docx", "page.html"]


@pytest.fixture(scope="module")
def result(folders):
    return pipeline("summarization", folders["documents"])(report(), words=120, explain=True)[0]


def test_a_word_file_has_the_briefs_headings_and_citations(hiergnn, folders, tmp_path):
    (source := tmp_path / "a.txt").write_text(report().replace("near", "<near> \x1b[31m&"))
    command = "summarize", source, "--model", folders["documents"], "--words", 120, "--output"
    hiergnn(*command, tmp_path / "b.docx")
    hiergnn(*command, tmp_path / "b.md")
    marks = {"Title": "# ", "Heading 1": "## ", "Normal": ""}
    paragraphs = docx.Document(tmp_path / "b.docx").paragraphs
    lines = (tmp_path / "b.md").read_text().replace("\\", "").splitlines()
    expected = [line for line in lines if line and not line.startswith("<!--")]
    assert [marks[each.style.name] + each.text for each in paragraphs] == expected
    assert "<near> & the" in paragraphs[1].text


@pytest.mark.parametrize("name", NAMES)
def test_only_what_is_still_as_we_wrote_it_is_replaced(result, tmp_path, name):
    for _ in range(2):
        write_summary(result, path := tmp_path / name)
    if name.endswith("docx"):
        (document := docx.Document(path)).add_paragraph("Mine.")
        document.save(path)
    else:
        path.write_text(path.read_text("utf-8").replace("near", "by", 1), "utf-8")
    edited = path.read_bytes()
    with pytest.raises(FileExistsError, match="has been edited"):
        write_summary(result, path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (edited, [name])


def test_a_brief_with_no_hash_is_kept_as_a_copy(result, tmp_path):
    (path := tmp_path / "a.md").write_text(
        old := "Mine.\n\n<!-- Written by hiergnn summarize -->\n"
    )
    with pytest.warns(UserWarning, match=r"kept as a\.md\.bak"):
        write_summary(result, path)
    assert (tmp_path / "a.md.bak").read_text() == old != path.read_text()


def test_a_failed_write_leaves_the_old_file_and_no_stump(result, tmp_path, monkeypatch):
    write_summary(result, path := tmp_path / "a.md")
    before = path.read_bytes()

    def fill_the_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fill_the_disk)
    for each in (path, tmp_path / "new.md"):
        with pytest.raises(OSError, match="No space"):
            write_summary(result, each)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["a.md"])


def test_a_bad_output_is_refused_before_the_model_loads(result, hiergnn, tmp_path):
    write_summary(result, page := tmp_path / "a.html")
    command = "explain", page, "--model", tmp_path / "no-model", "--output"
    assert "both an input and the output" in hiergnn(*command, page, status=1)[1]
    assert "cannot be written" in hiergnn(*command, page / "b.html", status=1)[1]
    assert "is a folder" in hiergnn(*command, tmp_path, status=1)[1]


def test_our_own_outputs_in_a_folder_are_no_sources(result, hiergnn, folders, tmp_path):
    for name in NAMES:
        write_summary(result, tmp_path / name)
    with (tmp_path / "brief.md").open("a") as file:
        file.write("A note of mine. " * 20)
    (tmp_path / "a.txt").write_text(story(0)["article"])
    assert hiergnn("summarize", tmp_path, "--model", folders["attn-gcn"])[0].count("\n") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are any bytes")
@pytest.mark.parametrize("name", ["bart", "documents"])
def test_a_file_name_that_is_not_utf8_is_cited(hiergnn, folders, tmp_path, name):
    for seed, file in enumerate((b"caf\xe9.txt", b"b.txt")):
        (tmp_path / os.fsdecode(file)).write_text(story(seed)["article"])
    assert "[caf" in hiergnn("summarize", tmp_path, "--combine", "--model", folders[name])[0]


def test_rows_hold_no_control_codes_and_cannot_go_in_a_brief(hiergnn, folders, tmp_path):
    rows = write_rows(tmp_path / "a.jsonl", [{"text": "It turns \x1b[31mred today."}])
    command = "summarize", rows, "--model", folders["attn-gcn"], "--output"
    hiergnn(*command, tmp_path / "b.jsonl")
    assert read_rows(tmp_path / "b.jsonl")[0]["summary_text"] == "It turns red today."
    assert "holds one brief" in hiergnn(*command, tmp_path / "b.docx", status=1)[1]
