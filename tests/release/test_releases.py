"""What each release wrote and offered, as `scripts/store_release.py` stored it."""

import inspect
import json
import pkgutil
import runpy
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support import tiny
from support.stories import read_rows, stories
from torch.testing import assert_close
from transformers import pipeline

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, Bundle
from hf_hiergnn.checkpoints.identity import model_fingerprint
from hf_hiergnn.checkpoints.loading import load


@pytest.fixture(
    params=sorted(Path(__file__).parent.glob("*/release.json")), ids=lambda p: p.parent.name
)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param.parent, tmp_path / "release"))
    return json.loads(request.param.read_text())


def assert_holds(found, stored):
    """Results may gain keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(stored, abs=1e-4) if isinstance(stored, float) else stored)


def stored_in(record, key):
    """A later release stores more than an earlier one."""
    if key not in record:
        pytest.skip(f"This release stored no {key}.")
    return record[key]


@pytest.mark.parametrize("name", ["bart", "pointer", "attn-gcn", "documents"])
@torch.no_grad()
def test_a_checkpoint_opens_whole_and_gives_the_same_outputs(release, name):
    results = stored_in(release["results"], name)
    summarize = pipeline("summarization", name, device="cpu")
    for found, stored in zip(summarize(release["texts"], explain=True), results, strict=True):
        # An excerpt takes a repeated sentence once, which 0b419db's did not.
        from_older_excerpt = "tokens_read" in found and "tokens_read" not in stored
        assert_holds(found, {"sentences": stored["sentences"]} if from_older_excerpt else stored)
    model, report = type(summarize.model).from_pretrained(name, output_loading_info=True)
    assert not any(report.values())
    logits = model(**tiny.batch_of(summarize.processor or summarize.tokenizer, stories(2))).logits
    assert_close(logits[:, :3], load_file("logits.safetensors")[name], atol=1e-4, rtol=1e-4)


def test_a_structured_text_gets_the_same_scores(release):
    stored = stored_in(release, "structured")
    found = pipeline("summarization", "documents")(stored["text"], words=120, explain=True)
    [result], [before] = found, stored["result"]
    assert before.keys() <= result.keys()
    # Which sentences a brief takes, and in what order, is the package's choice and may improve.
    unchosen = [
        {name: each[name] for name in each.keys() - {"selected"}} for each in before["sentences"]
    ]
    assert_holds(result["sentences"], unchosen)


def test_an_adapter_opens_and_gives_the_same_results(release):
    stored = stored_in(release, "adapter")
    summarize = pipeline("summarization", "adapter", device="cpu")
    assert_holds(summarize(release["texts"], explain=True), stored)


@pytest.mark.parametrize("name", ["brief.md", "page.html"])
def test_a_brief_or_a_page_is_known_as_ours_and_may_be_written_again(release, hiergnn, name):
    command, before = stored_in(release, "handouts")[name], Path(name).stat().st_mtime_ns
    hiergnn(*command.split())
    assert Path(name).stat().st_mtime_ns > before


def test_a_stopped_training_run_reaches_the_same_weights(release, hiergnn, caplog):
    hiergnn(*release["train"].split())
    assert "checkpoint-2" in caplog.text
    ends = map(load_file, ("training/model.safetensors", "trained.safetensors"))
    assert_close(*ends, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["bart.jsonl", "attn-gcn.csv", "files.jsonl", "wrapped.jsonl"])
def test_a_stopped_run_resumes_to_the_same_file(release, hiergnn, name):
    run = stored_in(release["runs"], name)
    assert "2 summarized, 4 already done" in hiergnn(*run["command"].split())[1]
    assert Path(name).read_bytes() == Path(run["whole"]).read_bytes()


@pytest.mark.pretrained
def test_a_stopped_run_of_a_bundled_model_keeps_its_rows(release, hiergnn):
    run = release["runs"]["attngcn-news.jsonl"]
    assert "2 summarized, 4 already done" in hiergnn(*run["command"].split())[1]
    assert read_rows(Path("attngcn-news.jsonl"))[:4] == read_rows(Path(run["whole"]))[:4]


def test_newer_weights_under_a_bundled_name_write_the_rest(release, hiergnn, monkeypatch):
    run = release["runs"]["bart.jsonl"]
    old = model_fingerprint(load("bart").model)
    model = load("bart").model
    model.lm_head.weight.data *= -1
    model.save_pretrained("bart")
    assert "another model" in hiergnn(*run["command"].split(), status=1)[1]
    monkeypatch.setitem(BUNDLES, "tiny", Bundle("", "", (old, model_fingerprint(model))))
    said = hiergnn(*run["command"].split())[1]
    assert "newer weights write the rest" in said
    found, before = read_rows(Path("bart.jsonl")), read_rows(Path(run["whole"]))
    assert found[:4] == before[:4]
    assert found[4:] != before[4:]


def test_every_name_and_argument_is_still_accepted_in_its_place(release):
    for name, stored in release["parameters"].items():
        found = inspect.signature(pkgutil.resolve_name(name)).parameters
        assert set(stored) <= set(found), name
        in_order = [key for key, each in found.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
        by_place = [key for key in stored if key in in_order]
        assert in_order[: len(by_place)] == by_place, name
        added = [found[key] for key in in_order[len(by_place) :]]
        takes_any = not stored  # It had only *args and **kwargs.
        assert takes_any or all(each.default is not each.empty for each in added), name


def test_every_flag_is_still_accepted(release):
    flags_of = runpy.run_path(str(Path(__file__).parents[2] / "scripts/store_release.py"))["flags"]
    for command, flags in release["flags"].items():
        assert set(flags) <= set(flags_of(command)), command


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bart", {"explain": True, "precision": "int8", "batch_size": 2, "num_workers": 2}),
        ("bart", {"whole_sentences": False, "truncation": "longest_first", "stop_sequence": "."}),
        ("bart", {"return_text": True, "return_tensors": True, "num_sentences": None}),
        ("bart", {"generate_kwargs": {"max_new_tokens": 5}, "clean_up_tokenization_spaces": True}),
        ("attn-gcn", {"num_sentences": 1, "whole_sentences": True, "return_text": True}),
        ("attn-gcn", {"ratio": 0.5, "truncation": True, "max_length": None}),
    ],
)
def test_every_option_of_the_pipeline_is_still_accepted(release, name, options):
    text = release["texts"][0]
    given_early = pipeline("summarization", name, framework="pt", **options)(text)
    given_late = pipeline("summarization", name)(text, **options)
    assert given_early[0]["summary_text"] == given_late[0]["summary_text"]
