"""The fast path for a bare `model.generate`, on the model's own weights."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, PreTrainedModel

from hf_hiergnn.fast.encoding import encode
from hf_hiergnn.fast.engine import is_plain, leaves_the_model_alone
from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.kernels import can_multiply_in_place
from hf_hiergnn.fast.linears import FastLinears
from hf_hiergnn.fast.swapping import FastBart


@torch.no_grad()
def generate_fast(
    model: PreTrainedModel, own: Callable[..., Any], args: tuple[Any, ...], given: dict[str, Any]
) -> Any:
    """`own` is `generate` on the model's own cache, which still gains from faster products."""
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
    mask, sentence_ids = given.pop("attention_mask", None), given.pop("sentence_ids", None)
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
    fast = FastBart(model, "float32", packs=False)
    encoded = encode(fast, ids, mask, sentence_ids)
    request = Request(model, fast, config, ids, mask, encoded)
    return request.generate(ids, attention_mask=mask, encoder_outputs=copy.copy(encoded), **given)


def _is_at_rest(model: PreTrainedModel) -> bool:
    exact = model.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return exact and is_plain(model) and not any(each.training for each in model.modules())


def _settled(
    model: PreTrainedModel, given: dict[str, Any]
) -> tuple[GenerationConfig, dict[str, Any]]:
    """The settings that `generate` will arrive at, and the other arguments that are set."""
    config = copy.deepcopy(model.generation_config)
    asked = vars(given["generation_config"]) if given.get("generation_config") else {}
    vars(config).update({name: value for name, value in asked.items() if value is not None})
    vars(config).update({name: value for name, value in given.items() if hasattr(config, name)})
    others = given.keys() - vars(config).keys() - {"generation_config"}
    return config, {
        name: given[name] for name in others if given[name] is not None and given[name] is not False
    }
