"""Decides when the fast path can stand in for a model, and keeps its weights current.

It first tries the fast path on a transformers that is newer than any it was tested with.

It leans on how `generate` calls a model, and on how a model's layers call their attention. Neither
is promised to stay.
"""

import os
import threading
import warnings
from functools import cache
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSeq2SeqLM, GenerationConfig, PreTrainedModel

from hf_hiergnn.compat import captures_outputs, has_custom_attention, is_tested_version
from hf_hiergnn.errors import describe
from hf_hiergnn.fast.bart import FastBart, FastMBart, FastPegasus
from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.graph import with_graph
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.fast.precision import state_of
from hf_hiergnn.fast.t5 import FastT5
from hf_hiergnn.models.hiergnn.backbones import BACKBONES

# Options that reach into the model's own forward pass or cache.
_NEED_THE_MODEL = (
    "assistant_early_exit",
    "cache_implementation",
    "constraints",
    "diversity_penalty",
    "dola_layers",
    "force_words_ids",
    "guidance_scale",
    "output_attentions",
    "output_hidden_states",
    "penalty_alpha",
    "prefill_chunk_size",
    "prompt_lookup_num_tokens",
)
_STEPS_THAT_REPAY_PACKING = 100
_LOOP_ARGUMENTS = {
    "logits_processor",
    "prefix_allowed_tokens_fn",
    "stopping_criteria",
    "streamer",
    "tokenizer",
}
_STOCK_ADAPTERS: dict[str, type[FastModel]] = {
    "bart": FastBart,
    "mbart": FastMBart,
    "pegasus": FastPegasus,
    "t5": FastT5,
}
_ADAPTERS = {BACKBONES[name].stock: adapter for name, adapter in _STOCK_ADAPTERS.items()} | {
    BACKBONES[name].with_graph: with_graph(adapter) for name, adapter in _STOCK_ADAPTERS.items()
}
_TRIAL_BART = {"init_std": 0.5} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 8}.items()
}
_TRIAL_T5 = {"num_layers": 2, "num_heads": 2, "d_kv": 4, "d_ff": 8}


def fast_model(
    model: PreTrainedModel, precision: str, checkpoint: str | None = None, packs: bool = True
) -> FastModel:
    """Build the fast path's copy of a plain model, with its family's adapter."""
    return _ADAPTERS[type(model)](model, precision, checkpoint, packs)


def leaves_the_model_alone(config: GenerationConfig, arguments: dict[str, Any]) -> bool:
    """Tell whether these settings need nothing of the model but its next logits."""
    reaches_in = any(getattr(config, option, None) for option in _NEED_THE_MODEL)
    return not reaches_in and config.use_cache is not False and arguments.keys() <= _LOOP_ARGUMENTS


def is_plain(model: PreTrainedModel) -> bool:
    """Tell whether the fast path computes the same as this model.

    It does not for a subclass, for adapters, quantized layers, hooks or custom attention, or on a
    version of transformers that fails the trial.
    """
    hooked = nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks
    backbone = model.config.model_type.removeprefix("hiergnn-")
    # T5 overflows in float16, so its own code keeps a part of each layer in float32.
    overflows = backbone == "t5" and model.dtype == torch.float16 and model.device.type != "cpu"
    return (
        type(model) in _ADAPTERS
        and not has_custom_attention(model.config)
        and not overflows
        and model.dtype != torch.float64
        and not hooked
        and all(map(_is_unmodified, model.modules()))
        and suits_transformers(backbone)
    )


class FastEngine:
    """Packs the weights for each precision on first use, and again when the model changes."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self._packed: dict[str, FastModel] = {}
        self._state: list[Any] = []
        self._checkpoint: str | None = None
        self._steps = 0
        self._lock = threading.Lock()

    def read_checkpoint(self, checkpoint: str) -> None:
        """Call this only for a model that has just been loaded from `checkpoint`."""
        if is_plain(self.model):
            self._checkpoint, self._written = checkpoint, _written(checkpoint)
            self._state = self._model_state()

    def fast(self, precision: str, steps: int) -> FastModel:
        """Return a plain model's packed layers, for at most `steps` of decoding."""
        with self._lock:
            if self._model_state() != self._state:
                self._checkpoint, self._packed = None, {}
                self._state = self._model_state()
            if precision not in self._packed:
                self._steps += steps
                exact = precision == "float32" and self.model.dtype == torch.float32
                if exact and self._steps < _STEPS_THAT_REPAY_PACKING:
                    return fast_model(self.model, precision, packs=False)
                unchanged = self._checkpoint and _written(self._checkpoint) == self._written
                self._packed[precision] = fast_model(
                    self.model, precision, self._checkpoint if unchanged else None
                )
            return self._packed[precision]

    def _model_state(self) -> list[Any]:
        tensors = [*self.model.parameters(), *self.model.buffers(recurse=False)]
        # A look at each tensor of a memory-mapped model would page much of it in.
        return state_of(tensors, sample_every=16 if self._checkpoint else 1)


def _is_unmodified(module: nn.Module) -> bool:
    known = type(module).__module__.startswith(("torch.nn.", "transformers.", "hf_hiergnn."))
    other_linear = isinstance(module, nn.Linear) and type(module.weight) is not nn.Parameter
    replaced = "forward" in vars(module)
    hooked = module._forward_pre_hooks or not all(
        map(captures_outputs, module._forward_hooks.values())
    )
    return known and not (other_linear or replaced or hooked)


def _written(file: str) -> int | None:
    return os.stat(file).st_mtime_ns if os.path.exists(file) else None


@cache
def suits_transformers(model_type: str) -> bool:
    """Tell whether a family's fast path works with the installed version of transformers."""
    if is_tested_version():
        return True
    try:
        with torch.no_grad(), torch.device("cpu"), torch.autocast("cpu", enabled=False):
            model, ids = _tiny_model(model_type), torch.tensor([[0, 4, 5, 6, 2], [0, 7, 2, 1, 1]])
            _compare(model, ids)
            _compare(model, ids[:1])  # One document is decoded ahead.
    except Exception as error:
        warnings.warn(
            f"The fast path does not work on transformers {transformers.__version__}, so "
            f"{model_type} runs on its own, slower code. Upgrade hf_hiergnn. "
            f"{describe(error)[:200]}",
            stacklevel=1,
        )
        return False
    return True


def _tiny_model(model_type: str) -> PreTrainedModel:
    shape = _TRIAL_T5 if model_type == "t5" else _TRIAL_BART
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        config = AutoConfig.for_model(model_type, vocab_size=16, d_model=8, **shape, **ids)
        return AutoModelForSeq2SeqLM.from_config(config).float().eval()


def _compare(model: PreTrainedModel, ids: Tensor) -> None:
    config = GenerationConfig.from_model_config(model.config)
    config.update(
        num_beams=2, min_length=5, max_length=6, return_dict_in_generate=True, output_scores=True
    )
    mask, fast = (ids != config.pad_token_id).long(), fast_model(model, "float32", packs=False)
    encoded = fast.encode(ids, mask)
    request = Request(model, fast, config, ids, mask, encoded)
    found = request.generate(ids, config, attention_mask=mask, encoder_outputs=encoded)
    expected = model.generate(ids, config, attention_mask=mask)
    if not torch.allclose(found.sequences_scores, expected.sequences_scores, atol=1e-4):
        raise ValueError("It scored a trial differently.")
