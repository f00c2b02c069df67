"""The trainable part of AttnGCN."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from hf_hiergnn.graph.gcn import AttentionGCN, HeadGraphs
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.forms import FaultClassifier
from hf_hiergnn.models.attn_gcn.groups import in_later_head, kept_first
from hf_hiergnn.models.attn_gcn.restatements import RESTATEMENT_RELATIONS, restatements_of
from hf_hiergnn.models.attn_gcn.structure import RELATIONS, Structure, structure_of
from hf_hiergnn.models.attn_gcn.words import WordReader
from hf_hiergnn.models.pooling import sentence_lengths
from hf_hiergnn.models.windows import stop_point

# The shares of training documents that are shown no headings, and no paragraphs either.
_WITHOUT_HEADINGS, _WITHOUT_PARAGRAPHS = 0.4, 0.2


class AttnGCNHead(nn.Module):
    """The trained part of AttnGCN, which scores sentences from their vectors and edges."""

    def __init__(self, config: AttnGCNConfig) -> None:
        super().__init__()
        backbone, readout = config.backbone_config, config.readout_dim
        self.config = config
        self.attention_heads = backbone.num_attention_heads * config.sentence_context
        self.heads = self.attention_heads + RELATIONS * config.graph_layout
        self.heads += RESTATEMENT_RELATIONS * config.graph_restatements
        self.dropout = nn.Dropout(config.head_dropout)
        self.words = WordReader(config) if config.word_dim else None
        self.faults = FaultClassifier(config.form_width) if config.fault_classifier else None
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
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Return the logits of the sentences, of their words and of their faults."""
        width = self.config.backbone_config.hidden_size
        vectors, forms = vectors[..., :width], vectors[..., width:]
        order = kept_first(sentence_ids >= 0)
        input_ids, sentence_ids = input_ids.gather(1, order), sentence_ids.gather(1, order)
        structure = recurrence = None
        if self.config.graph_layout:
            structure = self._structure(
                input_ids, sentence_ids, vectors.shape[1], layout, title_ids
            )
            edges = torch.cat([edges, in_later_head(structure.edges, self.attention_heads)], 1)
            if self.config.graph_restatements:
                real = sentence_lengths(sentence_ids, vectors.shape[1]) > 0
                with torch.autocast(vectors.device.type, enabled=False):
                    more, recurrence = restatements_of(vectors.detach(), structure.wordings, real)
                edges = torch.cat([edges, in_later_head(more, self.attention_heads + RELATIONS)], 1)
        graphs = HeadGraphs(
            edges if self.config.graph_edges else edges[:, :0], vectors.shape[1], self.heads
        )
        stop_point()
        if self.words is None:
            return self.classifier(self.gcn(self.dropout(vectors), graphs))[..., 0], None, None
        nodes, words = self.words.read(
            embeddings, input_ids, sentence_ids, vectors, forms, structure, recurrence
        )
        stop_point()
        sentences = nodes + self.gcn(nodes, graphs)
        word_logits = self.words.predict(words, sentences, sentence_ids)
        word_logits = word_logits.scatter(1, order[..., None].expand_as(word_logits), word_logits)
        fault_logits = None if self.faults is None else self.faults(forms)
        return self.classifier(sentences)[..., 0], word_logits, fault_logits

    def _structure(
        self,
        input_ids: Tensor,
        sentence_ids: Tensor,
        count: int,
        layout: Tensor | None,
        titles: Tensor | None,
    ) -> Structure:
        """Read the layout. In training, some documents are shown without headings or paragraphs."""
        batch, device = input_ids.shape[0], input_ids.device
        if layout is None:
            layout = input_ids.new_zeros(batch, count, 4)
        layout = layout.index_select(1, torch.arange(count, device=device))
        titles = input_ids[:, :0] if titles is None else titles
        if self.training:
            draw = torch.rand(batch, 1).to(device)
            shares = [_WITHOUT_PARAGRAPHS, _WITHOUT_HEADINGS, _WITHOUT_HEADINGS, 0]
            layout = layout * (draw >= draw.new_tensor(shares))[:, None]
            titles = titles.masked_fill(draw < _WITHOUT_HEADINGS, -1)
        with torch.autocast(device.type, enabled=False):
            return structure_of(input_ids, sentence_ids, layout, titles)
