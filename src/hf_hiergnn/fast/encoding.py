"""BART's encoder on the fast path's weights."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bart.modeling_bart import BartEncoder

from hf_hiergnn.fast.weights import FastWeights
from hf_hiergnn.models.bart.attention import padding_bias
from hf_hiergnn.models.bart.encoder import HierGNNBartEncoder
from hf_hiergnn.models.bart.windows import encode_in_windows
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput


def encode(
    encoder: BartEncoder,
    weights: FastWeights,
    input_ids: Tensor,
    attention_mask: Tensor,
    sentence_ids: Tensor | None = None,
) -> GraphEncoderOutput:
    """What `encoder(input_ids, attention_mask)` returns."""
    states = token_states(encoder, weights, input_ids, attention_mask).to(encoder.dtype)
    if isinstance(encoder, HierGNNBartEncoder):
        return encoder.add_graph(BaseModelOutput(states), input_ids, attention_mask, sentence_ids)
    return GraphEncoderOutput(states)


def token_states(
    encoder: BartEncoder, weights: FastWeights, input_ids: Tensor, attention_mask: Tensor
) -> Tensor:
    if input_ids.shape[1] > encoder.config.max_position_embeddings:
        sentence_ids = encoder.sentences(input_ids, attention_mask)
    else:
        sentence_ids = attention_mask.long() - 1  # One window, wherever its sentences end.
    encode_window = partial(_encode_windows, encoder, weights)
    return encode_in_windows(encode_window, encoder.config, input_ids, sentence_ids)


def _encode_windows(
    encoder: BartEncoder, weights: FastWeights, input_ids: Tensor, mask: Tensor
) -> Tensor:
    batch, length = input_ids.shape
    embedded = encoder.embed_tokens(input_ids) + encoder.embed_positions(input_ids)
    states = weights.encoder_norm(embedded.to(weights.dtype)).flatten(0, 1)
    bias = padding_bias(mask, weights.dtype) if batch > 1 else None
    attend: Any = torch.nn.functional.scaled_dot_product_attention
    if weights.attends_in_bfloat16 and bias is None:
        attend = _attend_in_bfloat16
    for layer in weights.encoder:
        attention = layer.self_attention
        parts = attention.query(states).view(batch, length, 3, attention.heads, -1)
        context = attend(*parts.permute(2, 0, 3, 1, 4), bias).transpose(1, 2).reshape(states.shape)
        states = attention.norm(attention.output(context).add_(states))
        states = layer.final_norm(layer.feed_forward(states).add_(states))
    return states.view(batch, length, -1)


def _attend_in_bfloat16(queries: Tensor, keys: Tensor, values: Tensor, bias: None) -> Tensor:
    """SDPA on a CPU gains nothing from bfloat16. Two heads' scores at a time stay in the cache."""
    scaled = queries * queries.shape[-1] ** -0.5
    pairs = zip(
        *(each.bfloat16().contiguous().split(2, 1) for each in (scaled, keys, values)), strict=True
    )
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in pairs], 1).to(queries.dtype)
