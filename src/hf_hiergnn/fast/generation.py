"""The stock `generate`, with the model's arithmetic done on the fast path's weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import BartForConditionalGeneration, GenerationConfig, GenerationMixin
from transformers.modeling_outputs import Seq2SeqLMOutput

from hf_hiergnn.fast.decoding import Decoding
from hf_hiergnn.fast.guessing import Guesser
from hf_hiergnn.fast.lookahead import Lookahead
from hf_hiergnn.fast.weights import FastWeights
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput, expand_decoder_side


class Request(GenerationMixin):
    """Stands in for the model during one call of `generate`, and holds all of that call's state."""

    def __init__(
        self,
        model: BartForConditionalGeneration,
        weights: FastWeights,
        config: GenerationConfig,
        source_ids: Tensor,
    ) -> None:
        self._model, self._weights, self._source_ids = model, weights, source_ids
        self.generation_config = config
        self._decoding: Decoding | None = None
        self._finished: Tensor | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def _expand_inputs_for_generation(
        self, expand_size: int, is_encoder_decoder: bool, input_ids: Tensor, **model_kwargs: Any
    ) -> tuple[Tensor | None, dict[str, Any]]:
        self._documents = len(input_ids)
        self._running = torch.arange(self._documents, device=input_ids.device)
        return expand_decoder_side(expand_size, input_ids, model_kwargs)

    def _prepare_cache_for_generation(self, config: GenerationConfig, *args: Any) -> None:
        self._config = config

    def prepare_inputs_for_generation(self, input_ids: Tensor, **kwargs: Any) -> dict[str, Any]:
        needed = {name: kwargs[name] for name in ("encoder_outputs", "attention_mask")}
        return {"sequences": input_ids, **needed}

    def _check_early_stop_heuristic(self, **state: Any) -> Tensor:
        """Note which documents beam search will accept no more candidates for."""
        can_improve = GenerationMixin._check_early_stop_heuristic(**state)
        full = state["is_sent_finished"].all(1) & (state["early_stopping"] is True)
        self._finished = full | ~can_improve[:, 0]
        return can_improve

    def __call__(
        self,
        sequences: Tensor,
        encoder_outputs: GraphEncoderOutput,
        attention_mask: Tensor,
        return_dict: bool,
    ) -> Seq2SeqLMOutput:
        sequences = sequences.reshape(self._documents, -1, sequences.shape[-1])
        beams = sequences.shape[1]
        if self._decoding is None:
            decoder = self._model.get_decoder()
            self._decoding = Decoding(
                decoder, self._weights, encoder_outputs, attention_mask, beams
            )
            self._step = self._choose_step(self._decoding)
        # Asking a GPU which documents are done would make every step wait for it.
        if sequences.device.type == "cpu" and self._documents > 1:
            self._drop_finished(self._decoding, sequences)
        if len(self._running) == self._documents:
            return Seq2SeqLMOutput(logits=self._step(sequences)[:, None])
        running = self._step(sequences[self._running])
        logits = running.new_zeros(self._documents, beams, running.shape[-1])
        logits[self._running] = running.view(-1, *logits.shape[1:])
        return Seq2SeqLMOutput(logits=logits.flatten(0, 1)[:, None])

    def _choose_step(self, decoding: Decoding) -> Callable[[Tensor], Tensor]:
        """Some document of a batch would nearly always need a pass, and samples defy guessing."""
        if self._documents > 1 or self._config.do_sample or not self._source_ids.is_cpu:
            return decoding.step
        ends = self._config._eos_token_tensor
        guesser = Guesser(self._source_ids[0].tolist(), set(() if ends is None else ends.tolist()))
        return Lookahead(decoding, guesser, self._config.max_length).step

    def _drop_finished(self, decoding: Decoding, sequences: Tensor) -> None:
        finished, ends = self._finished, self._config._eos_token_tensor
        if self._config.num_beams == 1 and ends is not None:
            finished = torch.isin(sequences[..., 1:], ends).any(2).all(1)
        if finished is not None:
            still_running = ~finished[self._running]
            if still_running.any() and not still_running.all():
                decoding.keep(still_running)
                self._running = self._running[still_running]
