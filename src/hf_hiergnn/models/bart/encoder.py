"""BART's encoder, in windows where a document is long, with the sentence graph on top."""

from functools import partial
from typing import Any

from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bart.modeling_bart import BartEncoder

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel
from hf_hiergnn.graph.linear import ZeroLinear
from hf_hiergnn.graph.reasoning import build_graph
from hf_hiergnn.models.bart.configuration import HierGNNBartConfig
from hf_hiergnn.models.bart.windows import encode_in_windows
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.pooling import mean_by_sentence, spread_to_tokens
from hf_hiergnn.models.sentence_finder import SentenceFinder, nearest_tokens


class HierGNNBartEncoder(CheckpointModel, BartEncoder):
    """BART's encoder, followed by the sentence graph."""

    config: HierGNNBartConfig

    def __init__(self, config: HierGNNBartConfig) -> None:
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
        **kwargs: Any,
    ) -> GraphEncoderOutput | tuple[Any, ...]:
        as_tuple = kwargs.pop("return_dict", True) is False
        encode = partial(super().forward, return_dict=True, **kwargs)
        if input_ids is not None and input_ids.shape[1] > self.config.max_position_embeddings:
            sentence_ids = self.sentences(input_ids, attention_mask, sentence_ids)
            states = encode_in_windows(
                lambda ids, mask: encode(ids, mask)[0], self.config, input_ids, sentence_ids
            )
            tokens = BaseModelOutput(last_hidden_state=states)
        else:
            tokens = encode(input_ids, attention_mask, inputs_embeds)
        if input_ids is None and inputs_embeds is not None and self._reads_ids(sentence_ids):
            input_ids = nearest_tokens(self.embed_tokens, inputs_embeds, self.config.vocab_size)
        output = self.add_graph(tokens, input_ids, attention_mask, sentence_ids)
        return output.to_tuple() if as_tuple else output

    def _reads_ids(self, sentence_ids: Tensor | None) -> bool:
        """Tell whether the graph needs the tokens' ids, to find sentences or their layout."""
        return self.graph is not None and (sentence_ids is None or self.config.graph_layout)

    def add_graph(
        self,
        tokens: BaseModelOutput,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        sentence_ids: Tensor | None = None,
    ) -> GraphEncoderOutput:
        if self.graph is None:
            return GraphEncoderOutput(**tokens)
        states = tokens.last_hidden_state
        sentence_ids = self.sentences(input_ids, attention_mask, sentence_ids)
        sentences, mask = mean_by_sentence(states, sentence_ids)
        layout = (
            self.sentences.layout(input_ids, sentence_ids, mask.shape[1])
            if self.config.graph_layout
            else None
        )
        nodes, trees = self.graph(sentences, mask, layout, self.config.graph_centering)
        if self.tokens_from_graph is not None:
            states = states + spread_to_tokens(self.tokens_from_graph(nodes), sentence_ids)
        return GraphEncoderOutput(
            **{**tokens, "last_hidden_state": states},
            sentence_ids=sentence_ids,
            nodes=nodes,
            sentence_mask=mask,
            trees=trees,
        ).remembered()
