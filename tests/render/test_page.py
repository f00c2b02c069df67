import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from support.stories import report, story
from transformers import pipeline

from hf_hiergnn.render.page import render_page

MARKUP = '<script>document.title = "run"</script> and <img src="x.png"> stay &amp; text.'
TEXT = f"{story(0, 4)['article']}\n\n{MARKUP}"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    driver, binary = shutil.which("chromedriver"), shutil.which("chromium")
    if not (driver and binary):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync window-size=1200,800"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def lit(browser):
    return {
        int(each.get_attribute("id")[1:]) for each in browser.find_elements(By.CLASS_NAME, "lit")
    }


@pytest.mark.parametrize("name", ["bart", "attn-gcn"])
def test_the_page_lights_sources_and_keeps_markup_as_text(
    browser, hiergnn, folders, tmp_path, name
):
    (tmp_path / "a.txt").write_text(TEXT)
    page = tmp_path / "page.html"
    hiergnn("explain", tmp_path / "a.txt", "--model", folders[name], "--output", page)
    [result] = pipeline("summarization", folders[name])(TEXT, explain=True)
    chosen = [{at} for at, each in enumerate(result["sentences"]) if each.get("selected")]
    sources = chosen or [set(each["sentences"]) for each in result["sources"]]

    browser.get(page.as_uri())
    shown = [each.text for each in browser.find_elements(By.CLASS_NAME, "sentence")]
    assert shown == [each["text"] for each in result["sentences"]]
    assert browser.title == "Summary of a.txt"
    assert not browser.find_elements(By.CSS_SELECTOR, "[src], [href]")
    assert len(browser.find_elements(By.CLASS_NAME, "node")) == len(shown) * (name == "bart")

    ActionChains(browser).send_keys(Keys.TAB).perform()
    assert lit(browser) == sources[0]
    last = browser.find_elements(By.CLASS_NAME, "written")[-1]
    ActionChains(browser).move_to_element(last).perform()
    assert lit(browser) == sources[-1]


def test_another_programs_file_is_not_overwritten(hiergnn, tmp_path):
    mine = tmp_path / "a.txt"
    mine.write_text(TEXT)
    assert "did not write it" in hiergnn("explain", mine, "--output", mine, status=1)[1]
    assert mine.read_text() == TEXT


def test_a_briefs_page_shows_its_outline_and_pages_and_its_tree_folds(
    browser, hiergnn, folders, tmp_path
):
    (tmp_path / "a.txt").write_text(report(sections=6))
    options = ("--model", folders["bart"], "--words", 60, "--output", tmp_path / "page.html")
    hiergnn("explain", tmp_path / "a.txt", *options)
    browser.get((tmp_path / "page.html").as_uri())

    def texts(selector):
        return [
            each.get_attribute("textContent")
            for each in browser.find_elements(By.CSS_SELECTOR, selector)
        ]

    assert [text.partition("× ")[2] for text in texts(".covered")][1:] == texts("#summary h3")
    assert texts(".page") == [f"Page {number}" for number in range(1, 7)]
    root, opened = browser.find_element(By.CLASS_NAME, "node"), len(texts(".node:not([hidden])"))
    root.send_keys(Keys.ARROW_LEFT)
    assert len(texts(".node:not([hidden])")) == 1 < opened
    root.send_keys(Keys.ENTER, Keys.ARROW_DOWN)
    assert len(texts(".node:not([hidden])")) == opened
    assert browser.switch_to.active_element.get_attribute("aria-level") == "2"


def test_a_doubtful_sentence_is_marked(browser, folders, tmp_path):
    [result] = pipeline("summarization", folders["attn-gcn"])(TEXT, explain=True, verify=True)
    result["sources"][1] |= {"supported": False, "missing": ["<b>Zed</b>"]}
    (tmp_path / "page.html").write_text(render_page(result))
    browser.get((tmp_path / "page.html").as_uri())
    assert [each.text for each in browser.find_elements(By.CLASS_NAME, "doubt")] == [
        "Doubtful: the text lacks <b>Zed</b>"
    ]
