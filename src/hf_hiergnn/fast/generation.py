"""The stock `generate`, with the model's arithmetic done on the fast path's weights."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, GenerationMixin, PreTrainedModel
from transformers.modeling_outputs import Seq2SeqLMOutput

from hf_hiergnn.fast.decoding import Decoding
from hf_hiergnn.fast.kernels import FastTopK
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.fast.speculation import Drafter, SpeculativeDecoding
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput, expand_decoder_side


class Request(GenerationMixin):
    """Stands in for the model during one call of `generate`, and holds all of that call's state.

    The private hooks that it overrides only save work. It is right whether or not they are called.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        fast: FastModel,
        config: GenerationConfig,
        source_ids: Tensor,
        mask: Tensor,
        encoded: GraphEncoderOutput,
    ) -> None:
        self._model, self._source_ids, self._config = model, source_ids, config
        self._start = partial(Decoding, fast, encoded, mask)
        self._decoding: Decoding | None = None
        self._running = torch.arange(len(source_ids), device=source_ids.device)
        self._finished: Tensor | None = None
        ends = config.eos_token_id
        self._ends = source_ids.new_tensor([] if ends is None else ends).flatten()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def _expand_inputs_for_generation(
        self, expand_size: int, is_encoder_decoder: bool, input_ids: Tensor, **model_kwargs: Any
    ) -> tuple[Tensor | None, dict[str, Any]]:
        return expand_decoder_side(expand_size, input_ids, model_kwargs)

    def _prepare_cache_for_generation(self, *args: Any, **kwargs: Any) -> None:
        """Make no cache, since `Decoding` has its own."""

    def prepare_inputs_for_generation(self, input_ids: Tensor, **kwargs: Any) -> dict[str, Any]:
        return {"sequences": input_ids}

    def _get_top_k_continuations(self, *args: Any, **kwargs: Any) -> Any:
        with FastTopK():
            return super()._get_top_k_continuations(*args, **kwargs)

    def _check_early_stop_heuristic(self, *args: Any, **state: Any) -> Tensor:
        """Note which documents beam search will accept no more candidates for."""
        can_improve = GenerationMixin._check_early_stop_heuristic(*args, **state)
        if state.keys() >= {"is_sent_finished", "early_stopping"}:
            full = state["is_sent_finished"].all(1) & (state["early_stopping"] is True)
            self._finished = full | ~can_improve[:, 0]
        return can_improve

    def __call__(self, sequences: Tensor, **kwargs: Any) -> Seq2SeqLMOutput:
        documents = len(self._source_ids)
        sequences = sequences.reshape(documents, -1, sequences.shape[-1])
        beams = sequences.shape[1]
        if self._decoding is None:
            self._decoding = self._start(beams)
            self._step = self._choose_step(self._decoding)
        # Asking a GPU which documents are done would make every step wait for it.
        if sequences.device.type == "cpu" and documents > 1:
            self._drop_finished(self._decoding, sequences)
        if len(self._running) == documents:
            return Seq2SeqLMOutput(logits=self._step(sequences)[:, None])
        running = self._step(sequences[self._running])
        logits = running.new_zeros(documents, beams, running.shape[-1])
        logits[self._running] = running.view(-1, *logits.shape[1:])
        return Seq2SeqLMOutput(logits=logits.flatten(0, 1)[:, None])

    def _choose_step(self, decoding: Decoding) -> Callable[[Tensor], Tensor]:
        """Speculate only for a single document, or a batch's last, under beam or greedy search.

        Among several, some guess fails at almost every step, and samples cannot be guessed.
        """
        config, source = self._config, self._source_ids[self._running]
        if len(source) > 1 or config.do_sample or not source.is_cpu:
            return decoding.step
        drafter = Drafter(source[0].tolist(), set(self._ends.tolist()))
        # T5's positions are relative, so it has no limit.
        positions = getattr(self._model.config, "max_position_embeddings", sys.maxsize)
        longest = config.max_new_tokens + 1 if config.max_new_tokens else config.max_length
        return SpeculativeDecoding(decoding, drafter, min(longest or positions, positions)).step

    def _drop_finished(self, decoding: Decoding, sequences: Tensor) -> None:
        finished = self._finished
        if (self._config.num_beams or 1) == 1:
            finished = torch.isin(sequences[..., 1:], self._ends).any(2).all(1)
        if finished is not None:
            still_running = ~finished[self._running]
            if still_running.any() and not still_running.all():
                decoding.keep(still_running)
                self._running = self._running[still_running]
                self._step = self._choose_step(decoding)
