import pytest

from hf_hiergnn.fast import engine, kernels
from hf_hiergnn.fast.decoding import Decoding


@pytest.fixture
def passes(monkeypatch):
    """Grows with each pass of the fast path. The model's own code would pass most tests too."""
    made, run = [], Decoding.run
    monkeypatch.setattr(Decoding, "run", lambda *args: made.append(1) or run(*args))
    return made


@pytest.fixture(autouse=True)
def packs_at_once(monkeypatch):
    """Tiny models and short summaries would otherwise never reach the kernels."""
    monkeypatch.setattr(engine, "_STEPS_THAT_REPAY_PACKING", 0)
    monkeypatch.setattr(kernels, "_SMALLEST_WORTHWHILE", 0)
    monkeypatch.setattr(kernels, "_BLOCK", 7)
