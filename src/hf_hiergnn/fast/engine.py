"""Decides when the fast path can stand in for a model, and keeps its weights current."""

import os
import threading
from typing import Any

import torch
from torch import nn
from transformers import BartForConditionalGeneration, GenerationConfig, PreTrainedModel

from hf_hiergnn.compat import captures_outputs
from hf_hiergnn.fast.swapping import FastBart
from hf_hiergnn.fast.trial import suits_transformers
from hf_hiergnn.models.bart.modeling import HierGNNBartForConditionalGeneration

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


def leaves_the_model_alone(config: GenerationConfig, arguments: dict[str, Any]) -> bool:
    reaches_in = any(getattr(config, option, None) for option in _NEED_THE_MODEL)
    return not reaches_in and config.use_cache is not False and arguments.keys() <= _LOOP_ARGUMENTS


def is_plain(model: PreTrainedModel) -> bool:
    """Not a subclass, without adapters, quantized layers or hooks, and on a known transformers."""
    hooked = nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks
    return (
        type(model) in (HierGNNBartForConditionalGeneration, BartForConditionalGeneration)
        and model.dtype != torch.float64
        and not hooked
        and all(map(_is_unmodified, model.modules()))
        and suits_transformers()
    )


class FastEngine:
    """Packs the weights for each precision on first use, and again when the model changes."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self._packed: dict[str, FastBart] = {}
        self._state: list[Any] = []
        self._checkpoint: str | None = None
        self._steps = 0
        self._lock = threading.Lock()

    def read_checkpoint(self, checkpoint: str) -> None:
        """Call this only for a model that has just been loaded from `checkpoint`."""
        if is_plain(self.model):
            self._checkpoint, self._written = checkpoint, _written(checkpoint)
            self._state = self._model_state()

    def fast(self, precision: str, steps: int) -> FastBart:
        """For a plain model, and at most that many steps of decoding."""
        with self._lock:
            if self._model_state() != self._state:
                self._checkpoint, self._packed = None, {}
                self._state = self._model_state()
            if precision not in self._packed:
                self._steps += steps
                exact = precision == "float32" and self.model.dtype == torch.float32
                if exact and self._steps < _STEPS_THAT_REPAY_PACKING:
                    return FastBart(self.model, precision, packs=False)
                unchanged = self._checkpoint and _written(self._checkpoint) == self._written
                self._packed[precision] = FastBart(
                    self.model, precision, self._checkpoint if unchanged else None
                )
            return self._packed[precision]

    def _model_state(self) -> list[Any]:
        """Fused optimizers and `.data` change values without a new version, so sample those too."""
        tensors = [*self.model.parameters(), self.model.final_logits_bias]
        # A look at each tensor of a memory-mapped model would page much of it in.
        sampled = tensors[::16] if self._checkpoint else tensors
        samples = torch.cat([each.detach().flatten()[:4].float() for each in sampled])
        versions = [(each.data_ptr(), each.is_inference() or each._version) for each in tensors]
        return [versions, samples.view(torch.int32).tolist()]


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
