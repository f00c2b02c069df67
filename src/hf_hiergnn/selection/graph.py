"""Ranking sentences with AttnGCN."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from hf_hiergnn.document.record import Document
from hf_hiergnn.fast.precision import plain_path
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor, Tokenized
from hf_hiergnn.models.vocabulary import Encoded
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.selection.rates import WordRates


@dataclass(frozen=True)
class GraphRanker:
    """An AttnGCN model with its processor."""

    model: AttnGCNForExtractiveSummarization
    processor: AttnGCNProcessor

    def tokenize(self, document: Document, truncation: bool = False) -> Tokenized:
        """Tokenize the body or, with `truncation`, as much of it as fits the backbone's window."""
        return self.processor.tokenize(document, self.model.config.window if truncation else None)

    @torch.no_grad()
    def rank(self, texts: list[Tokenized], precision: str, query: str | None) -> list[Ranking]:
        """Score a batch of documents, and compare their sentences with any query."""
        batch = self._batch([self.processor.row(each) for each in texts])
        similarities = None
        with plain_path(precision, self.model.device):
            vectors, edges = self.model.encode(batch["input_ids"], batch["sentence_ids"])
            output = self.model(**batch, sentence_vectors=vectors, edges=edges)
            if query and self.model.config.query_similarity:
                asked, _ = self.model.encode(
                    **self._batch([self.processor.encode_sentences([query])])
                )
                similarities = torch.cosine_similarity(vectors.float(), asked.float(), -1).tolist()
        rankings = []
        for row, (text, logits) in enumerate(zip(texts, output.logits.float().cpu(), strict=True)):
            count = len(text.pieces)
            ranking = Ranking.of(text.document, logits[:count].sigmoid().tolist())
            if output.word_logits is not None:
                ranking = self._with_words(ranking, text, output.word_logits[row].float().cpu())
            if similarities is not None:
                ranking = replace(ranking, similarity=similarities[row][:count])
            rankings.append(ranking)
        return rankings

    def _batch(self, rows: list[dict[str, list]]) -> dict[str, Tensor]:
        return {
            name: each.to(self.model.device) for name, each in self.processor.collate(rows).items()
        }

    def _with_words(self, ranking: Ranking, text: Tokenized, logits: Tensor) -> Ranking:
        """Add what the model's word head predicts about the words of a summary."""
        document = text.document
        if self.model.config.word_rates:
            return replace(ranking, rates=WordRates.of(document, text.pieces, logits))
        sizes = [len(piece.ids) for piece in text.pieces]
        chances = logits[: sum(sizes)].sigmoid().split(sizes)
        sentences = {
            index: _Predicted(document.text_of(index), piece, own)
            for index, piece, own in zip(document.body, text.pieces, chances, strict=True)
        }
        return replace(ranking, expectation=partial(_expectation, sentences))


class _Predicted(NamedTuple):
    text: str
    tokens: Encoded
    chances: Tensor  # that a summary has each token, and has it with the next


def _expectation(sentences: dict[int, _Predicted], index: int) -> tuple[dict[object, float], int]:
    """Return the chance that a summary has each word and bigram of a sentence, and its length.

    A word goes by its first token. Punctuation does not count, as in ROUGE.
    """
    text, (ids, offsets), chances = sentences[index]
    opens_word = [
        end > start and text[start].isalnum() and not text[start - 1 : start].isalnum()
        for start, end in offsets
    ]
    expected: dict[object, float] = {}
    for at, (alone, with_next) in enumerate(chances[:-1].tolist()):
        grams = [(ids[at], alone), ((ids[at], ids[at + 1]), with_next)]
        for gram, chance in grams[: opens_word[at] * (1 + opens_word[at + 1])]:
            expected[gram] = max(chance, expected.get(gram, 0.0))
    return expected, sum(opens_word)
