"""What a graph adds to any backbone's adapter on the fast path."""

from typing import Any

from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.fast.attention import CrossAttention
from hf_hiergnn.fast.bart import projections_of
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.fast.packing import Packer
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.hiergnn.windows import encode_in_windows


class _WithGraph(FastModel):
    """Attends to the graph, and reads a text of any length in windows."""

    def _decoder_layer(self, packer: Packer, layer: Any) -> nn.Module:
        twin: Any = super()._decoder_layer(packer, layer)  # type: ignore[safe-super]
        graph, packed = layer.attending.graph, None
        if graph is not None and not graph.is_untrained():
            attention = CrossAttention(packer, projections_of(graph.attention))
            readout = graph.readout and packer.linear(packer.for_steps, graph.readout)
            # A small model's step is mostly overhead, and a plain model has no hooks to call.
            packed = packer.twin(graph, attention=attention, readout=readout).forward
        vars(twin.attending)["graph"] = packed
        return twin

    def source_arguments(self, encoded: GraphEncoderOutput, mask: Tensor) -> dict[str, Any]:
        return self.decoder.source_arguments(encoded, mask)

    def token_states(self, input_ids: Tensor, mask: Tensor) -> Tensor:
        if input_ids.shape[1] <= self.config.encoder_windows[0]:
            return super().token_states(input_ids, mask)
        sentence_ids = self.encoder.sentences(input_ids, mask)
        return encode_in_windows(self._encode_windows, self.config, input_ids, mask, sentence_ids)

    def encode(
        self, input_ids: Tensor, attention_mask: Tensor, **sentences: Tensor | None
    ) -> GraphEncoderOutput:
        tokens = BaseModelOutput(super().encode(input_ids, attention_mask).last_hidden_state)
        return self.encoder.add_graph(tokens, input_ids, attention_mask, **sentences)


def with_graph(adapter: type[FastModel]) -> type[FastModel]:
    """Return the adapter for a stock model's backbone under a graph."""
    return type(f"{adapter.__name__}WithGraph", (_WithGraph, adapter), {})
