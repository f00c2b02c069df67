"""The record of how much each sentence matters, and a ranking that needs no model."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hf_hiergnn.document.record import Document
from hf_hiergnn.document.sentences import ends_a_sentence, is_fragment
from hf_hiergnn.document.tables import Row
from hf_hiergnn.document.words import count_words, unicode_words
from hf_hiergnn.selection.context import Faults, independence, wholeness
from hf_hiergnn.selection.rates import WordRates
from hf_hiergnn.selection.sets import REFERENCE_WORDS_A_SENTENCE, Expectation, choose
from hf_hiergnn.stopping import stop_if_asked, stopping_between

# These were chosen on PubMed's validation and training papers.
_WORTH_WHEN_SAID_AGAIN = 0.7
_ENDS_BONUS, _ENDS_REACH = 1.2, 8  # sentences near the start and the end count for more
_WORDS_ADDED_TO_LENGTH = 10  # keeps fragments from winning
# Of sentences' scores, beside the expected ROUGE of their set. Chosen on validation documents.
_SCORE_WEIGHT, _SCORE_WEIGHT_FOR_NEWS = 0.1, 0.05


@dataclass(frozen=True)
class Ranking:
    """Scores for a document's body sentences, by their indices in the document."""

    document: Document
    scores: dict[int, float]
    candidates: list[int]  # the sentences that may be selected, in order and without repeats
    copies: dict[int, list[int]]  # for each sentence, everywhere that its speaker says the same
    expectation: Expectation | None = None
    rates: WordRates | None = None
    vectors: NDArray[np.float32] | None = None  # of unit length, for each sentence, to find repeats
    faults: dict[int, Faults] = field(default_factory=dict)  # if the model can tell them
    leading: list[int] = field(default_factory=list)  # the best for a query, best first
    rows: dict[int, Row] = field(default_factory=dict)  # those of them that are a table's

    @classmethod
    def of(cls, document: Document, body_scores: Sequence[float]) -> "Ranking":
        """Rank by one score for each body sentence. Of a repeated one, the best copy stands."""
        scores = dict(zip(document.body, body_scores, strict=True))
        repeats: dict[str, list[int]] = {}
        for index in document.body:
            repeats.setdefault(folded(document.text_of(index)), []).append(index)
        candidates, copies = [], {}
        for group in repeats.values():
            candidates.append(max(group, key=scores.__getitem__))
            # The same words from another speaker are not the same statement.
            by_speaker: dict[str | None, list[int]] = {}
            for index in group:
                copies[index] = by_speaker.setdefault(document.sentences[index].speaker, [])
                copies[index].append(index)
        return cls(document, scores, sorted(candidates), copies)

    def words(self, index: int) -> int:
        """Count the words that a sentence adds to a summary."""
        return count_words(
            self.rows[index].text if index in self.rows else self.document.spoken(index)
        )

    def soundness(self, index: int, opening: int) -> float:
        """Return a weight, up to 1, for the model's doubts of a sentence and of its antecedent."""
        # A list's item is no sentence without its lead-in, which the model did not see with it.
        own, first = (
            Faults() if self.document.lead_ins(at) else self.faults.get(at, Faults())
            for at in (index, opening)
        )
        return Faults(own.junk, first.dangling).weight

    def best(self, count: int) -> list[int]:
        """Select `count` sentences: any that lead, and then the rest in the text's order."""
        leading = self.leading[:count]
        said = {folded(self.document.text_of(index)) for index in leading}
        pool = [at for at in self.document.body if folded(self.document.text_of(at)) not in said]
        if len(leading) == count or not pool:
            return leading
        return leading + self._best_of(pool, count - len(leading))

    def _best_of(self, pool: list[int], count: int) -> list[int]:
        """Select `count` sentences, whole ones if there are enough, and return them in order."""
        text_of = self.document.text_of
        ended = [index for index in pool if ends_a_sentence(text_of(index))]
        likely = ended if 2 * len(ended) > len(pool) else pool
        whole = [index for index in likely if not is_fragment(text_of(index))]
        if len(set(map(text_of, whole))) >= count:
            pool = whole
        scores = [self.scores[index] for index in pool]
        if self.rates is not None:
            # There is no room for an antecedent, so a sentence that needs one gives way.
            weights = (
                independence(self.document, at)
                * wholeness(self.document, at)
                * self.soundness(at, at)
                for at in stopping_between(pool)
            )
            scores = [score * weight for score, weight in zip(scores, weights, strict=True)]
        expected = self._expectation_for(count)
        chosen = choose(
            list(map(text_of, pool)),
            scores,
            count,
            expected and (lambda position: expected(pool[position])),
            _SCORE_WEIGHT_FOR_NEWS if self.rates is None else _SCORE_WEIGHT,
        )
        return [pool[position] for position in chosen]

    def _expectation_for(self, count: int) -> Expectation | None:
        """Return how likely a sentence's words are to be in a summary of `count` sentences."""
        if (rates := self.rates) is None:
            return self.expectation
        words = REFERENCE_WORDS_A_SENTENCE * count
        return lambda index: (
            {gram: rates.chance(gram, words) for gram in rates.grams[index]},
            rates.lengths[index],
        )


def folded(sentence: str) -> str:
    """Reduce a sentence to a form in which its repeats are equal: case and spacing aside."""
    return " ".join(sentence.casefold().split())


def rank_by_words(document: Document) -> Ranking:
    """Rank sentences by the words that recur in the text, for a model that has no graph."""
    scores = [0.0] * len(document.body)
    for rank, position in enumerate(_by_coverage(list(map(document.text_of, document.body)))):
        scores[position] = 1 / (1 + rank / 10)
    return Ranking.of(document, scores)


def _by_coverage(sentences: list[str]) -> Iterator[int]:
    """Yield the sentences greedily: next is the one with most recurring words not yet covered."""
    words = [unicode_words(sentence) for sentence in stopping_between(sentences)]
    kinds, count = [list(dict.fromkeys(each)) for each in words], len(sentences)
    spread = Counter(word for each in kinds for word in each)
    worth = {word: (times - 1) * math.log((1 + count) / times) for word, times in spread.items()}

    def entry(index: int) -> tuple[float, int]:
        stop_if_asked()
        near_ends = math.exp(-index / _ENDS_REACH) + math.exp((index + 1 - count) / _ENDS_REACH)
        said = sum(worth[word] for word in kinds[index])
        density = said / (len(words[index]) + _WORDS_ADDED_TO_LENGTH)
        return -(1 + _ENDS_BONUS * near_ends) * density, index

    # Scores only fall, so a stale one is brought up to date when it reaches the top.
    waiting = sorted(map(entry, range(count)))
    while waiting:
        best = entry(heapq.heappop(waiting)[1])
        if waiting and best > waiting[0]:
            heapq.heappush(waiting, best)
            continue
        yield best[1]
        for word in kinds[best[1]]:
            worth[word] *= _WORTH_WHEN_SAID_AGAIN
