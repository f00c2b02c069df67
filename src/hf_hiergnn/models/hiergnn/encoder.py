"""A backbone's encoder, in windows where a document is long, with the sentence graph on top."""

from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel
from hf_hiergnn.graph.linear import ZeroLinear
from hf_hiergnn.graph.reasoning import build_graph
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.windows import encode_in_windows
from hf_hiergnn.models.pooling import mean_by_sentence, spread_to_tokens
from hf_hiergnn.models.sentence_finder import SentenceFinder, nearest_tokens


class GraphEncoder(CheckpointModel):
    """Mixed into a stock encoder, it adds the sentence graph to its output."""

    config: HierGNNSeq2SeqConfig

    def __init__(self, config: HierGNNSeq2SeqConfig) -> None:
        super().__init__(config)
        self.sentences = SentenceFinder(config.vocab_size)
        self.graph = None
        self.tokens_from_graph = None
        if config.graph_layers:
            self.graph = build_graph(config, config.d_model, config.graph_heads)
            if not config.graph_attention:
                self.tokens_from_graph = ZeroLinear(config.graph_width, config.d_model)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        sentence_ids: Tensor | None = None,
        sentence_layout: Tensor | None = None,
        **kwargs: Any,
    ) -> GraphEncoderOutput | tuple[Any, ...]:
        as_tuple = kwargs.pop("return_dict", True) is False
        if input_ids is not None and input_ids.shape[1] > self.config.encoder_windows[0]:
            sentence_ids = self.sentences(input_ids, attention_mask, sentence_ids)
            states = encode_in_windows(
                lambda ids, mask: self.encode_tokens(ids, mask, **kwargs)[0],
                self.config,
                input_ids,
                torch.ones_like(input_ids) if attention_mask is None else attention_mask,
                sentence_ids,
            )
            tokens = BaseModelOutput(last_hidden_state=states)
        else:
            tokens = self.encode_tokens(
                input_ids, attention_mask, inputs_embeds=inputs_embeds, **kwargs
            )
        if input_ids is None and inputs_embeds is not None and self._reads_ids(sentence_ids):
            input_ids = nearest_tokens(self.embed_tokens, inputs_embeds, self.config.vocab_size)
        output = self.add_graph(tokens, input_ids, attention_mask, sentence_ids, sentence_layout)
        return output.to_tuple() if as_tuple else output

    def encode_tokens(self, ids: Tensor | None, mask: Tensor | None, **kwargs: Any) -> Any:
        """Run the stock encoder alone."""
        return super().forward(input_ids=ids, attention_mask=mask, return_dict=True, **kwargs)

    def complete(
        self,
        encoder_outputs: Any,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        sentence_ids: Tensor | None,
        sentence_layout: Tensor | None,
    ) -> GraphEncoderOutput:
        """Add the graph to a caller's `encoder_outputs`, unless they have it."""
        if isinstance(encoder_outputs, GraphEncoderOutput):
            return encoder_outputs
        known = GraphEncoderOutput.of_states(encoder_outputs[0])
        if known.nodes is not None and sentence_ids is None:
            return known
        tokens = BaseModelOutput(last_hidden_state=encoder_outputs[0])
        return self.add_graph(tokens, input_ids, attention_mask, sentence_ids, sentence_layout)

    def _reads_ids(self, sentence_ids: Tensor | None) -> bool:
        """Tell whether the graph needs the tokens' ids, to find sentences or their layout."""
        return self.graph is not None and (sentence_ids is None or self.config.graph_layout)

    # Its sizes depend on the text, so compiling it would break the rest into many small graphs.
    @torch.compiler.disable
    def add_graph(
        self,
        tokens: BaseModelOutput,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        sentence_ids: Tensor | None = None,
        sentence_layout: Tensor | None = None,
    ) -> GraphEncoderOutput:
        """Build the graph over the tokens' states."""
        if self.graph is None:
            return GraphEncoderOutput(**tokens)
        states = tokens.last_hidden_state
        sentence_ids = self.sentences(input_ids, attention_mask, sentence_ids).to(states.device)
        sentences, mask = mean_by_sentence(states, sentence_ids)
        layout = (
            self.sentences.layout(input_ids, sentence_ids, mask.shape[1], sentence_layout)
            if self.config.graph_layout
            else None
        )
        nodes, trees = self.graph(sentences, mask, layout, self.config.graph_centering)
        if self.tokens_from_graph is not None:
            added = spread_to_tokens(self.tokens_from_graph(nodes), sentence_ids)
            states = states + added.to(states.device)
        return GraphEncoderOutput(
            **{**tokens, "last_hidden_state": states},
            sentence_ids=sentence_ids,
            nodes=nodes,
            sentence_mask=mask.to(nodes.device),
            trees=trees,
        ).remembered()
