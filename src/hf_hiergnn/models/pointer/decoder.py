"""The pointer-generator's decoder, with graph-selection attention (HierGNN, section 3.4)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hf_hiergnn.graph.reasoning import salience
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.encoder import PointerEncoderOutput


@dataclass
class DecoderState:
    """What `generate` carries between steps. Keys have a row a document, the rest a row a beam."""

    token_keys: Tensor
    node_keys: Tensor | None
    node_bias: Tensor | None
    hidden: Tensor
    cell: Tensor
    context: Tensor
    coverage: Tensor
    steps: int = 0

    is_compileable = False

    def get_seq_length(self) -> int:
        return self.steps

    def reorder_cache(self, beams: Tensor) -> None:
        self.hidden, self.cell = self.hidden[beams], self.cell[beams]
        self.context, self.coverage = self.context[beams], self.coverage[beams]


class Decoded(NamedTuple):
    """Each is [rows, steps, ...]."""

    features: Tensor
    generates: Tensor  # the logit of generating rather than copying
    attention: Tensor
    graph_attention: Tensor | None = None


class AdditiveAttention(nn.Module):
    """Bahdanau's attention. A document's beams share its keys and values."""

    def __init__(self, query_width: int, source_width: int) -> None:
        super().__init__()
        self.key = nn.Linear(source_width, source_width, bias=False)
        self.query = nn.Linear(query_width, source_width)
        self.score = nn.Linear(source_width, 1, bias=False)

    def forward(
        self, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, bias: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Attend to keys of [documents, 1 or beams, length, width]."""
        features = keys + self.query(query).view(len(keys), -1, 1, keys.shape[-1])
        scores = self.score(features.tanh_())[..., 0].masked_fill(~mask[:, None], -torch.inf)
        weights = (scores if bias is None else scores + bias[:, None]).softmax(-1)
        return (weights.to(values.dtype) @ values).flatten(0, 1), weights.flatten(0, 1)


class PointerDecoder(nn.Module):
    """The recurrent decoder, which either generates a word or copies one from the source."""

    def __init__(self, config: HierGNNPointerConfig) -> None:
        super().__init__()
        self.config = config
        hidden, width, embedding = config.hidden_size, config.backbone_width, config.embedding_dim
        self.graph = None
        graph_width = 0
        if config.graph_layers and config.graph_attention:
            graph_width = config.graph_width
            self.graph = nn.ModuleDict(
                {
                    "attention": AdditiveAttention(2 * hidden, graph_width),
                    "context_fusion": nn.Linear(graph_width + width, width),
                }
            )
        self.feed = nn.Linear(embedding + width, embedding)
        self.lstm = nn.LSTMCell(embedding, hidden)
        self.attention = AdditiveAttention(2 * hidden + graph_width, width)
        self.coverage = nn.Parameter(torch.empty(width))
        self.switch = nn.Linear(width + 2 * hidden + embedding, 1)
        self.features = nn.Linear(hidden + width, hidden)

    def initial_values(self) -> dict[str, Tensor]:
        """Switching coverage on then leaves the trained model's attention as it was."""
        return {"coverage": torch.zeros_like(self.coverage)}

    def start(self, encoded: PointerEncoderOutput, rows: int) -> DecoderState:
        tokens, initial = encoded.last_hidden_state, encoded["initial_state"]
        hidden, cell = initial.repeat_interleave(rows // len(tokens), dim=0).chunk(2, dim=-1)
        attention: Any = self.graph and self.graph["attention"]
        # This keeps the coverage weights in every step's graph, as DDP demands.
        unused = 0 if self.coverage.is_meta else 0 * self.coverage.to(tokens.dtype)
        trees = encoded.trees if attention and self.config.graph_root_prior else None
        return DecoderState(
            token_keys=self.attention.key(tokens)[:, None] + unused,
            node_keys=attention.key(encoded.nodes)[:, None] if attention else None,
            node_bias=salience(trees, encoded["sentence_mask"]) if trees else None,
            hidden=hidden,
            cell=cell,
            context=tokens.new_zeros(rows, tokens.shape[-1]),
            coverage=tokens.new_zeros(rows, tokens.shape[1]),
        )

    def forward(
        self, embedded: Tensor, encoded: PointerEncoderOutput, state: DecoderState
    ) -> Decoded:
        """Advance `state` over [rows, steps, embedding]."""
        steps = [self._step(word, encoded, state) for word in embedded.unbind(1)]
        inputs, hidden, cell, context, *attentions = (
            torch.stack(part, 1) for part in zip(*steps, strict=True)
        )
        return Decoded(
            self.features(torch.cat([hidden, context], -1)),
            self.switch(torch.cat([context, hidden, cell, inputs], -1)),
            *attentions,
        )

    def _step(
        self, word: Tensor, encoded: PointerEncoderOutput, state: DecoderState
    ) -> tuple[Tensor, ...]:
        inputs = self.feed(torch.cat([word, state.context], -1))
        state.hidden, state.cell = self.lstm(inputs, (state.hidden, state.cell))
        query = torch.cat([state.hidden, state.cell], -1)
        selected: list[Tensor] = []
        if self.graph is not None:
            graph_context, *selected = self.graph["attention"](
                query, state.node_keys, encoded.nodes, encoded.sentence_mask, state.node_bias
            )
            query = torch.cat([query, graph_context], -1)

        keys = state.token_keys
        if self.config.coverage:
            covered = state.coverage.view(len(keys), -1, keys.shape[2], 1)
            keys = torch.addcmul(keys, covered.to(keys.dtype), self.coverage.to(keys.dtype))
        context, attention = self.attention(
            query, keys, encoded.last_hidden_state, encoded.source_mask
        )
        if self.graph is not None:
            context = self.graph["context_fusion"](torch.cat([graph_context, context], -1))

        state.context, state.coverage, state.steps = (
            context,
            state.coverage + attention,
            state.steps + 1,
        )
        return inputs, state.hidden, state.cell, context, attention, *selected
