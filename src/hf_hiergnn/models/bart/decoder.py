"""BART's decoder, with graph-selection attention in every layer."""

import warnings
from typing import Any

from torch import Tensor, nn
from transformers.models.bart.modeling_bart import BartAttention, BartDecoder, BartDecoderLayer
from transformers.utils.output_capturing import OutputRecorder

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel
from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.graph.reasoning import importance
from hf_hiergnn.models.bart.attention import (
    GraphSelection,
    SourceAttention,
    padding_bias,
    source_projections,
)
from hf_hiergnn.models.bart.configuration import HierGNNBartConfig
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.pooling import spread_to_tokens

# Bounds how far steering can push attention from a sentence whose root probability is zero.
_SALIENCE_FLOOR = 0.1


def _token_salience(encoded: GraphEncoderOutput) -> Tensor | None:
    """Return [documents, tokens]: the log of each token's sentence's importance over the mean."""
    if not encoded.trees or encoded.sentence_mask is None or encoded.sentence_ids is None:
        return None
    relative = importance(encoded.trees) * encoded.sentence_mask.sum(1, keepdim=True)
    salience = ((relative + _SALIENCE_FLOOR) / (1 + _SALIENCE_FLOOR)).log()
    return spread_to_tokens(salience, encoded.sentence_ids)


class HierGNNBartDecoderLayer(BartDecoderLayer):
    """BART's decoder layer, with attention to the sentence graph."""

    def __init__(self, config: HierGNNBartConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx)
        self.encoder_attn = SourceAttention(
            config, (layer_idx, "tokens"), config.d_model, config.decoder_attention_heads
        )
        attends = config.graph_layers and config.graph_attention
        self.graph = GraphSelection(config, layer_idx) if attends else None

    def __call__(self, *args: Any, nodes: Any = None, salience: Any = None, **kwargs: Any) -> Any:
        # Reentrant gradient checkpointing passes gradients to positional arguments only.
        return super().__call__(*args, nodes, salience, **kwargs)

    def forward(
        self,
        states: Tensor,
        causal_mask: Tensor | None,
        tokens: Tensor | None,
        nodes: Tensor | None,
        salience: Tensor | None,
        *,
        token_bias: Tensor | None,
        node_bias: Tensor | None,
        with_graph: bool = True,
        **kwargs: Any,
    ) -> Tensor:
        cache = {CACHE: pop_cache(kwargs)}
        attended, _ = self.self_attn(states, attention_mask=causal_mask, **cache)
        states = self.self_attn_layer_norm(states + self._drop(attended))

        if self.graph is not None and with_graph:
            added, token_bias = self.graph(states, nodes, node_bias, token_bias, salience, **cache)
            states = states + self._drop(added)

        if tokens is not None:
            attended, _ = self.encoder_attn(states, tokens, token_bias, **cache, **kwargs)
            states = self.encoder_attn_layer_norm(states + self._drop(attended))

        inner = self.activation_fn(self.fc1(states))
        inner = nn.functional.dropout(inner, self.activation_dropout, self.training)
        return self.final_layer_norm(states + self._drop(self.fc2(inner)))

    def _drop(self, states: Tensor) -> Tensor:
        return nn.functional.dropout(states, self.dropout, self.training)


class HierGNNBartDecoder(CheckpointModel, BartDecoder):
    """BART's decoder, made of `HierGNNBartDecoderLayer`s."""

    config: HierGNNBartConfig

    _can_record_outputs = {
        "hidden_states": HierGNNBartDecoderLayer,
        "attentions": OutputRecorder(BartAttention, index=1, layer_name="self_attn"),
        "cross_attentions": OutputRecorder(SourceAttention, index=1, layer_name="encoder_attn"),
    }

    def __init__(self, config: HierGNNBartConfig) -> None:
        super().__init__(config)
        self.layers = nn.ModuleList(
            HierGNNBartDecoderLayer(config, index) for index in range(config.decoder_layers)
        )
        self.post_init()

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        encoder_hidden_states: GraphEncoderOutput | Tensor | None = None,
        encoder_attention_mask: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        """Run the decoder as BART's does.

        Args:
            encoder_hidden_states: The encoder's output, or its `last_hidden_state` as returned.
                Any other tensor comes without its graph, and gets a warning.
        """
        cache = pop_cache(kwargs)
        if cache is not None and cache.get_seq_length() == 0:
            source_projections(cache).clear()  # Once reset, it may serve another document.
        kwargs |= {CACHE: cache, "token_bias": None, "node_bias": None, "with_graph": False}
        if (encoded := encoder_hidden_states) is None:
            return super().forward(input_ids, attention_mask, **kwargs)
        if isinstance(encoded, Tensor):
            encoded = GraphEncoderOutput.of_states(encoded)
            if encoded.nodes is None and self.layers[0].graph is not None:
                warnings.warn(
                    "These encoder states are not the encoder's own tensor, so the decoder runs "
                    "without the graph. Pass the encoder's whole output as encoder_hidden_states.",
                    stacklevel=1,
                )
        kwargs |= self.source_arguments(encoded, encoder_attention_mask)
        kwargs["with_graph"] = encoded.nodes is not None
        return super().forward(input_ids, attention_mask, encoded.last_hidden_state, **kwargs)

    def source_arguments(
        self, encoded: GraphEncoderOutput, source_mask: Tensor | None
    ) -> dict[str, Tensor | None]:
        """Return what each layer takes of the source, besides its token states."""
        dtype, node_mask = encoded.last_hidden_state.dtype, encoded.sentence_mask
        return {
            "nodes": encoded.nodes,
            "salience": _token_salience(encoded) if self.config.graph_steering else None,
            "token_bias": None if source_mask is None else padding_bias(source_mask, dtype),
            "node_bias": None if node_mask is None else padding_bias(node_mask, dtype),
        }
