"""How much each body sentence matters, by AttnGCN's graph."""

from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from hf_hiergnn.document.parser import Outline
from hf_hiergnn.fast.precision import plain_path
from hf_hiergnn.models.attn_gcn.layout import layout_inputs
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor, joined_pieces
from hf_hiergnn.models.vocabulary import Encoded, warn_of_cut
from hf_hiergnn.summarize.rates import WordRates
from hf_hiergnn.summarize.selection import Expectation


@dataclass(frozen=True)
class Ranking:
    """Its lists, and the choices made from it, count the body's sentences from 0."""

    outline: Outline
    scores: list[float]
    candidates: list[int]  # no repeats
    expectation: Expectation | None = None
    rates: WordRates | None = None
    likeness: list[float] | None = None  # to the query

    def text(self, at: int) -> str:
        return self.outline[self.outline.body[at]]

    def words(self, at: int) -> int:
        return len(self.outline.attributed(self.outline.body[at]).split())


def ranked(outline: Outline, scores: list[float]) -> Ranking:
    """Of a sentence that occurs twice, only the better copy can be chosen."""
    worst_first = sorted(range(len(scores)), key=lambda at: (scores[at], -at))
    best = {" ".join(outline[outline.body[at]].casefold().split()): at for at in worst_first}
    return Ranking(outline, scores, sorted(best.values()))


@dataclass(frozen=True)
class Tokenized:
    outline: Outline
    pieces: list[Encoded]


@dataclass(frozen=True)
class GraphRanker:
    model: AttnGCNForExtractiveSummarization
    processor: AttnGCNProcessor

    def tokenize(self, outline: Outline, truncation: bool = False) -> Tokenized:
        pieces = [self.processor.vocabulary.encode(outline[index]) for index in outline.body]
        numbers, window = joined_pieces(pieces)["sentence_ids"], self.model.config.window
        if truncation and len(numbers) > window:
            kept = max(numbers[window], 1)
            last = outline.body[kept - 1]
            warn_of_cut(outline.text, outline.sentences[last].end, window)
            return Tokenized(
                replace(outline, sentences=outline.sentences[: last + 1]), pieces[:kept]
            )
        return Tokenized(outline, pieces)

    @torch.no_grad()
    def rank(self, texts: list[Tokenized], precision: str, query: str | None) -> list[Ranking]:
        batch = self._batch([self._inputs(each) for each in texts])
        compares = query and self.model.config.query_similarity
        with plain_path(precision, self.model.device):
            vectors, edges = self.model.encode(batch["input_ids"], batch["sentence_ids"])
            output = self.model(**batch, sentence_vectors=vectors, edges=edges)
            if compares:
                asked = self.model.encode(
                    **self._batch([self.processor.encode_sentences([str(query)])])
                )[0]
                likeness = torch.cosine_similarity(vectors.float(), asked.float(), -1).tolist()
        rankings = []
        for row, (text, logits) in enumerate(zip(texts, output.logits.float().cpu(), strict=True)):
            outline, count = text.outline, len(text.pieces)
            ranking = ranked(outline, logits[:count].sigmoid().tolist())
            if output.word_logits is not None:
                ranking = self._with_words(ranking, text, output.word_logits[row].float().cpu())
            rankings.append(
                replace(ranking, likeness=likeness[row][:count]) if compares else ranking
            )
        return rankings

    def _inputs(self, text: Tokenized) -> dict[str, list]:
        return joined_pieces(text.pieces) | layout_inputs(text.outline, self.processor.vocabulary)

    def _batch(self, rows: list[dict[str, list]]) -> dict[str, Tensor]:
        return {
            name: each.to(self.model.device) for name, each in self.processor.collate(rows).items()
        }

    def _with_words(self, ranking: Ranking, text: Tokenized, logits: Tensor) -> Ranking:
        sentences = list(map(ranking.text, range(len(text.pieces))))
        if self.model.config.word_rates:
            return replace(ranking, rates=WordRates.of(sentences, text.pieces, logits))
        sizes = [len(piece.ids) for piece in text.pieces]
        chances = logits[: sum(sizes)].sigmoid().split(sizes)
        return replace(ranking, expectation=partial(_expectation, sentences, text.pieces, chances))


def _expectation(
    sentences: list[str], pieces: list[Encoded], chances: list[Tensor], index: int
) -> tuple[dict[object, float], int]:
    """A word goes by its first token. Punctuation does not count, as in ROUGE."""
    text, (ids, offsets) = sentences[index], pieces[index]
    opens_word = [
        end > start and text[start].isalnum() and not text[start - 1 : start].isalnum()
        for start, end in offsets
    ]
    expected: dict[object, float] = {}
    for at, (alone, with_next) in enumerate(chances[index][:-1].tolist()):
        grams = [(ids[at], alone), ((ids[at], ids[at + 1]), with_next)]
        for gram, chance in grams[: opens_word[at] * (1 + opens_word[at + 1])]:
            expected[gram] = max(chance, expected.get(gram, 0.0))
    return expected, sum(opens_word)
