"""The search for the best scores against `torch.topk`."""

import pytest
import torch
from support import tiny
from torch.testing import assert_close

from hf_hiergnn.fast import kernels

SPOILERS = {
    "distinct": lambda scores: scores,
    "many ties": torch.round,
    "few ties": lambda scores: scores.round(decimals=2),
    "all in one block": lambda scores: scores.sort(descending=True).values,
    "all after the last block": lambda scores: scores.sort().values,
    "most forbidden": lambda scores: scores.masked_fill(scores < 3.7, -torch.inf),
    "a finished document": lambda scores: scores.index_fill(0, torch.tensor(2), 0),
    "not a number": lambda scores: scores.masked_fill(scores < -4, torch.nan),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("width", [50, 16384, 50264])
@pytest.mark.parametrize("k", [1, 8])
def test_it_finds_the_same_scores_in_the_same_places(monkeypatch, spoiler, width, k):
    monkeypatch.setattr(kernels, "_BLOCK", 256)
    torch.manual_seed(0)
    scores = SPOILERS[spoiler](torch.randn(16, width))
    expected = tuple(scores.topk(k))
    assert_close(kernels.fast_topk(scores, k), expected, rtol=0, atol=0, equal_nan=True)


def test_beam_search_uses_it(monkeypatch):
    calls, best = [], kernels.fast_topk
    monkeypatch.setattr(kernels, "fast_topk", lambda scores, k: calls.append(k) or best(scores, k))
    model, tokenizer = tiny.bart()
    model.generate(**tokenizer("The ferry sails on Monday.", return_tensors="pt"), num_beams=3)
    assert set(calls) == {6}
