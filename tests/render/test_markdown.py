import re

import pytest
from markdown_it import MarkdownIt
from support.stories import read_rows, report, story

CITED = re.compile(r"^(.+) \[([^,\]]+)(?:, p\. (\d+))?\]$", re.MULTILINE)


@pytest.mark.parametrize("name", ["bart", "documents"])
def test_a_brief_has_headings_and_each_sentence_its_page(hiergnn, folders, tmp_path, name):
    (tmp_path / "report.txt").write_text(report())
    command = (
        "summarize",
        tmp_path / "report.txt",
        "--model",
        folders[name],
        "--words",
        120,
        "--output",
    )
    for _ in range(2):  # Its own brief may be written over.
        hiergnn(*command, tmp_path / "brief.md")
    brief, pages = (tmp_path / "brief.md").read_text(), report().split("\f")
    assert brief.count("\n## Part ") > 1
    assert len(cited := CITED.findall(brief)) > 12
    assert all(file == "report.txt" and text in pages[int(page) - 1] for text, file, page in cited)
    (tmp_path / "notes.md").write_text("Mine.")
    assert "did not write it" in hiergnn(*command, tmp_path / "notes.md", status=1)[1]
    hiergnn(*command, tmp_path / "rows.jsonl", "--explain")
    assert len(read_rows(tmp_path / "rows.jsonl")[0]["sources"]) == len(cited)


@pytest.mark.parametrize("name", ["bart", "documents"])
def test_a_combined_brief_merges_repeats_and_names_each_file(hiergnn, folders, tmp_path, name):
    shared = "The ferry will not sail in winter."
    texts = {
        f"{at}.txt": " ".join([shared, *(story(10 * at + each, 1)["article"] for each in range(4))])
        for at in range(3)
    }
    for file, text in texts.items():
        (tmp_path / file).write_text(text)
    (tmp_path / "broken.docx").write_text("no zip")
    out, err = hiergnn("summarize", tmp_path, "--combine", "--model", folders[name], status=1)
    assert "broken.docx is left out" in err
    assert out.count(shared) == 1
    cited = [(text, file) for text, files, _ in CITED.findall(out) for file in files.split("; ")]
    assert all(text in texts[file] for text, file in cited)
    assert {file for text, file in cited if text == shared} == texts.keys()
    assert {file for text, file in cited if text != shared} == texts.keys()


def test_a_users_text_stays_text(hiergnn, folders, tmp_path):
    text = "See <img src=x> and [this](x.html) at *once* for a_b &amp; more."
    (tmp_path / "a.txt").write_text(text)
    hiergnn(
        "summarize",
        tmp_path / "a.txt",
        "--model",
        folders["attn-gcn"],
        "--output",
        tmp_path / "b.md",
    )
    inline = MarkdownIt().parse((tmp_path / "b.md").read_text())[4]
    assert [(each.type, each.content) for each in inline.children] == [("text", f"{text} [a.txt]")]
