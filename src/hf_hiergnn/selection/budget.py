"""Choosing sentences up to a number of words."""

import heapq
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from hf_hiergnn.document.words import count_words
from hf_hiergnn.selection.context import independence, wholeness, with_context
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.selection.rates import Gram
from hf_hiergnn.selection.sets import trigrams_of
from hf_hiergnn.stopping import stop_if_asked

# A selection is full at NEARLY of its budget, and never exceeds MOST_OVER of it.
MOST_OVER = 1.15
NEARLY = 0.97
# These were chosen on validation documents, for their key facts and then for ROUGE.
_PAIR_WEIGHT, _WORDS_ADDED_TO_LENGTH = 0.5, 3
_SCORE_WEIGHT, _FITNESS_POWER = 0.3, 0.2
_MOSTLY_SAID = 0.6
_CONTEXT_WEIGHT = 0.7  # of a sentence that has to bring its antecedent
_LEAST_RESTATING, _SURELY_RESTATING = 0.6, 0.9  # cosines


def _opening(ranking: Ranking, context: Callable[[int], list[int]], index: int) -> int:
    """Return a sentence's first antecedent, or the sentence itself if it brings none."""
    lead_ins = ranking.document.lead_ins(index)
    return next(sentence for sentence in context(index) if sentence not in lead_ins)


def _readability(ranking: Ranking, context: Callable[[int], list[int]], index: int) -> float:
    """Return a weight, up to 1, for how well a sentence reads with the context that it brings."""
    opening = _opening(ranking, context, index)
    weight = wholeness(ranking.document, index) * independence(ranking.document, opening)
    return weight if opening == index else weight * _CONTEXT_WEIGHT


class Budget:
    """A greedy selection: next is the sentence that adds most to the summary for its length.

    A sentence comes with those that it depends on, and their words count against it.

    Args:
        ranking: The document's scores.
        words: The length to reach.
    """

    def __init__(self, ranking: Ranking, words: float) -> None:
        self.ranking, self.words = ranking, words
        self._wordings: Mapping[int, str] = {}
        self._taken: set[int] = set()  # in this section, or an earlier one
        self.chosen: list[int] = []
        self.spent = 0
        self._used: Counter[Gram] = Counter()
        self._said: set[tuple[str, ...]] = set()
        self._closest = np.zeros(len(ranking.document.sentences))  # cosine to any chosen sentence
        # No choice changes these, and every choice looks at all the sentences again.
        self._context = cache(partial(with_context, ranking.document))
        self._words = cache(ranking.words)
        self._trigrams = cache(lambda index: trigrams_of(ranking.document.text_of(index)))
        self._readability = cache(partial(_readability, ranking, self._context))
        self._soundness = cache(
            lambda index: ranking.soundness(index, _opening(ranking, self._context, index))
        )

    def spend(self) -> list[int]:
        """Select up to the budget, and return the chosen sentences in the text's order."""
        candidates = (index for index in self.ranking.candidates if not self._has(index))
        waiting = sorted((-self._worth(index), index) for index in candidates)
        # Worth seldom rises, so a stale one is brought up to date when it reaches the top.
        while waiting and self.spent < NEARLY * self.words:
            index = heapq.heappop(waiting)[1]
            if not self.fits(index):
                continue
            if waiting and (entry := (-self._worth(index), index)) > waiting[0]:
                heapq.heappush(waiting, entry)
            else:
                self.take(index)
        return sorted(self.chosen)

    def start_section(self, wordings: Mapping[int, str]) -> None:
        """Set aside the sentences chosen so far. A later item brings its lead-in again.

        Args:
            wordings: For each sentence that was rewritten, the text that will stand for it.
        """
        lead_ins = {at for each in self.chosen for at in self.ranking.document.lead_ins(each)}
        self._taken, self.chosen, self._wordings = set(self.chosen) - lead_ins, [], wordings

    def best(self) -> int | None:
        """Return the most important sentence that fits and is new, without choosing it."""
        return max(filter(self.fits, self.ranking.candidates), key=self.importance, default=None)

    def take(self, index: int) -> list[int]:
        """Choose a sentence, and return it with the sentences that it brings."""
        self.spent += self.cost(index)
        for each in (added := self._lacking(index)):
            self.chosen.append(each)
            self._taken.add(each)
            self._said |= trigrams_of(
                self._wordings.get(each) or self.ranking.document.text_of(each)
            )
            if self.ranking.rates is not None:
                self._used.update(self.ranking.rates.grams[each])
            if (vectors := self.ranking.vectors) is not None:
                self._closest = np.maximum(self._closest, vectors @ vectors[each])
        return added

    def cost(self, index: int) -> int:
        """Count the words that choosing a sentence would add."""
        return sum(map(self._length, self._lacking(index)))

    def _length(self, index: int) -> int:
        wording = self._wordings.get(index)
        return count_words(wording) if wording else self._words(index)

    def _lacking(self, index: int) -> list[int]:
        stop_if_asked()
        return [sentence for sentence in self._context(index) if not self._has(sentence)]

    def _has(self, index: int) -> bool:
        return index in self._taken

    def fits(self, index: int) -> bool:
        """Tell whether a sentence is new, and there is room for it and its context."""
        is_said = any(map(self._has, self.ranking.copies.get(index, [index])))
        return not is_said and self.spent + self.cost(index) <= MOST_OVER * self.words

    def importance(self, index: int) -> float:
        """Return a sentence's score, lowered if it reads badly alone or repeats a chosen one."""
        stop_if_asked()
        return self.ranking.scores[index] * self._fitness(index) * self._soundness(index)

    def _fitness(self, index: int) -> float:
        fitness = self._readability(index)
        if self._said:
            said = len((own := self._trigrams(index)) & self._said) / len(own)
            has_rates = self.ranking.rates is not None  # which tell what is new word by word
            fitness *= 0.001 if said > _MOSTLY_SAID else 1 if has_rates else (1 - said) ** 4
        restating = _LEAST_RESTATING, _SURELY_RESTATING
        return fitness * float(np.interp(self._closest[index], restating, (1, 0.05)))

    def _worth(self, index: int) -> float:
        """Add to a sentence's score the share of its words that a summary would have."""
        if (rates := self.ranking.rates) is None:
            return self.importance(index)
        lacking = self._lacking(index)
        gain = sum(
            rates.chance(gram, self.words, self._used[gram] + again)
            * (1 if isinstance(gram, str) else _PAIR_WEIGHT)
            for gram, times in sum((rates.grams[at] for at in lacking), Counter()).items()
            for again in range(times)
        )
        density = gain / (sum(rates.lengths[at] for at in lacking) + _WORDS_ADDED_TO_LENGTH)
        # Densities lie far closer together than scores do, so a fault must count for less.
        weight = self._fitness(index) ** _FITNESS_POWER * self._soundness(index)
        return (density + _SCORE_WEIGHT * self.ranking.scores[index]) * weight
