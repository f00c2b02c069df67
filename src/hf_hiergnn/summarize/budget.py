"""Choosing sentences up to a number of words."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable

from hf_hiergnn.document.sentences import ends_a_sentence, is_fragment
from hf_hiergnn.summarize.ranking import Ranking
from hf_hiergnn.summarize.rates import Gram
from hf_hiergnn.summarize.selection import trigrams_of

MOST_OVER = 1.15
_NEARLY = 0.97
# These were chosen on validation papers and meetings.
_PAIR_WEIGHT, _SCORE_WEIGHT, _WORDS_ADDED_TO_LENGTH = 0.5, 0.1, 3
_FOR_A_FRAGMENT, _FOR_LEANING = 0.6, 0.9
_MOSTLY_SAID = 0.6

# A sentence that opens so leans on the one before it.
LEANS_BACK = re.compile(
    r"(?:\w+, )?(?:that|he|she|his|her|they|their|its|both|the latter)\b"
    r"|(?:\w+, )?it\b(?! (?:is|was|\w+s) \w+ (?:to|that)\b)"
    r"|(?:\S+ ){0,4}(?:this|these|those|such)\b(?! (?:as|who|that|with|act|article|bill|paper"
    r"|report|study|work|title|section|statement|testimony|year|week|month)\b)"
    r"|.*\bthat (?:total|amount|time|year|date|figure|period)\b",
    re.IGNORECASE,
)


class Budget:
    """Next is always the sentence that adds most, for its length, to what a summary should have."""

    def __init__(self, ranking: Ranking, words: float, for_leaning: float = _FOR_LEANING) -> None:
        self.ranking, self.words, self._for_leaning = ranking, words, for_leaning
        self.chosen: list[int] = []
        self.spent = 0
        self._used: Counter[Gram] = Counter()
        self._said: set[tuple[str, ...]] = set()

    def spend(self, up_to: float | None = None, among: Iterable[int] | None = None) -> list[int]:
        """Returns all that are chosen by then, in order."""
        open_ = set(self.ranking.candidates if among is None else among).difference(self.chosen)
        # Worth only falls, so a stale one is brought up to date when it reaches the top.
        waiting = sorted((-self._worth(at), at) for at in open_)
        while waiting and self.spent < _NEARLY * (self.words if up_to is None else up_to):
            at = heapq.heappop(waiting)[1]
            if self.spent + self.ranking.words(at) > MOST_OVER * self.words:
                continue
            if waiting and (entry := (-self._worth(at), at)) > waiting[0]:
                heapq.heappush(waiting, entry)
            else:
                self.take(at)
        return sorted(self.chosen)

    def take(self, at: int) -> None:
        self.chosen.append(at)
        self.spent += self.ranking.words(at)
        self._said |= trigrams_of(self.ranking.text(at))
        if self.ranking.rates is not None:
            self._used.update(self.ranking.rates.grams[at])

    def _worth(self, at: int) -> float:
        text, worth, rates = self.ranking.text(at), self.ranking.scores[at], self.ranking.rates
        if rates is not None:
            gain = sum(
                rates.chance(gram, self.words, self._used[gram] + again)
                * (1 if isinstance(gram, str) else _PAIR_WEIGHT)
                for gram, times in rates.grams[at].items()
                for again in range(times)
            )
            worth = _SCORE_WEIGHT * worth + gain / (rates.lengths[at] + _WORDS_ADDED_TO_LENGTH)
        if self._said:
            said = len((own := trigrams_of(text)) & self._said) / len(own)
            worth *= 0.01 if said > _MOSTLY_SAID else 1 if rates is not None else (1 - said) ** 4
        if is_fragment(text) or not ends_a_sentence(text):
            worth *= _FOR_A_FRAGMENT
        return worth * self._for_leaning if at and LEANS_BACK.match(text) else worth
