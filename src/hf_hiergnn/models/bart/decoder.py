"""BART's decoder, with graph-selection attention in every layer."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from transformers.models.bart.modeling_bart import BartAttention, BartDecoder, BartDecoderLayer
from transformers.utils.output_capturing import OutputRecorder

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel
from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.graph.reasoning import salience as sentence_salience
from hf_hiergnn.models.bart.attention import SourceAttention, padding_bias, source_projections
from hf_hiergnn.models.bart.configuration import HierGNNBartConfig
from hf_hiergnn.models.bart.selection import GraphSelection
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.pooling import spread_to_tokens


class HierGNNBartDecoderLayer(BartDecoderLayer):
    """BART's decoder layer, with attention to the sentence graph."""

    def __init__(self, config: HierGNNBartConfig, layer_idx: int) -> None:
        super().__init__(config, layer_idx)
        self.encoder_attn = SourceAttention(
            config, (layer_idx, "tokens"), config.d_model, config.decoder_attention_heads
        )
        attends = config.graph_layers and config.graph_attention
        self.graph = GraphSelection(config, layer_idx) if attends else None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Reentrant gradient checkpointing passes gradients to positional arguments only.
        of_graph = [kwargs.pop(name, None) for name in ("nodes", "node_bias", "salience")]
        return super().__call__(*args, *of_graph, **kwargs)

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
        cache = {CACHE: pop_cache(kwargs)}
        attended, _ = self.self_attn(states, attention_mask=causal_mask, **cache)
        states = self.self_attn_layer_norm(states + self._drop(attended))

        if self.graph is not None and with_graph:
            added, token_bias = self.graph(
                states, nodes, node_bias, token_bias, salience, record_graph_attention, **cache
            )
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
                Any other tensor comes without its graph, and is refused if the model needs that.
        """
        cache = pop_cache(kwargs)
        if cache is not None and cache.get_seq_length() == 0:
            source_projections(cache).clear()  # Once reset, it may serve another document.
        kwargs |= {CACHE: cache, "token_bias": None, "node_bias": None, "with_graph": False}
        if (encoded := encoder_hidden_states) is None:
            return super().forward(input_ids, attention_mask, **kwargs)
        if isinstance(encoded, Tensor):
            encoded = GraphEncoderOutput.of_states(encoded)
            if encoded.nodes is None and self._needs_graph():
                raise ValueError(
                    "These encoder states are a copy, which has lost its sentence graph. Pass the "
                    "encoder's whole output as encoder_hidden_states."
                )
        kwargs |= self.source_arguments(encoded, encoder_attention_mask)
        kwargs["with_graph"] = encoded.nodes is not None
        return super().forward(input_ids, attention_mask, encoded.last_hidden_state, **kwargs)

    def _needs_graph(self) -> bool:
        """Tell whether the graph changes the output, or is being trained to."""
        graphs = [layer.graph for layer in self.layers if layer.graph is not None]
        return any(self.training or not graph.is_untrained() for graph in graphs)

    def source_arguments(
        self, encoded: GraphEncoderOutput, source_mask: Tensor | None
    ) -> dict[str, Tensor | None]:
        """Return what each layer takes of the source, besides its token states."""
        dtype, node_mask = encoded.last_hidden_state.dtype, encoded.sentence_mask
        node_bias = token_salience = None
        if node_mask is not None:
            node_bias = padding_bias(node_mask, dtype)
            if encoded.trees:
                salience = sentence_salience(encoded.trees, node_mask)
                if self.config.graph_root_prior:
                    node_bias = node_bias + salience[:, None, None, :].to(dtype)
                if self.config.graph_steering:
                    token_salience = spread_to_tokens(salience, encoded["sentence_ids"])
        return {
            "nodes": encoded.nodes,
            "salience": token_salience,
            "token_bias": None if source_mask is None else padding_bias(source_mask, dtype),
            "node_bias": node_bias,
        }
