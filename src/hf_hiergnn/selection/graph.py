"""Ranking sentences with AttnGCN."""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice, starmap
from typing import NamedTuple

import numpy as np
import torch
from huggingface_hub import is_offline_mode
from numpy.typing import NDArray
from torch import Tensor

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, BundledName
from hf_hiergnn.checkpoints.base.pretrained import is_downloaded
from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.document.parser import from_sentences
from hf_hiergnn.document.record import Document, Role
from hf_hiergnn.errors import describe
from hf_hiergnn.fast.precision import encoder_path, resolve_precision, state_of
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor, Tokenized
from hf_hiergnn.models.vocabulary import Encoded
from hf_hiergnn.selection.context import Faults
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.selection.rates import WordRates

logger = logging.getLogger(__name__)


class _Scored(NamedTuple):
    """What the model makes of one file's body."""

    logits: Tensor
    vectors: Tensor  # of unit length
    word_logits: Tensor | None
    fault_logits: Tensor | None


@dataclass(frozen=True)
class GraphRanker:
    """An AttnGCN model with its processor."""

    model: AttnGCNForExtractiveSummarization
    processor: AttnGCNProcessor

    def tokenize(self, document: Document, truncation: bool = False) -> Tokenized:
        """Tokenize the body or, with `truncation`, as much of it as fits the backbone's window."""
        return self.processor.tokenize(document, self.model.config.window if truncation else None)

    @property
    def compares_sentences(self) -> bool:
        """Whether the cosine of two of its vectors tells how alike their sentences are."""
        return bool(self.model.config.query_similarity)

    @property
    def version(self) -> list[object]:
        """What changes whenever the model's weights do."""
        return state_of(list(self.model.parameters()))

    @torch.no_grad()
    def rank(self, texts: list[Tokenized], precision: str | None) -> list[Ranking]:
        """Score a batch of documents."""
        parts = list(map(_by_file, texts))
        files = [file for own in parts for file in own]
        size, scored = len(texts), list[_Scored]()
        with encoder_path(resolve_precision(precision, self.model), self.model.backbone):
            for first in range(0, len(files), size):
                scored += self._score(files[first : first + size])
        rest = iter(scored)
        return [
            self._ranking(text, list(islice(rest, len(own))))
            for text, own in zip(texts, parts, strict=True)
        ]

    @torch.no_grad()
    def embed(self, sentences: list[str], precision: str | None) -> NDArray[np.float32]:
        """Return a vector of unit length for each sentence."""
        text = self.processor.tokenize(from_sentences(sentences).document)
        batch = self._batch([self.processor.row(text)])
        with encoder_path(resolve_precision(precision, self.model), self.model.backbone):
            vectors, _ = self.model.encode(batch["input_ids"], batch["sentence_ids"])
        return self._meanings(vectors[0]).numpy()

    def _meanings(self, vectors: Tensor) -> Tensor:
        """Return the part of some sentence vectors that can be compared, at unit length."""
        meanings = vectors[..., : self.model.config.backbone_config.hidden_size]
        return torch.nn.functional.normalize(meanings.float(), dim=-1).cpu()

    def _score(self, texts: list[Tokenized]) -> Iterator[_Scored]:
        batch = self._batch([self.processor.row(each) for each in texts])
        vectors, edges = self.model.encode(batch["input_ids"], batch["sentence_ids"])
        output = self.model(**batch, sentence_vectors=vectors, edges=edges)
        unit, words, faults = self._meanings(vectors), output.word_logits, output.fault_logits
        for row, text in enumerate(texts):
            count, tokens = len(text.pieces), sum(len(piece.ids) for piece in text.pieces)
            if output.logits[row, :count].isnan().any():  # Sorting would keep the first sentences.
                raise ValueError("The model's scores are not numbers. Its weights may be damaged.")
            yield _Scored(
                output.logits[row, :count].float().cpu(),
                unit[row, :count],
                None if words is None else words[row, :tokens].float().cpu(),
                None if faults is None else faults[row, :count].float().cpu(),
            )

    def _ranking(self, text: Tokenized, files: list[_Scored]) -> Ranking:
        document, vectors = text.document, torch.cat([each.vectors for each in files])
        ranking = Ranking.of(
            document, torch.cat([each.logits for each in files]).sigmoid().tolist()
        )
        if words := [each.word_logits for each in files if each.word_logits is not None]:
            ranking = self._with_words(ranking, text, torch.cat(words))
        if self.compares_sentences:
            placed = vectors.new_zeros(len(document.sentences), vectors.shape[1])
            placed[document.body] = vectors
            ranking = replace(ranking, vectors=placed.numpy())
        if faults := [each.fault_logits for each in files if each.fault_logits is not None]:
            chances = starmap(Faults, torch.cat(faults).sigmoid().tolist())
            ranking = replace(ranking, faults=dict(zip(document.body, chances, strict=True)))
        return ranking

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
        chances = logits.sigmoid().split(sizes)
        sentences = {
            index: _Predicted(document.text_of(index), piece, own)
            for index, piece, own in zip(document.body, text.pieces, chances, strict=True)
        }
        return replace(ranking, expectation=partial(_expectation, sentences))


def load_ranker(name: str, device: torch.device, otherwise: str) -> GraphRanker | None:
    """Load a graph by name. If that fails, warn of what happens `otherwise`, and return None."""
    if name in BUNDLES and not (is_offline_mode() or is_downloaded(BUNDLES[name])):
        logger.warning("Downloading %s to rank sentences.", BUNDLES[name].backbone)
    try:
        loaded = load(BundledName(name) if name in BUNDLES else name)
    except OSError as error:
        warnings.warn(
            f"{name} cannot be loaded, so {otherwise}. {describe(error)[:200]}", stacklevel=1
        )
        return None
    return GraphRanker(loaded.model.to(device), loaded.preprocessor())


def _by_file(text: Tokenized) -> list[Tokenized]:
    """Divide a text of several files, since each has its own opening, close and main point."""
    document, pieces, parts = text.document, iter(text.pieces), []
    if len(document.files) == 1 or document.sentences[document.body[0]].role is not Role.BODY:
        return [text]
    for file, (name, *sentences) in groupby(document.sentences, lambda each: each.file):
        if count := sum(each.role is Role.BODY for each in sentences):
            own = _without_name(replace(document, sentences=sentences, files=[file]), name.section)
            parts.append(Tokenized(own, list(islice(pieces, count))))
    return parts


def _without_name(document: Document, named: int) -> Document:
    """Take a file's text out of the section that the file's name heads."""
    sentences = [
        each._replace(section=0) if each.section == named else each for each in document.sentences
    ]
    sections = [
        each._replace(parent=0) if each.parent == named else each for each in document.sections
    ]
    return replace(document, sentences=sentences, sections=sections)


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
