"""The two ways in to the fast path: the pipeline's `Runner`, and a bare `model.generate`."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import GenerationConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.fast.engine import FastEngine, fast_model, is_plain, leaves_the_model_alone
from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.kernels import can_multiply_in_place
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.fast.precision import FastLinears, plain_path
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.windows import padded


class Encoding(NamedTuple):
    """The encoder's output for a batch, with its attention mask."""

    input_ids: Tensor
    mask: Tensor
    output: BaseModelOutput

    def row(self, index: int) -> "Encoding":
        """Return one document's encoding, which keeps the batch's padding."""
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
        self._fast: FastModel | None = None

    def fast(self, steps: int = 0) -> FastModel | None:
        """Return the packed model, or None where the model needs its own code."""
        if self._is_plain and (steps or self._fast is None):
            self._fast = self._engine.fast(self.precision, steps)
        return self._fast

    def own_code(self) -> AbstractContextManager[None]:
        """Return the context in which to call the model's own `forward` on an `Encoding`."""
        return plain_path("float32" if self._is_plain else self.precision, self.model.device)

    def batch(self, documents: list[list[int]]) -> tuple[Tensor, Tensor]:
        pieces = padded(list(map(torch.tensor, documents)), self.model.config.pad_token_id or 0)
        return pieces[0].to(self.model.device), pieces[1].to(self.model.device)

    def encode(self, input_ids: Tensor, mask: Tensor, **given: Tensor) -> BaseModelOutput:
        if fast := self.fast():
            return fast.encode(input_ids, mask, **given)
        with self.own_code():
            return self.model.get_encoder()(input_ids=input_ids, attention_mask=mask, **given)

    def graph(
        self, ids: list[int], known: Encoding | None, **sentences: Tensor
    ) -> GraphEncoderOutput:
        """Build the graph over the given sentences. An encoding of the same tokens is reused."""
        input_ids, mask = self.batch([ids])
        encoder, sentence_ids = self.model.get_encoder(), sentences["sentence_ids"][0].tolist()
        if known and known.input_ids[known.mask > 0].tolist() == ids:
            if known.output.sentence_ids[0, : len(ids)].tolist() == sentence_ids:
                return known.output
            if hasattr(encoder, "add_graph") and encoder.tokens_from_graph is None:
                tokens = BaseModelOutput(known.output.last_hidden_state[:, : len(ids)])
                with self.own_code():
                    return encoder.add_graph(tokens, input_ids, mask, **sentences)
        return self.encode(input_ids, mask, **sentences)

    def generate(
        self,
        documents: list[list[int]],
        config: GenerationConfig,
        arguments: dict[str, Any],
        keeps_encoding: bool = False,
        **sentences: Tensor,
    ) -> tuple[Any, Encoding | None]:
        """Return `generate`'s output, and the encoding if it is at hand or was asked for."""
        input_ids, mask = self.batch(documents)
        inputs = {"generation_config": config, "attention_mask": mask, **arguments}
        steps = config.max_length * len(documents)
        fast = self.fast(steps) if leaves_the_model_alone(config, arguments) else None
        encoding = None
        if fast is not None or keeps_encoding or sentences:
            encoding = Encoding(input_ids, mask, self.encode(input_ids, mask, **sentences))
            if "assistant_model" in arguments:
                inputs |= sentences
            else:
                inputs["encoder_outputs"] = copy.copy(
                    encoding.output
                )  # `generate` repeats it in place.
        if fast is not None and encoding is not None:
            request = Request(self.model, fast, config, input_ids, mask, encoding.output)
            request.generation_config = config  # Nothing more of the model's applies.
            return request.generate(input_ids, **inputs), encoding
        with plain_path(self.precision, input_ids.device):
            return self.model.generate(input_ids=input_ids, **inputs), encoding

    def generate_copies(
        self, documents: list[list[int]], copies: int, config: GenerationConfig, **arguments: Any
    ) -> Tensor:
        """Decode `copies` neighbouring rows for each document, for a logits processor to vary.

        On the fast path, a document's rows share its encoding, and its keys and values.
        """
        input_ids, mask = self.batch(documents)
        rows = input_ids.repeat_interleave(copies, 0)
        inputs = {"attention_mask": mask.repeat_interleave(copies, 0), **arguments}
        fast = self.fast(config.max_length * len(rows))
        if fast is None or not leaves_the_model_alone(config, arguments):
            with plain_path(self.precision, rows.device):
                return self.model.generate(input_ids=rows, generation_config=config, **inputs)
        encoded = fast.encode(input_ids, mask)
        request = Request(self.model, fast, config, input_ids, mask, encoded)
        request.generation_config = config
        return request.generate(rows, config, encoder_outputs=copy.copy(encoded), **inputs)


@torch.no_grad()
def generate_fast(
    model: PreTrainedModel, own: Callable[..., Any], args: tuple[Any, ...], given: dict[str, Any]
) -> Any:
    """Run a bare `model.generate` on the fast path if it can, and else call `own`.

    `own` is `generate` on the model's own cache, which still gains from faster products.
    """
    named = dict(zip(("inputs", "generation_config"), args, strict=False))
    if len(named) == len(args) and named.keys().isdisjoint(given):
        sequences = _on_the_fast_path(model, named | given)
        if sequences is not None:
            return sequences
    gains = can_multiply_in_place(model.get_input_embeddings().weight)
    with FastLinears() if gains else nullcontext():
        return own(*args, **given)


def _on_the_fast_path(model: PreTrainedModel, given: dict[str, Any]) -> Tensor | None:
    given.pop("labels", None)  # `Seq2SeqTrainer` passes its whole batch.
    inputs = given.pop("inputs", None)
    ids = given.pop("input_ids", None) if inputs is None else inputs
    mask = given.pop("attention_mask", None)
    sentences = {name: given.pop(name, None) for name in ("sentence_ids", "sentence_layout")}
    if not (isinstance(ids, Tensor) and ids.is_cpu and ids.dim() == 2 and _is_at_rest(model)):
        return None
    config, arguments = _settled(model, given)
    if mask is None and not (ids == model.config.pad_token_id).any():
        mask = torch.ones_like(ids)
    pads_on_the_right = mask is not None and mask[:, 0].all() and (mask.long().diff() <= 0).all()
    if config.return_dict_in_generate or not (
        pads_on_the_right and leaves_the_model_alone(config, arguments)
    ):
        return None
    fast = fast_model(model, "float32", packs=False)
    encoded = fast.encode(ids, mask, **sentences)
    request = Request(model, fast, config, ids, mask, encoded)
    return request.generate(ids, attention_mask=mask, encoder_outputs=copy.copy(encoded), **given)


def _is_at_rest(model: PreTrainedModel) -> bool:
    exact = model.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return exact and is_plain(model) and not any(each.training for each in model.modules())


def _settled(
    model: PreTrainedModel, given: dict[str, Any]
) -> tuple[GenerationConfig, dict[str, Any]]:
    """Return the config that `generate` will arrive at, and the other arguments that are set."""
    config = copy.deepcopy(model.generation_config)
    asked = vars(given["generation_config"]) if given.get("generation_config") else {}
    vars(config).update({name: value for name, value in asked.items() if value is not None})
    vars(config).update({name: value for name, value in given.items() if hasattr(config, name)})
    others = given.keys() - vars(config).keys() - {"generation_config"}
    return config, {
        name: given[name] for name in others if given[name] is not None and given[name] is not False
    }
