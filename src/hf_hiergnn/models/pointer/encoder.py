"""The pointer-generator's encoder, and the CNN-LSTM sentence encoder that feeds its graph."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from hf_hiergnn.graph.reasoning import build_graph
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.pointer.configuration import UNKNOWN_ID, HierGNNPointerConfig
from hf_hiergnn.models.pooling import sentence_lengths, spread_to_tokens
from hf_hiergnn.models.sentence_finder import SentenceFinder

_CNN_WINDOWS = (1, 2, 3, 4, 5, 7, 9)


@dataclass
class PointerEncoderOutput(GraphEncoderOutput):
    """What the pointer-generator's encoder gives its decoder."""

    source_ids: Tensor | None = None  # [batch, tokens]
    source_mask: Tensor | None = None
    initial_state: Tensor | None = None  # [batch, hidden and cell]


class WordEmbedding(nn.Embedding):
    """A copy slot means another word in each document, so it reads as the unknown word."""

    def forward(self, input_ids: Tensor) -> Tensor:
        return super().forward(input_ids.masked_fill(input_ids >= self.num_embeddings, UNKNOWN_ID))


class BidirectionalLSTM(nn.Module):
    """Reverses each row within its own length. On a CPU that trains far faster than packing."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_width, width, batch_first=True)
        self.leftward = nn.LSTM(input_width, width, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        if inputs.is_cpu and torch.is_autocast_enabled("cpu"):
            # torch picks oneDNN by the input's type, and fails if the CPU lacks the autocast one.
            inputs = inputs.to(torch.get_autocast_dtype("cpu"))
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        mirror = ((lengths[:, None] - 1 - steps) % inputs.shape[1])[..., None]
        leftward = self.leftward(inputs.take_along_dim(mirror, dim=1))[0]
        return torch.cat([self.rightward(inputs)[0], leftward.take_along_dim(mirror, dim=1)], -1)


class SentenceEncoder(nn.Module):
    """Convolutions and max-pooling within each sentence, then an LSTM across the sentences."""

    def __init__(self, config: HierGNNPointerConfig) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv1d(config.embedding_dim, config.sentence_filters, window)
            for window in _CNN_WINDOWS
        )
        self.layers = nn.ModuleList(
            BidirectionalLSTM(width, config.hidden_size)
            for width in (config.sentence_filters * len(_CNN_WINDOWS), config.backbone_width)
        )

    def forward(self, embedded: Tensor, sentence_ids: Tensor) -> tuple[Tensor, Tensor]:
        mask = sentence_lengths(sentence_ids) > 0
        features = self._within_sentences(embedded, sentence_ids).relu()
        features = features * (sentence_ids >= 0)[..., None]
        slots = sentence_ids.clamp(min=0)[..., None].expand_as(features)
        vectors = features.new_zeros(*mask.shape, features.shape[-1])
        vectors = vectors.scatter_reduce(1, slots, features, "amax")
        for layer in self.layers:
            vectors = layer(vectors, mask.sum(1))
        return vectors, mask

    def _within_sentences(self, embedded: Tensor, sentence_ids: Tensor) -> Tensor:
        """Compute the n-gram features that start at each token, with zeros between sentences."""
        batch, tokens, width = embedded.shape
        gap = max(_CNN_WINDOWS) - 1
        places = torch.arange(tokens, device=embedded.device)
        places = (places + gap * sentence_ids.cummax(1).values.clamp(min=0))[..., None]
        length = int(places.max()) + 1
        spaced = embedded.new_zeros(batch, length + gap, width)
        spaced = spaced.scatter(
            1, places.expand_as(embedded), embedded * (sentence_ids >= 0)[..., None]
        )
        features = torch.cat([each(spaced.mT)[..., :length] for each in self.convolutions], 1)
        return features.mT.take_along_dim(places, dim=1)


class PointerEncoder(nn.Module):
    """The pointer-generator's encoder, followed by the sentence graph."""

    main_input_name = "input_ids"

    def __init__(self, config: HierGNNPointerConfig) -> None:
        super().__init__()
        width = config.backbone_width
        self.config = config
        self.embeddings = WordEmbedding(config.words, config.embedding_dim)
        self.lstm = BidirectionalLSTM(config.embedding_dim, config.hidden_size)
        self.bridge = nn.Linear(width, width)
        self.sentences = SentenceFinder(config.vocab_size)
        self.graph = self.tokens_from_graph = None
        if config.graph_layers:
            self.graph = nn.ModuleDict(
                {
                    "sentence_encoder": SentenceEncoder(config),
                    "reasoning": build_graph(config, width, config.graph_heads),
                }
            )
            if not config.graph_attention:
                self.tokens_from_graph = nn.Linear(config.graph_width, width)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        sentence_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> PointerEncoderOutput:
        mask = (
            input_ids != self.config.pad_token_id
            if attention_mask is None
            else attention_mask.bool()
        )
        if not mask[:, 0].all():
            raise ValueError(
                "The pointer-generator takes no empty rows, and padding only on the right."
            )
        embedded, lengths = self.embeddings(input_ids), mask.sum(1)
        states = self.lstm(embedded, lengths)
        rightward, leftward = states.chunk(2, dim=-1)
        last = rightward.take_along_dim((lengths - 1)[:, None, None], dim=1)[:, 0]
        initial_state = self.bridge(torch.cat([last, leftward[:, 0]], -1)).relu()
        fields: dict[str, Any] = {}
        if self.graph is not None:
            sentence_ids = self.sentences(input_ids, mask, sentence_ids)
            vectors, sentence_mask = self.graph["sentence_encoder"](embedded, sentence_ids)
            layout = None
            if self.config.graph_layout:
                layout = self.sentences.layout(input_ids, sentence_ids)
            nodes, trees = self.graph["reasoning"](
                vectors, sentence_mask, layout, self.config.graph_centering
            )
            if self.tokens_from_graph is not None:
                states = states + spread_to_tokens(self.tokens_from_graph(nodes), sentence_ids)
            fields = {
                "sentence_ids": sentence_ids,
                "nodes": nodes,
                "sentence_mask": sentence_mask,
                "trees": trees,
            }
        return PointerEncoderOutput(
            states, source_ids=input_ids, source_mask=mask, initial_state=initial_state, **fields
        )
