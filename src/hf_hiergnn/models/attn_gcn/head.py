"""The trainable part of AttnGCN."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from hf_hiergnn.graph.gcn import AttentionGCN, HeadGraphs
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.structure import RELATIONS, Structure, structure_of
from hf_hiergnn.models.attn_gcn.words import WordReader

# The shares of training documents that are shown no headings, and no paragraphs either.
_WITHOUT_HEADINGS, _WITHOUT_PARAGRAPHS = 0.4, 0.2


class AttnGCNHead(nn.Module):
    """The trained part of AttnGCN, which scores sentences from their vectors and edges."""

    def __init__(self, config: AttnGCNConfig) -> None:
        super().__init__()
        backbone, readout = config.backbone_config, config.readout_dim
        self.config = config
        self.heads = backbone.num_attention_heads + RELATIONS * config.graph_layout
        self.dropout = nn.Dropout(config.head_dropout)
        self.words = WordReader(config) if config.word_dim else None
        width = readout if config.word_dim else backbone.hidden_size
        self.gcn = AttentionGCN(width, self.heads, [config.gcn_dim, config.gcn_dim // 2], readout)
        self.classifier = nn.Sequential(
            nn.Linear(readout, readout // 2), nn.ReLU(), nn.Linear(readout // 2, 1)
        )

    def forward(
        self,
        vectors: Tensor,
        edges: Tensor,
        embeddings: Callable[[Tensor], Tensor],
        input_ids: Tensor,
        sentence_ids: Tensor,
        layout: Tensor | None,
        title_ids: Tensor | None,
    ) -> tuple[Tensor, Tensor | None]:
        structures = []
        if self.config.graph_layout:
            structures = self._structures(input_ids, sentence_ids, layout, title_ids)
            first = edges.new_tensor([self.heads - RELATIONS, 0, 0])
            more = pad_sequence([each.edges + first for each in structures], True, -1)
            edges = torch.cat([edges, more], 1)
        graphs = HeadGraphs(
            edges if self.config.graph_edges else edges[:, :0], vectors.shape[1], self.heads
        )
        if self.words is None:
            return self.classifier(self.gcn(self.dropout(vectors), graphs))[..., 0], None
        nodes, words = self.words.read(embeddings, input_ids, sentence_ids, vectors, structures)
        sentences = nodes + self.gcn(nodes, graphs)
        return self.classifier(sentences)[..., 0], self.words.predict(
            words, sentences, sentence_ids
        )

    @torch.no_grad()
    def _structures(
        self, input_ids: Tensor, sentence_ids: Tensor, layout: Tensor | None, titles: Tensor | None
    ) -> list[Structure]:
        found = []
        for row, (ids, numbers) in enumerate(zip(input_ids, sentence_ids, strict=True)):
            ids, numbers = ids[numbers >= 0], numbers[numbers >= 0]
            count = int(numbers[-1]) + 1
            own = ids.new_zeros(count, 4) if layout is None else layout[row, :count].clone()
            title = ids[:0] if titles is None else titles[row]
            if self.training and (draw := torch.rand(())) < _WITHOUT_HEADINGS:
                own[:, int(draw >= _WITHOUT_PARAGRAPHS) : 3], title = 0, ids[:0]
            with torch.autocast(ids.device.type, enabled=False):
                found.append(structure_of(ids, numbers, own, title))
        return found
