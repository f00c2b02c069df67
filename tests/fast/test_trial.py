"""A later transformers, as this one with something changed."""

import pytest
import torch
from support import tiny
from support.stories import TEXTS
from transformers.models.bart.modeling_bart import BartAttention

from hf_hiergnn import SummarizationPipeline, compat
from hf_hiergnn.fast.engine import suits_transformers


@pytest.fixture(autouse=True)
def later_version(monkeypatch):
    monkeypatch.setattr(compat, "_NEWEST_TESTED", (5, 0))
    suits_transformers.cache_clear()
    yield
    suits_transformers.cache_clear()


def assert_writes_the_models_tokens():
    model, tokenizer = tiny.stock_bart(), tiny.bart_tokenizer()
    [result] = SummarizationPipeline(model, tokenizer)(TEXTS[3], return_tensors=True)
    expected = model.generate(**tokenizer(TEXTS[3], return_tensors="pt"))
    assert result["summary_token_ids"].tolist() == expected[0].tolist()


def test_one_that_changed_nothing_keeps_the_fast_path_and_the_random_state(passes):
    before = torch.get_rng_state()
    assert all(map(suits_transformers, ["bart", "mbart", "pegasus", "t5"]))
    assert torch.equal(torch.get_rng_state(), before)
    passes.clear()
    assert_writes_the_models_tokens()
    assert passes


def test_one_whose_attention_differs_gets_the_models_own_code(monkeypatch):
    forward = BartAttention.forward
    monkeypatch.setattr(
        BartAttention, "forward", lambda *args, **kwargs: (2 * forward(*args, **kwargs)[0], None)
    )
    with pytest.warns(UserWarning, match="scored a trial differently"):
        assert_writes_the_models_tokens()


def test_one_whose_layers_call_in_another_way_gets_the_models_own_code(monkeypatch):
    monkeypatch.setattr("hf_hiergnn.fast.attention.CACHE", "another_name")
    with pytest.warns(UserWarning, match="fast path does not work.*another_name"):
        assert_writes_the_models_tokens()
