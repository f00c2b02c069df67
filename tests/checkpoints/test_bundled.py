"""The real bundled models."""

import socket
from pathlib import Path

import pytest
from transformers import pipeline

from hf_hiergnn import load_bundled
from hf_hiergnn.checkpoints.base.catalog import BUNDLES, bundle_folder
from hf_hiergnn.checkpoints.identity import model_fingerprint

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text()


@pytest.mark.parametrize(
    ("name", "limit"),
    [("hiergnn-bart-cnn", 40e6), ("attngcn-news", 5e6), ("attngcn-documents", 5e6)],
)
def test_bundled_weights_stay_small(name, limit):
    assert 0 < sum(each.stat().st_size for each in bundle_folder(name).iterdir()) <= limit


@pytest.mark.pretrained
@pytest.mark.parametrize("name", BUNDLES)
def test_the_catalog_ends_with_the_fingerprint_of_todays_weights(name):
    assert model_fingerprint(load_bundled(name)[0]) == BUNDLES[name].fingerprints[-1]


@pytest.mark.pretrained
def test_the_default_model_summarizes_and_shows_its_sources(monkeypatch):
    summarize = pipeline("summarization")
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    [result] = summarize(ARTICLE, explain=True)
    assert "2.3 million pounds" in result["summary_text"]
    assert " ." not in result["summary_text"]
    assert len(result["summary_text"]) < len(ARTICLE) / 3
    for source in result["sources"]:
        written = set(source["text"].split())
        original = set(result["sentences"][source["sentences"][0]]["text"].split())
        assert len(written & original) >= len(written) / 3


@pytest.mark.pretrained
def test_the_extractive_model_finds_the_news_behind_a_dull_opening():
    paragraphs = ARTICLE.split("\n\n")
    text = "\n\n".join([paragraphs[4], paragraphs[3], *paragraphs[5:], *paragraphs[1:3]])
    [result] = pipeline("summarization", load_bundled("attngcn-news")[0])(text)
    assert "will reopen its tidal mill" in result["summary_text"]


@pytest.mark.pretrained
def test_a_question_in_other_words_finds_its_passage():
    extract = pipeline("summarization", "attngcn-documents", num_sentences=2)
    assert "pounds" in extract(ARTICLE, query="What will it cost?")[0]["summary_text"]
    assert extract(ARTICLE, query="How do volcanoes erupt?")[0]["summary_text"] == ""
