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


def lit(browser, name="lit"):
    return {
        int(each.get_attribute("id")[1:]) for each in browser.find_elements(By.CLASS_NAME, name)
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

    ActionChains(browser).send_keys(Keys.TAB, Keys.TAB).perform()
    assert lit(browser) == sources[0]
    last = browser.find_elements(By.CLASS_NAME, "written")[-1]
    ActionChains(browser).move_to_element(last).perform()
    assert (lit(browser), lit(browser, "pointed")) == (sources[0], sources[-1])


def test_another_programs_file_is_not_overwritten(hiergnn, tmp_path):
    mine = tmp_path / "a.html"
    mine.write_text(TEXT)
    assert "did not write it" in hiergnn("explain", "-", "--output", mine, status=1)[1]
    assert mine.read_text() == TEXT


def test_a_briefs_page_shows_its_outline_and_pages(browser, hiergnn, folders, tmp_path):
    (tmp_path / "a.txt").write_text(report(sections=6))
    options = ("--model", folders["bart"], "--words", 60, "--output", tmp_path / "page.html")
    hiergnn("explain", tmp_path / "a.txt", *options)
    browser.get((tmp_path / "page.html").as_uri())

    def texts(selector):
        return [
            each.get_attribute("textContent")
            for each in browser.find_elements(By.CSS_SELECTOR, selector)
        ]

    assert texts(".covered > [dir]")[1:] == texts("#summary h3")
    assert texts(".page") == [f"Page {number}" for number in range(1, 7)]
    browser.find_element(By.CLASS_NAME, "section").send_keys(Keys.ARROW_DOWN)
    assert texts(".lit") == texts(".section.active > [dir]") == ["Part A"]


def test_a_doubtful_sentence_is_marked(browser, folders, tmp_path):
    [result] = pipeline("summarization", folders["attn-gcn"])(TEXT, explain=True, verify=True)
    result["sources"][1] |= {"supported": False, "missing": ["<b>Zed</b>"]}
    (tmp_path / "page.html").write_bytes(render_page(result))
    browser.get((tmp_path / "page.html").as_uri())
    assert [each.text for each in browser.find_elements(By.CLASS_NAME, "doubt")] == [
        "Doubtful: its source lacks <b>Zed</b>"
    ]
    assert "1 of 3" in browser.find_element(By.ID, "checked").text


@pytest.fixture(scope="module")
def long_page(folders, tmp_path_factory):
    """A page for 200 pages of text, whose first summary sentence has three far-apart sources."""
    pages = [f"## Part {at}\n\n{story(at, 12)['article']}" for at in range(200)]
    pages[3] += " It runs on\fto another page."
    extract = pipeline("summarization", folders["attn-gcn"])
    [result] = extract("\n\n\f".join(pages), explain=True, num_sentences=5)
    result["sources"][0]["sentences"] = [2400, 30, 1205]
    path = tmp_path_factory.mktemp("long") / "page.html"
    path.write_bytes(render_page(result))
    return path.as_uri(), result


def top_of(browser, index):
    """Return where a sentence is in the window, from 0 at its top to 1 at its bottom."""
    script = "return arguments[0].getBoundingClientRect().top / innerHeight"
    return browser.execute_script(script, browser.find_element(By.ID, f"s{index}"))


def test_each_source_comes_into_view_by_tab_and_by_click(browser, long_page):
    url, result = long_page
    browser.get(url)
    sources = [index for each in result["sources"] for index in each["sentences"]]
    ActionChains(browser).send_keys(Keys.TAB).perform()
    for index in sources:
        ActionChains(browser).send_keys(Keys.TAB).perform()
        assert 0 <= top_of(browser, index) < 0.6
    for index, cite in zip(sources, browser.find_elements(By.CLASS_NAME, "cite"), strict=True):
        cite.click()
        assert 0 <= top_of(browser, index) < 0.6
    covered = browser.find_elements(By.CSS_SELECTOR, ".covered > [dir]")
    assert {result["sentences"][at]["section"] for at in sources} == {each.text for each in covered}
    browser.find_elements(By.CLASS_NAME, "section")[-1].click()
    assert 0 <= top_of(browser, *lit(browser)) < 0.2
    assert "\f" not in browser.page_source


def test_the_text_scrolls_freely_after_a_click(browser, long_page):
    browser.get(long_page[0])
    first, second = browser.find_elements(By.CLASS_NAME, "written")[:2]
    first.find_element(By.CSS_SELECTOR, "[dir]").click()
    text = browser.find_element(By.TAG_NAME, "article")
    browser.execute_script("arguments[0].scrollTop -= 5000", text)
    before = top_of(browser, 2400)
    for target in (text, second, first, text):
        ActionChains(browser, duration=0).move_to_element(target).perform()
    assert top_of(browser, 2400) == before > 5
    assert lit(browser) == {2400, 30, 1205}


def test_copying_and_printing_give_the_summary_with_its_sources(browser, long_page):
    url, result = long_page
    browser.get(url)
    browser.execute_script("navigator.clipboard.writeText = async (text) => window.copied = text")
    browser.find_element(By.ID, "copy").click()
    copied = browser.execute_script("return copied")
    for each in result["sources"]:
        assert f"{each['text']} [p. {each['cites'][0]['page']}" in copied
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    printed = browser.execute_script("return document.body.innerText")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert result["sentences"][1205]["text"] in printed
    assert len(printed.split()) < 300
