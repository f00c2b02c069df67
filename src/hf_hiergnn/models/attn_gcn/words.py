"""What a document's words add to its sentences' vectors. Not in the paper."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.features import (
    SENTENCE_FEATURES,
    WORD_FEATURES,
    sentence_features,
    word_features,
)
from hf_hiergnn.models.attn_gcn.structure import PLACE_FEATURES, TERM_FEATURES, Structure


class WordReader(nn.Module):
    """Adds a sentence's words to its vector, and predicts which of them a summary would use."""

    def __init__(self, config: AttnGCNConfig) -> None:
        super().__init__()
        self.config = config
        width, backbone_width = config.word_dim, config.backbone_config.hidden_size
        # ELECTRA and ALBERT embed words in fewer dimensions than their layers have.
        embedding_width = getattr(config.backbone_config, "embedding_size", None) or backbone_width
        self.from_embedding = nn.Linear(embedding_width, width)
        self.from_features = nn.Linear(WORD_FEATURES + TERM_FEATURES * config.graph_layout, width)
        self.mix = nn.Linear(width, width)
        self.to_node = nn.Linear(
            backbone_width + width + SENTENCE_FEATURES + PLACE_FEATURES * config.graph_layout,
            config.readout_dim,
        )
        self.from_sentence = nn.Linear(config.readout_dim, width)
        self.classifier = nn.Linear(width, 2)

    def read(
        self,
        embeddings: Callable[[Tensor], Tensor],
        input_ids: Tensor,
        sentence_ids: Tensor,
        vectors: Tensor,
        structures: list[Structure],
    ) -> tuple[Tensor, Tensor]:
        """Return nodes [batch, sentences, readout_dim], and all real tokens' states in a row."""
        real = sentence_ids >= 0
        shown = [self._shows_positions(int(tokens)) for tokens in real.sum(1)]
        numbers = [row[kept] for row, kept in zip(sentence_ids, real, strict=True)]
        ids = [row[kept] for row, kept in zip(input_ids, real, strict=True)]
        features = torch.cat(list(map(word_features, ids, numbers, shown)))
        if structures:
            features = torch.cat([features, torch.cat([each.terms for each in structures])], 1)
        features = features.to(vectors.dtype)
        kinds, kind = input_ids[real].unique(return_inverse=True)
        embedded = embeddings(kinds)
        embedded = self.from_embedding(nn.functional.layer_norm(embedded, embedded.shape[1:]) / 2)
        words = self.mix(
            nn.functional.gelu(embedded.index_select(0, kind) + self.from_features(features))
        )

        extras = []
        by_document = nn.functional.gelu(words).float().split([len(each) for each in ids])
        for states, number, row, positions in zip(
            by_document, numbers, vectors, shown, strict=True
        ):
            lengths = torch.bincount(number)
            pooled = states.new_zeros(len(lengths), states.shape[1]).index_add(0, number, states)
            described = sentence_features(row[: len(lengths)], lengths, positions)
            extras.append(torch.cat([pooled / lengths[:, None], described], 1))
        if structures:
            extras = [
                torch.cat([own, each.places], 1)
                for own, each in zip(extras, structures, strict=True)
            ]
        dropped = nn.functional.dropout(vectors, self.config.head_dropout, self.training)
        joined = torch.cat([dropped, pad_sequence(extras, batch_first=True).to(vectors.dtype)], -1)
        return nn.functional.gelu(self.to_node(joined)), words

    def _shows_positions(self, tokens: int) -> bool:
        """Decide whether to give positions. Training omits some, so that content counts."""
        hidden = self.training and bool(torch.rand(()) < self.config.position_dropout)
        return tokens <= self.config.position_limit and not hidden

    def predict(self, words: Tensor, sentences: Tensor, sentence_ids: Tensor) -> Tensor:
        """Return [batch, tokens, 2]: logits that a summary has each token, and it with the next."""
        rows, places = (sentence_ids >= 0).nonzero(as_tuple=True)
        slots = rows * sentences.shape[1] + sentence_ids[rows, places]
        context = self.from_sentence(sentences).flatten(0, 1).index_select(0, slots)
        logits = self.classifier(nn.functional.gelu(words + context))
        return logits.new_zeros(*sentence_ids.shape, 2).index_put((rows, places), logits)
