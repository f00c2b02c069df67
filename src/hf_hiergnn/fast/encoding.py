"""BART's encoder on the fast path's weights."""

from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bart.modeling_bart import BartEncoder

from hf_hiergnn.fast.swapping import FastBart
from hf_hiergnn.models.bart.attention import padding_bias
from hf_hiergnn.models.bart.encoder import HierGNNBartEncoder
from hf_hiergnn.models.bart.windows import encode_in_windows
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput

_STATES_ONLY = {"output_attentions": False, "output_hidden_states": False}


def encode(
    model: FastBart, input_ids: Tensor, attention_mask: Tensor, sentence_ids: Tensor | None = None
) -> GraphEncoderOutput:
    """What the model's own encoder returns."""
    encoder = model.encoder
    states = token_states(model, input_ids, attention_mask).to(encoder.dtype)
    if isinstance(encoder, HierGNNBartEncoder):
        return encoder.add_graph(BaseModelOutput(states), input_ids, attention_mask, sentence_ids)
    return GraphEncoderOutput(states)


def token_states(model: FastBart, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """Always in windows, which a CPU takes one at a time, without their padding."""
    encoder = model.encoder
    if input_ids.shape[1] > encoder.config.max_position_embeddings:
        sentence_ids = encoder.sentences(input_ids, attention_mask)
    else:
        sentence_ids = attention_mask.long() - 1  # One window, wherever its sentences end.

    def encode_windows(ids: Tensor, mask: Tensor) -> Tensor:
        return BartEncoder.forward(encoder, ids, padding_bias(mask, model.dtype), **_STATES_ONLY)[0]

    return encode_in_windows(encode_windows, encoder.config, input_ids, sentence_ids)
