"""From a question and a text to the best sentences, and the answer among them."""

import threading
import warnings
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import torch

from hf_hiergnn.cross_encoders import Checkpoint, CrossEncoder, cross_encoder
from hf_hiergnn.document.language import foreign_language, is_in_another_script
from hf_hiergnn.document.record import Document
from hf_hiergnn.errors import describe
from hf_hiergnn.questions.reading import Answer, doubt_of, first_answer, read
from hf_hiergnn.questions.retrieval import Index, Relevance
from hf_hiergnn.questions.wording import UNTOUCHED, Kind, kind_of, names_among
from hf_hiergnn.selection.graph import GraphRanker, load_ranker
from hf_hiergnn.selection.ranking import Ranking, folded, rank_by_words

RERANKER = Checkpoint(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "AutoModelForSequenceClassification",
    90,
    "rank sentences for a question",
)
READER = Checkpoint(
    "deepset/roberta-base-squad2",
    "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4",
    "AutoModelForQuestionAnswering",
    500,
    "find a question's answer",
    in_place_of_int8="bfloat16",  # int8 moves its margins by a whole logit, which loses answers.
)
RETRIEVER = "attngcn-documents"

UNANSWERED = "The text does not seem to answer the question. These are the nearest passages."
_UNREAD = "No answer was looked for, since {}. These are the nearest passages."
_UNNAMED = 'The text never mentions "{}".'

_TEXTS_KEPT = 4
_RERANKED, _READ, _QUOTED = 30, 6, 3
# These were chosen on validation questions; docs/measurements.md has the rates that they give.
_AROUND_WEIGHTS = {Kind.FACT: 0.3, Kind.TOPIC: 3}
_LEAST_SHARE_OF_BEST = 0.25
_LEAST_RERANKER_SCORE, _LEAST_SIMILARITY, _LEAST_KNOWN_TERMS = -6, 0.35, 0.5


@dataclass(frozen=True)
class Found:
    """What a text has on a query. There is no ranking if the text is on another subject."""

    ranking: Ranking | None
    kind: Kind = Kind.SUMMARY
    answer: Answer | None = None
    warnings: list[str] = field(default_factory=list)


class Searcher:
    """Finds what texts say on queries, and keeps the last few texts encoded.

    Args:
        ranker: The summarizer's own graph, which serves if its vectors can be compared.
        device: Where the other models run.
    """

    def __init__(self, ranker: GraphRanker | None, device: torch.device) -> None:
        self._own, self._device = ranker, device
        self._indexes = deque[tuple[object, Index]](maxlen=_TEXTS_KEPT)
        self._lock = threading.Lock()

    @cached_property
    def _ranker(self) -> GraphRanker | None:
        if self._own is not None and self._own.compares_sentences:
            return self._own
        return (
            load_ranker(RETRIEVER, self._device, "a question is matched by its words") or self._own
        )

    def _load(self, checkpoint: Checkpoint) -> CrossEncoder | None:
        try:
            return cross_encoder(checkpoint, self._device)
        except OSError as error:
            warnings.warn(
                f"{checkpoint.name} cannot be loaded to {checkpoint.purpose}. "
                f"{describe(error)[:200]}",
                stacklevel=1,
            )
            return None

    @cached_property
    def _reranker(self) -> CrossEncoder | None:
        return self._load(RERANKER)

    @cached_property
    def _reader(self) -> CrossEncoder | None:
        return self._load(READER)

    def _index(self, document: Document, precision: str | None) -> Index:
        with self._lock:
            ranker, kept = self._ranker, list(self._indexes)
        # A model may be trained between two questions, which changes its tensors' versions.
        key = document, precision, ranker and ranker.version
        for other, index in kept:
            if other == key:
                return index
        if ranker is None:
            index = Index(rank_by_words(document), None)
        else:
            embed = partial(ranker.embed, precision=precision)
            [ranking] = ranker.rank([ranker.tokenize(document)], precision)
            index = Index(ranking, embed if ranker.compares_sentences else None)
        with self._lock:
            self._indexes.append((key, index))
        return index

    def search(self, document: Document, query: str, precision: str | None = None) -> Found:
        """Rank a text's sentences for a query and, if it asks for a fact, find the answer."""
        index, kind = self._index(document, precision), kind_of(query)
        if kind is Kind.SUMMARY:
            return Found(index.ranking, kind)
        relevance = index.relevance(query)
        is_english = not (is_in_another_script(document.text) or foreign_language(document.text))
        reranker = reader = None
        if is_english and self._reranker:
            reranker = self._reranker.in_precision(precision)
            if kind is Kind.FACT and self._reader:
                reader = self._reader.in_precision(precision)

        nearest = relevance.own + _AROUND_WEIGHTS[kind] * relevance.around
        reranked = _reranked(reranker, index, query, _distinct(index, nearest))
        scores = {index.sentences[at]: (score or 0) + nearest[at] for at, score in reranked.items()}
        best, answer = sorted(scores, key=scores.__getitem__, reverse=True), None
        if reader and reranker:
            readings = read(reader, index, query, best[:_READ])
            scores = {at: scores[at] + readings[at].margin for at in best if at in readings}
            best = sorted(scores, key=scores.__getitem__, reverse=True) or best
            doubt = doubt_of(query, relevance.absent, reranker.vocabulary)
            answer = first_answer(
                index, query, {at: readings[at] for at in best if at in readings}, doubt
            )
        if answer is not None:
            best = list(dict.fromkeys([answer.sentence, *best]))
        elif _is_on_another_subject(relevance, reranked):
            return Found(None, kind, warnings=[UNTOUCHED])

        ranking = _ranking(index, relevance, best[: _QUOTED if kind is Kind.FACT else 1])
        said = [_UNNAMED.format(name) for name in names_among(relevance.absent, query)]
        if answer is None and kind is Kind.FACT:
            why = "its models cannot be loaded" if is_english else "its models know only English"
            said.insert(0, UNANSWERED if reader else _UNREAD.format(why))
        return Found(ranking, kind, answer, said)


def _distinct(index: Index, scores: np.ndarray) -> list[int]:
    """Return the positions in the index of the best sentences, without repeats."""
    firsts: dict[str, int] = {}
    for at in np.argsort(-scores, kind="stable").tolist():
        firsts.setdefault(folded(index.texts[at]), at)
        if len(firsts) == _RERANKED:
            break
    return list(firsts.values())


def _reranked(
    reranker: CrossEncoder | None, index: Index, query: str, positions: list[int]
) -> dict[int, float | None]:
    if reranker is None:
        return dict.fromkeys(positions)
    outputs = reranker([(query, index.texts[at]) for at in positions])
    return {at: float(each.logits[0]) for at, each in zip(positions, outputs, strict=True)}


def _is_on_another_subject(relevance: Relevance, reranked: dict[int, float | None]) -> bool:
    """Tell whether no sign at all ties a query to the text."""
    scores = [each for each in reranked.values() if each is not None]
    if relevance.similarity is not None and relevance.similarity >= _LEAST_SIMILARITY:
        return False
    if scores:
        return max(scores) < _LEAST_RERANKER_SCORE
    return relevance.known_terms < _LEAST_KNOWN_TERMS


def _ranking(index: Index, relevance: Relevance, best: list[int]) -> Ranking:
    """Rank the best sentences first, and then the body by the relevance of its passages."""
    document = index.ranking.document
    values = relevance.own + _AROUND_WEIGHTS[Kind.TOPIC] * relevance.around
    shares = dict(zip(index.sentences, (values / max(values.max(), 1e-6)).tolist(), strict=True))
    ranking = Ranking.of(document, [max(shares[at], 0) ** 2 for at in document.body])
    relevant = [at for at in ranking.candidates if shares[at] >= _LEAST_SHARE_OF_BEST]
    return replace(
        ranking,
        scores=ranking.scores | dict.fromkeys(best, 1.0),
        candidates=relevant or ranking.candidates,
        copies={at: [at] for at in best} | ranking.copies,
        vectors=index.ranking.vectors,
        leading=best,
        rows={at: index.rows[at] for at in best if at in index.rows},
    )
