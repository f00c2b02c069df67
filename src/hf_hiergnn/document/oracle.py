"""The sentences that together come closest to a reference summary, chosen greedily."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hf_hiergnn.document.words import any_script_words

OBJECTIVES = {"rouge2": (2,), "rouge1+rouge2": (1, 2)}


class _Overlap:
    """Scores sets of sentences, joined in document order, by ROUGE-n F1 against a reference."""

    def __init__(self, sentences: list[list[str]], reference: list[str], order: int) -> None:
        self.sentences, self.order = sentences, order
        wanted = Counter(self._grams(reference))
        self.columns = {gram: column for column, gram in enumerate(wanted)}
        self.wanted = np.array(list(wanted.values()), dtype=np.int64)
        self.counts = np.zeros((len(sentences), len(wanted)), dtype=np.int64)
        for row, words in enumerate(sentences):
            for gram in self._grams(words):
                if gram in wanted:
                    self.counts[row, self.columns[gram]] += 1
        self.lengths = np.array([len(words) for words in sentences])

    def _grams(self, words: list[str]) -> Sequence[object]:
        return words if self.order == 1 else list(pairwise(words))

    def with_each(self, chosen: list[int]) -> NDArray[np.float64]:
        """Return, for each sentence, the F1 that `chosen` would reach with it added."""
        counts = self.counts + self.counts[chosen].sum(0)
        if self.order == 2 and chosen:
            self._add_joins(counts, chosen)
        matches = np.minimum(counts, self.wanted).sum(1)
        grams = self.lengths + self.lengths[chosen].sum() - (self.order - 1)
        return 2 * matches / np.maximum(grams + self.wanted.sum(), 1)

    def _add_joins(self, counts: NDArray[np.int64], chosen: list[int]) -> None:
        """Count the bigrams that form where one sentence meets the next, as ROUGE does."""
        for row in np.flatnonzero(self.lengths).tolist():
            before = bisect(chosen, row)
            for left, right in pairwise([*chosen[:before], row, *chosen[before:]]):
                column = self.columns.get((self.sentences[left][-1], self.sentences[right][0]))
                if column is not None:
                    counts[row, column] += 1


def greedy_oracle(
    sentences: Sequence[str], reference: str, most: int = 3, objective: str = "rouge1+rouge2"
) -> list[int]:
    """Return the indices, in order, of up to `most` sentences that best match a reference.

    It adds the best sentence until none raises the objective, a key of `OBJECTIVES`.
    """
    words, wanted = list(map(any_script_words, sentences)), any_script_words(reference)
    overlaps = [_Overlap(words, wanted, order) for order in OBJECTIVES[objective]]
    chosen: list[int] = []
    reached = 0.0
    while len(chosen) < min(most, len(sentences)):
        # Rounding makes equal scores tie, and the earlier sentence win.
        scores = np.sum([overlap.with_each(chosen) for overlap in overlaps], axis=0).round(12)
        scores[chosen] = -1
        if scores.max() <= reached:
            break
        reached = scores.max()
        chosen = sorted([*chosen, int(scores.argmax())])
    return chosen
