"""A generative model behind one interface, on the fast path where that serves."""

from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.fast.encoding import encode
from hf_hiergnn.fast.engine import FastEngine, leaves_the_model_alone
from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.precision import plain_path
from hf_hiergnn.sentences.windows import padded


class Runner:
    """Runs one request's encoding and generation at one precision."""

    def __init__(self, engine: FastEngine, precision: str) -> None:
        self.model: PreTrainedModel = engine.model
        self.precision = precision
        self.weights = engine.weights(precision)

    def batch(self, documents: list[list[int]]) -> tuple[Tensor, Tensor]:
        pieces = [torch.tensor(ids, device=self.model.device) for ids in documents]
        return padded(pieces, self.model.config.pad_token_id or 0)

    def encode(self, input_ids: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        encoder = self.model.get_encoder()
        if self.weights is not None:
            return encode(encoder, self.weights, input_ids, attention_mask)
        with plain_path(self.precision, input_ids.device):
            return encoder(input_ids=input_ids, attention_mask=attention_mask)

    def generate(
        self, documents: list[list[int]], config: GenerationConfig, arguments: dict[str, Any]
    ) -> Tensor:
        input_ids, mask = self.batch(documents)
        inputs = {"generation_config": config, "attention_mask": mask, **arguments}
        if self.weights is not None and leaves_the_model_alone(config, arguments):
            request = Request(self.model, self.weights, config, input_ids)
            output = request.generate(
                input_ids, encoder_outputs=self.encode(input_ids, mask), **inputs
            )
        else:
            with plain_path(self.precision, input_ids.device):
                output = self.model.generate(input_ids=input_ids, **inputs)
        return getattr(output, "sequences", output)
