"""Decides when the fast path can stand in for a model, and keeps its weights current."""

import threading
from typing import Any

import torch
from torch import nn
from transformers import BartForConditionalGeneration, GenerationConfig, PreTrainedModel

from hf_hiergnn.fast.weights import FastWeights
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


class FastEngine:
    """Packs the weights for each precision on first use, and again when the model changes."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self._weights: dict[str, FastWeights] = {}
        self._state: list[Any] = []
        self._paged_in = True
        self._lock = threading.Lock()

    def read_checkpoint(self, precision: str, checkpoint: str) -> None:
        """Call this only for a model that has just been loaded from `checkpoint`."""
        if self._is_plain():
            self._paged_in = False
            self._state = self._model_state()
            self._weights[precision] = FastWeights(self.model, precision, checkpoint)

    def weights(self, precision: str) -> FastWeights | None:
        """None where the model needs its own code."""
        if not self._is_plain():
            return None
        with self._lock:
            if self._model_state() != self._state:
                self._paged_in, self._weights = True, {}
                self._state = self._model_state()
            if precision not in self._weights:
                self._weights[precision] = FastWeights(self.model, precision)
            return self._weights[precision]

    def _is_plain(self) -> bool:
        """Not a subclass, and without adapters, quantized layers or offloading hooks."""
        return (
            type(self.model) in (HierGNNBartForConditionalGeneration, BartForConditionalGeneration)
            and self.model.dtype != torch.float64
            and all(map(_is_unmodified, self.model.modules()))
        )

    def _model_state(self) -> list[Any]:
        """Fused optimizers and `.data` change values without a new version, so sample those too."""
        tensors = [*self.model.parameters(), self.model.final_logits_bias]
        # A look at each tensor of a memory-mapped model would page much of it in.
        sampled = tensors if self._paged_in else tensors[::16]
        samples = torch.cat([each.detach().flatten()[:4].float() for each in sampled])
        versions = [(each.data_ptr(), each.is_inference() or each._version) for each in tensors]
        return [versions, samples.view(torch.int32).tolist()]


def _is_unmodified(module: nn.Module) -> bool:
    known = type(module).__module__.startswith(("torch.nn.", "transformers.", "hf_hiergnn."))
    other_linear = isinstance(module, nn.Linear) and type(module.weight) is not nn.Parameter
    replaced = "forward" in vars(module)
    return known and not other_linear and not replaced
