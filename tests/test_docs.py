"""Runs each page's examples, with tiny models in place of the real ones."""

import re
from dataclasses import fields

import pytest
from support.manual import BLOCK, PAGES, ROOT, run_blocks
from transformers import PreTrainedConfig

import hf_hiergnn


@pytest.mark.pretrained  # The check's model is the real one.
@pytest.mark.parametrize(
    "page", [each for each in PAGES if BLOCK.search(each.read_text())], ids=lambda page: page.name
)
def test_the_code_runs(page, tiny_bundles, hiergnn, folders, tmp_path):
    run_blocks(BLOCK.findall(page.read_text()), ROOT / "examples", hiergnn, folders, tmp_path)


@pytest.mark.pretrained
def test_the_readme_quotes_the_real_brief(hiergnn, tmp_path):
    readme = (ROOT / "README.md").read_text()
    hiergnn(*BLOCK.search(readme)[2].split()[1:-1], tmp_path / "brief.md")
    [quoted] = re.findall(r"^```markdown\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    assert quoted in (tmp_path / "brief.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("config", [each for each in hf_hiergnn.__all__ if each.endswith("Config")])
def test_the_api_page_names_every_config_field(config):
    first_base = getattr(hf_hiergnn, config).__bases__[0]
    inherited = first_base if "transformers" in first_base.__module__ else PreTrainedConfig
    own = {each.name for each in fields(getattr(hf_hiergnn, config))} - {
        each.name for each in fields(inherited)
    }
    stock_or_stored = re.compile(r"_token_id$|^(use_cache|tie_word_embeddings|hiergnn_format)$")
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert {each for each in own - named if not stock_or_stored.search(each)} == set()
