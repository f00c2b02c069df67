"""BART's decoder on the fast path's weights, one step at a time."""

from typing import Any

import torch
from torch import Tensor
from transformers.models.bart.modeling_bart import BartDecoder

from hf_hiergnn.fast.history import History, TreeHistory
from hf_hiergnn.fast.memory import DocumentMemory, Memory
from hf_hiergnn.fast.weights import FastWeights
from hf_hiergnn.models.bart.attention import padding_bias
from hf_hiergnn.models.bart.decoder import token_salience
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput


class Decoding:
    """The state of one request."""

    def __init__(
        self,
        decoder: BartDecoder,
        weights: FastWeights,
        encoded: GraphEncoderOutput,
        source_mask: Tensor,
        beams: int,
    ) -> None:
        self.decoder, self.weights = decoder, weights
        tokens = encoded.last_hidden_state.to(weights.dtype)
        heads = weights.decoder[0].self_attention.heads
        self.history = History(len(weights.decoder), heads, beams, tokens)
        steers = getattr(decoder.config, "graph_steering", False)
        salience = token_salience(encoded) if steers else None
        self.tokens = self._remember_tokens(tokens, source_mask, salience)
        self.nodes = self._remember_nodes(encoded)

    def _remember_tokens(
        self, tokens: Tensor, mask: Tensor, salience: Tensor | None
    ) -> list[Memory | DocumentMemory]:
        """`mask` pads on the right."""
        dtype = torch.bfloat16 if self.weights.attends_in_bfloat16 else torch.float32
        lengths = mask.sum(1).tolist() if mask.is_cpu else None
        padding = padding_bias(mask, tokens.dtype)
        memories: list[Memory | DocumentMemory] = []
        for layer, module in zip(self.weights.decoder, self.decoder.layers, strict=True):
            attention: Any = layer.token_attention
            bias = padding if salience is None else module.graph.steered(padding, salience)
            parts = (attention.key_value, attention.heads, tokens, bias.to(tokens.dtype))
            if lengths is None:
                memories.append(Memory.of(*parts))
            else:
                memories.append(DocumentMemory(*parts, lengths, dtype))
        return memories

    def _remember_nodes(self, encoded: GraphEncoderOutput) -> dict[int, Memory]:
        if encoded.nodes is None or encoded.sentence_mask is None:
            return {}
        nodes = encoded.nodes.to(self.weights.dtype)
        bias = padding_bias(encoded.sentence_mask, nodes.dtype)
        return {
            index: Memory.of(graph.key_value, graph.heads, nodes, bias)
            for index, layer in enumerate(self.weights.decoder)
            if (graph := layer.graph_attention) and graph.key_value
        }

    def keep(self, documents: Tensor) -> None:
        """Drop each document where `documents` is false."""
        for state in (self.history, *self.tokens, *self.nodes.values()):
            state.keep(documents)

    def step(self, sequences: Tensor) -> Tensor:
        """[documents, beams, length] -> the next logits, [documents * beams, vocabulary]."""
        self.history.advance(sequences)
        return self.run(sequences[..., -1].flatten(), sequences.shape[-1] - 1, self.history)

    def run(self, tokens: Tensor, places: Tensor | int, history: History | TreeHistory) -> Tensor:
        """The logits after each of `tokens`, for which `history` has been advanced."""
        positions = self.decoder.embed_positions
        embedded = self.decoder.embed_tokens(tokens) + positions.weight[positions.offset + places]
        states = self.weights.decoder_norm(embedded.to(self.weights.dtype))
        width = states.shape[1]
        for index, layer in enumerate(self.weights.decoder):
            own = layer.self_attention
            projected = own.query(states)
            context = history.append(index, projected[:, width:]).attend(projected[:, :width])
            states = own.norm(own.output(context).add_(states))
            if graph := layer.graph_attention:
                context = self.nodes[index].attend(graph.query(graph.norm(states)))
                states = graph.output(context).add_(states)
            if source := layer.token_attention:
                context = self.tokens[index].attend(source.query(states))
                states = source.norm(source.output(context).add_(states))
            states = layer.final_norm(layer.feed_forward(states).add_(states))
        return self.weights.head(states)
