"""Tries the fast path on a transformers that is newer than any it was tested with.

It leans on how `generate` calls a model, and on how BART's layers call their attention. Neither is
promised to stay.
"""

import warnings
from functools import cache

import torch
import transformers
from torch import Tensor
from transformers import BartConfig, BartForConditionalGeneration, GenerationConfig

from hf_hiergnn.compat import is_tested_version
from hf_hiergnn.errors import describe
from hf_hiergnn.fast.encoding import encode
from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.swapping import FastBart

_SHAPE = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}


@cache
def suits_transformers() -> bool:
    if is_tested_version():
        return True
    try:
        with torch.no_grad(), torch.device("cpu"), torch.autocast("cpu", enabled=False):
            model, ids = _tiny_model(), torch.tensor([[0, 4, 5, 6, 2], [0, 7, 2, 1, 1]])
            _compare(model, ids)
            _compare(model, ids[:1])  # One document is decoded ahead.
    except Exception as error:
        warnings.warn(
            f"The fast path does not work on transformers {transformers.__version__}, so BART runs "
            f"on its own, slower code. Upgrade hf_hiergnn. {describe(error)[:200]}",
            stacklevel=1,
        )
        return False
    return True


def _tiny_model() -> BartForConditionalGeneration:
    shape = {
        f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in _SHAPE.items()
    }
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        config = BartConfig(vocab_size=16, d_model=8, init_std=0.5, **shape)
        return BartForConditionalGeneration(config).float().eval()


def _compare(model: BartForConditionalGeneration, ids: Tensor) -> None:
    config = GenerationConfig.from_model_config(model.config)
    config.update(
        num_beams=2, min_length=5, max_length=6, return_dict_in_generate=True, output_scores=True
    )
    mask, fast = (ids != config.pad_token_id).long(), FastBart(model, "float32", packs=False)
    encoded = encode(fast, ids, mask)
    request = Request(model, fast, config, ids, mask, encoded)
    found = request.generate(ids, config, attention_mask=mask, encoder_outputs=encoded)
    expected = model.generate(ids, config, attention_mask=mask)
    if not torch.allclose(found.sequences_scores, expected.sequences_scores, atol=1e-4):
        raise ValueError("It scored a trial differently.")
