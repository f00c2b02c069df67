"""What a document's words add to its sentences' vectors. Not in the paper."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.features import (
    CENTRALITY,
    SENTENCE_FEATURES,
    WORD_FEATURES,
    sentence_features,
    word_features,
)
from hf_hiergnn.models.attn_gcn.groups import positions_in, start_of_run
from hf_hiergnn.models.attn_gcn.restatements import RECURRENCE_FEATURES
from hf_hiergnn.models.attn_gcn.structure import PLACE_FEATURES, TERM_FEATURES, Structure
from hf_hiergnn.models.pooling import mean_by_sentence, sentence_lengths

_OPENING_TOKENS = 4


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
        self.from_form = nn.Linear(config.form_width, width) if config.form_layer else None
        self.to_node = nn.Linear(
            backbone_width
            + width
            + SENTENCE_FEATURES
            + PLACE_FEATURES * config.graph_layout
            + RECURRENCE_FEATURES * config.graph_restatements
            + width * config.word_openings
            + width * bool(config.form_layer),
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
        forms: Tensor,
        structure: Structure | None,
        recurrence: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        """Return nodes, [batch, sentences, readout_dim], and words, [batch, tokens, word_dim]."""
        shown = self._shows_positions((sentence_ids >= 0).sum(1))
        features = word_features(input_ids, sentence_ids, shown)
        if structure is not None:
            features = torch.cat([features, structure.terms], -1)
        count = vectors.shape[1]
        lengths = sentence_lengths(sentence_ids, count)
        own = sentence_features(vectors, lengths, shown)
        if recurrence is not None and not self.config.graph_edges:
            # The control: a word's repeats and a sentence's centrality are sums over edges too.
            # Of a word's features, only the first of `structure.terms` stays: it is in the title.
            features = features * (positions_in(features[:, 0])[:, None] == WORD_FEATURES)
            own = own * (positions_in(own[:, 0])[:, None] != CENTRALITY)
            recurrence = torch.zeros_like(recurrence)
        # A long document has far fewer distinct tokens than tokens.
        kinds, kind = input_ids.flatten().unique(return_inverse=True)
        embedded = embeddings(kinds)
        embedded = self.from_embedding(nn.functional.layer_norm(embedded, embedded.shape[1:]) / 2)
        embedded = nn.functional.embedding(kind.view_as(input_ids), embedded)
        words = self.mix(
            nn.functional.gelu(embedded + self.from_features(features.to(vectors.dtype)))
        )
        extras = [
            mean_by_sentence(nn.functional.gelu(words), sentence_ids, count)[0],
            own,
            *([] if structure is None else [structure.places]),
        ]
        drop = partial(nn.functional.dropout, p=self.config.head_dropout, training=self.training)
        if recurrence is not None:
            extras.append(drop(recurrence))
        if self.config.word_openings:
            extras.append(_opening(nn.functional.gelu(words), sentence_ids, count))
        if self.from_form is not None:
            extras.append(nn.functional.gelu(self.from_form(drop(_centred(forms, lengths > 0)))))
        joined = torch.cat([drop(vectors), *(each.to(vectors.dtype) for each in extras)], -1)
        return nn.functional.gelu(self.to_node(joined)), words

    def _shows_positions(self, tokens: Tensor) -> Tensor:
        """Decide which documents get positions. Training omits some, so that content counts."""
        shown = tokens <= self.config.position_limit
        if self.training:
            shown &= torch.rand(len(tokens)).to(tokens.device) >= self.config.position_dropout
        return shown

    def predict(self, words: Tensor, sentences: Tensor, sentence_ids: Tensor) -> Tensor:
        """Return [batch, tokens, 2]: logits that a summary has each token, and it with the next."""
        slots = sentence_ids.clamp(min=0)[..., None].expand_as(words)
        context = self.from_sentence(sentences).gather(1, slots)
        logits = self.classifier(nn.functional.gelu(words + context))
        return logits.masked_fill(sentence_ids[..., None] < 0, 0)


def _centred(forms: Tensor, real: Tensor) -> Tensor:
    """Take a document's mean from its sentences' forms, so that its genre counts for less."""
    weights = (real / real.sum(1, keepdim=True))[..., None].to(forms.dtype)
    return forms - (weights * forms).sum(1, keepdim=True)


def _opening(words: Tensor, sentence_ids: Tensor, count: int) -> Tensor:
    """Average each sentence's first words, where cues such as "Held:" and "We found" stand."""
    is_early = positions_in(sentence_ids) - start_of_run(sentence_ids) <= _OPENING_TOKENS
    return mean_by_sentence(words, sentence_ids.where(is_early, -1), count)[0]
