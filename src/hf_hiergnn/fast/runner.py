"""A generative model behind one interface, on the fast path where that serves."""

from contextlib import AbstractContextManager
from copy import copy
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import GenerationConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.fast.encoding import encode
from hf_hiergnn.fast.engine import FastEngine, is_plain, leaves_the_model_alone
from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.precision import plain_path
from hf_hiergnn.fast.swapping import FastBart
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.windows import padded


class Encoding(NamedTuple):
    input_ids: Tensor
    mask: Tensor
    output: BaseModelOutput

    def row(self, index: int) -> "Encoding":
        """It keeps the batch's padding."""
        parts = {name: value for name, value in self.output.items() if isinstance(value, Tensor)}
        output = type(self.output)(
            **{name: each[index : index + 1] for name, each in parts.items()}
        )
        if trees := self.output.get("trees"):
            output["trees"] = tuple(tree.row(index) for tree in trees)
        return Encoding(self.input_ids[index : index + 1], self.mask[index : index + 1], output)


class Runner:
    """Runs one request's encoding and generation at one precision."""

    def __init__(self, engine: FastEngine, precision: str) -> None:
        self.model: PreTrainedModel = engine.model
        self.precision = precision
        self._engine, self._is_plain = engine, is_plain(engine.model)
        self._fast: FastBart | None = None

    def fast(self, steps: int = 0) -> FastBart | None:
        """None where the model needs its own code."""
        if self._is_plain and (steps or self._fast is None):
            self._fast = self._engine.fast(self.precision, steps)
        return self._fast

    def own_code(self) -> AbstractContextManager[None]:
        """For the model's own `forward`, on what `encode` returned."""
        return plain_path("float32" if self._is_plain else self.precision, self.model.device)

    def batch(self, documents: list[list[int]]) -> tuple[Tensor, Tensor]:
        pieces = padded(list(map(torch.tensor, documents)), self.model.config.pad_token_id or 0)
        return pieces[0].to(self.model.device), pieces[1].to(self.model.device)

    def encode(self, input_ids: Tensor, mask: Tensor, **given: Tensor) -> BaseModelOutput:
        if fast := self.fast():
            return encode(fast, input_ids, mask, **given)
        with self.own_code():
            return self.model.get_encoder()(input_ids=input_ids, attention_mask=mask, **given)

    def graph(
        self, ids: list[int], sentence_ids: list[int], known: Encoding | None
    ) -> GraphEncoderOutput:
        """Over the given sentences. An encoding of the same tokens is used again."""
        input_ids, mask = self.batch([ids])
        encoder, numbers = self.model.get_encoder(), input_ids.new_tensor([sentence_ids])
        if known and known.input_ids[known.mask > 0].tolist() == ids:
            if known.output.sentence_ids[0, : len(ids)].tolist() == sentence_ids:
                return known.output
            if hasattr(encoder, "add_graph") and encoder.tokens_from_graph is None:
                tokens = BaseModelOutput(known.output.last_hidden_state[:, : len(ids)])
                with self.own_code():
                    return encoder.add_graph(tokens, input_ids, mask, numbers)
        return self.encode(input_ids, mask, sentence_ids=numbers)

    def generate(
        self,
        documents: list[list[int]],
        config: GenerationConfig,
        arguments: dict[str, Any],
        keeps_encoding: bool = False,
    ) -> tuple[Any, Encoding | None]:
        """What `generate` returned, and the encoding where that is at hand or asked for."""
        input_ids, mask = self.batch(documents)
        inputs = {"generation_config": config, "attention_mask": mask, **arguments}
        steps = config.max_length * len(documents)
        fast = self.fast(steps) if leaves_the_model_alone(config, arguments) else None
        encoding = None
        if fast is not None or keeps_encoding:
            encoding = Encoding(input_ids, mask, self.encode(input_ids, mask))
            if "assistant_model" not in arguments:
                inputs["encoder_outputs"] = copy(encoding.output)  # `generate` repeats it in place.
        if fast is not None and encoding is not None:
            request = Request(self.model, fast, config, input_ids, mask, encoding.output)
            request.generation_config = config  # Nothing more of the model's applies.
            return request.generate(input_ids, **inputs), encoding
        with plain_path(self.precision, input_ids.device):
            return self.model.generate(input_ids=input_ids, **inputs), encoding
