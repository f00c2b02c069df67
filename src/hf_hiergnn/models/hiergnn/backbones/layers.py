"""The decoder of BART and of the backbones that were derived from it."""

from collections.abc import Callable
from typing import Any, ClassVar

from torch import Tensor, nn
from transformers.utils.output_capturing import OutputRecorder

from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.models.hiergnn.attention import SourceAttention
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.decoder import GraphDecoder, GraphDecoderLayer, graph_selection
from hf_hiergnn.models.hiergnn.selection import select_in_stream

RECORDED = {"cross_attentions": OutputRecorder(SourceAttention, index=1, layer_name="encoder_attn")}


class BartLikeLayer(GraphDecoderLayer):
    """A decoder layer with BART's parts, and attention to the sentence graph."""

    NORMS_FIRST: ClassVar[bool]  # or else each follows its block

    def __init__(self, config: HierGNNSeq2SeqConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx)
        self.encoder_attn = SourceAttention(
            config, (layer_idx, "tokens"), config.d_model, config.decoder_attention_heads
        )
        self.graph = graph_selection(config, layer_idx)

    def forward(
        self,
        states: Tensor,
        causal_mask: Tensor | None,
        tokens: Tensor | None,
        nodes: Tensor | None,
        node_bias: Tensor | None,
        salience: Tensor | None,
        *,
        token_bias: Tensor | None,
        with_graph: bool = True,
        record_graph_attention: Callable[[Tensor], None] | None = None,
        **kwargs: Any,
    ) -> Tensor:
        layer: Any = self  # The stock class makes its parts.
        cache = {CACHE: pop_cache(kwargs)}
        states = self._residual(
            states,
            layer.self_attn_layer_norm,
            lambda inputs: layer.self_attn(inputs, attention_mask=causal_mask, **cache)[0],
        )
        norm = layer.encoder_attn_layer_norm
        if self.graph is not None and with_graph:
            source = nodes, node_bias, token_bias, salience, record_graph_attention
            added, token_bias = (
                select_in_stream(self.graph, norm, states, *source, **cache)
                if self.NORMS_FIRST
                else self.graph(states, *source, **cache)
            )
            states = states + self._drop(added)
        if tokens is not None:
            states = self._residual(
                states,
                norm,
                lambda inputs: self.encoder_attn(inputs, tokens, token_bias, **cache, **kwargs)[0],
            )
        return self._residual(states, layer.final_layer_norm, self._feed_forward)

    def _residual(self, states: Tensor, norm: nn.Module, block: Callable[..., Tensor]) -> Tensor:
        if self.NORMS_FIRST:
            return states + self._drop(block(norm(states)))
        return norm(states + self._drop(block(states)))

    def _feed_forward(self: Any, states: Tensor) -> Tensor:
        inner = self.activation_fn(self.fc1(states))
        return self.fc2(nn.functional.dropout(inner, self.activation_dropout, self.training))

    def _drop(self: Any, states: Tensor) -> Tensor:
        return nn.functional.dropout(states, self.dropout, self.training)


class BartLikeDecoder(GraphDecoder):
    """A decoder whose layers are of `layer_class`."""

    layer_class: ClassVar[type[BartLikeLayer]]

    def __init__(self, config: HierGNNSeq2SeqConfig) -> None:
        super().__init__(config)
        self.layers = nn.ModuleList(
            self.layer_class(config, index) for index in range(config.decoder_layers)
        )
        self.post_init()
