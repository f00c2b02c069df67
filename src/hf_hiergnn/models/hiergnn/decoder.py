"""A backbone's decoder, with graph-selection attention in every layer."""

from typing import Any

from torch import Tensor, nn

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel
from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.graph.reasoning import salience as sentence_salience
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.hiergnn.attention import padding_bias, source_projections
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.selection import GraphSelection
from hf_hiergnn.models.pooling import spread_to_tokens


class GraphDecoderLayer(nn.Module):
    """Mixed into a stock decoder layer, whose `forward` then gets three more positional arguments.

    They are `nodes`, `node_bias` and `salience`. Its keywords are `token_bias`, `with_graph` and
    `record_graph_attention`.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Reentrant gradient checkpointing passes gradients to positional arguments only.
        of_graph = [kwargs.pop(name, None) for name in ("nodes", "node_bias", "salience")]
        return super().__call__(*args, *of_graph, **kwargs)

    @property
    def attending(self) -> Any:
        """The module that holds this layer's `graph` and `encoder_attn`."""
        return self


def graph_selection(config: HierGNNSeq2SeqConfig, layer_idx: int) -> GraphSelection | None:
    """Build a layer's attention to sentences, if the config has any."""
    attends = config.graph_layers and config.graph_attention
    return GraphSelection(config, layer_idx) if attends else None


class GraphDecoder(CheckpointModel):
    """Mixed into a stock decoder whose `layers` are `GraphDecoderLayer`s."""

    config: HierGNNSeq2SeqConfig

    def graph_selections(self) -> list[GraphSelection]:
        """List the layers' attention to sentences."""
        graphs = (layer.attending.graph for layer in self.layers)
        return [graph for graph in graphs if graph is not None]

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        encoder_hidden_states: GraphEncoderOutput | Tensor | None = None,
        encoder_attention_mask: Tensor | None = None,
        **kwargs: Any,
    ) -> Any:
        """Run the decoder as the stock one does.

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
        return any(self.training or not graph.is_untrained() for graph in self.graph_selections())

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
