"""Choosing sentences up to a number of words."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable

from hf_hiergnn.document.sentences import ends_a_sentence, is_fragment
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.selection.rates import Gram
from hf_hiergnn.selection.sets import trigrams_of

# A selection is full at NEARLY of its budget, and never exceeds MOST_OVER of it.
MOST_OVER = 1.15
NEARLY = 0.97
# These were chosen on validation papers and meetings.
_PAIR_WEIGHT, _SCORE_WEIGHT, _WORDS_ADDED_TO_LENGTH = 0.5, 0.1, 3
_FRAGMENT_WEIGHT, _BACK_REFERENCE_WEIGHT = 0.6, 0.9
_MOSTLY_SAID = 0.6

# "That" also opens a clause ("found that total spending rose"), where it refers to nothing.
_REFERS_BACK = re.compile(
    r"(?:\w+, )?(?:that|he|she|his|her|they|their|its|both|the latter)\b"
    r"|(?:\w+, )?it\b(?! (?:is|was|\w+s) \w+ (?:to|that)\b)"
    r"|(?:(?!that )\S+ ){0,4}(?:this|these|those|such)\b(?! (?:as|who|that|with|act|article|bill"
    r"|paper|report|study|work|title|section|statement|testimony|year|week|month)\b)"
    r"|.*\b(?:at|by|during|for|from|in|of|since) that (?:total|amount|time|year|date|figure"
    r"|period)\b",
    re.IGNORECASE,
)


def refers_back(sentence: str) -> bool:
    """Guess whether a sentence needs the one before it. It only ever lowers a sentence's rank."""
    return bool(_REFERS_BACK.match(sentence))


class Budget:
    """A greedy selection: next is the sentence that adds most to the summary for its length."""

    def __init__(
        self, ranking: Ranking, words: float, back_reference_weight: float = _BACK_REFERENCE_WEIGHT
    ) -> None:
        self.ranking, self.words = ranking, words
        self._back_reference_weight = back_reference_weight
        self.chosen: list[int] = []
        self.spent = 0
        self._used: Counter[Gram] = Counter()
        self._said: set[tuple[str, ...]] = set()

    def spend(self, more: float | None = None, among: Iterable[int] | None = None) -> list[int]:
        """Select about `more` further words, or up to the budget, and return all so far."""
        enough = NEARLY * self.words if more is None else self.spent + NEARLY * more
        open_ = set(self.ranking.candidates if among is None else among).difference(self.chosen)
        # Worth only falls, so a stale one is brought up to date when it reaches the top.
        waiting = sorted((-self._worth(index), index) for index in open_)
        while waiting and self.spent < enough:
            index = heapq.heappop(waiting)[1]
            if self.spent + self.ranking.words(index) > MOST_OVER * self.words:
                continue
            if waiting and (entry := (-self._worth(index), index)) > waiting[0]:
                heapq.heappush(waiting, entry)
            else:
                self.take(index)
        return sorted(self.chosen)

    def take(self, index: int) -> None:
        self.chosen.append(index)
        self.spent += self.ranking.words(index)
        self._said |= trigrams_of(self.ranking.document.text_of(index))
        if self.ranking.rates is not None:
            self._used.update(self.ranking.rates.grams[index])

    def _worth(self, index: int) -> float:
        document, rates = self.ranking.document, self.ranking.rates
        text, worth = document.text_of(index), self.ranking.scores[index]
        if rates is not None:
            gain = sum(
                rates.chance(gram, self.words, self._used[gram] + again)
                * (1 if isinstance(gram, str) else _PAIR_WEIGHT)
                for gram, times in rates.grams[index].items()
                for again in range(times)
            )
            worth = _SCORE_WEIGHT * worth + gain / (rates.lengths[index] + _WORDS_ADDED_TO_LENGTH)
        if self._said:
            said = len((own := trigrams_of(text)) & self._said) / len(own)
            worth *= 0.01 if said > _MOSTLY_SAID else 1 if rates is not None else (1 - said) ** 4
        if is_fragment(text) or not ends_a_sentence(text):
            worth *= _FRAGMENT_WEIGHT
        if index != document.body[0] and refers_back(text):
            worth *= self._back_reference_weight
        return worth
