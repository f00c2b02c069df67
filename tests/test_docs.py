"""Runs each page's `python` and `bash` blocks, with tiny models in place of the real ones."""

import csv
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
from reportlab.pdfgen.canvas import Canvas
from support.stories import stories

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("model_cards/*.md")),
]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def with_tiny_models(tiny_bundles, folders, tmp_path, monkeypatch):
    names = {
        "facebook/bart-base": folders["stock-bart"],
        "google-bert/bert-base-uncased": folders["stock-bert"],
        "cpu-quick.yaml": f"cpu-quick.yaml --model {folders['stock-bart']}",
    }
    for folder in ("examples", "training"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copytree(ROOT / "examples", tmp_path / "reports", ignore=shutil.ignore_patterns("*.py*"))
    headers = {
        "train": ["text", "summary"],
        "test": ["text", "summary"],
        "news": ["body", "author"],
    }
    for name, header in headers.items():
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [header, *([r["article"], r["summary"]] for r in stories(4))]
            )
    canvas = Canvas(str(tmp_path / "report.pdf"))
    for at, line in enumerate(textwrap.wrap((ROOT / "examples/article.txt").read_text(), 90)):
        canvas.drawString(40, 800 - 14 * at, line)
    canvas.save()
    monkeypatch.chdir(tmp_path)
    return lambda code: re.sub("|".join(map(re.escape, names)), lambda name: names[name[0]], code)


@pytest.mark.pretrained  # The check's model is the real one.
@pytest.mark.parametrize(
    "page", [each for each in PAGES if BLOCK.search(each.read_text())], ids=lambda page: page.name
)
def test_the_code_runs(page, with_tiny_models, hiergnn):
    variables = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(with_tiny_models(code), variables)
            continue
        for line in with_tiny_models(code).splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "hiergnn"
            hiergnn(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
