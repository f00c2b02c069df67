"""How often a summary is expected to have each word of its text, and each pair of words."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from math import exp

from jaxtyping import Float
from torch import Tensor

from hf_hiergnn.document.record import Document
from hf_hiergnn.models.vocabulary import Encoded
from hf_hiergnn.stopping import stopping_between

_WORD = re.compile(r"[^\W_]+")
_STEM_LETTERS = 6

Gram = str | tuple[str, str]


@dataclass(frozen=True)
class WordRates:
    """The expected rate of each word and bigram of a document in its summary."""

    grams: dict[int, Counter[Gram]]  # of each body sentence
    lengths: dict[int, int]  # in words as ROUGE counts them
    rates: dict[Gram, float]  # for each word of a summary

    @classmethod
    def of(
        cls, document: Document, pieces: list[Encoded], logits: Float[Tensor, "tokens 2"]
    ) -> "WordRates":
        """Add up the model's predictions for each token of the body, by word and bigram."""
        weights, first = logits.float().exp().tolist(), 0
        grams, lengths, sums = {}, {}, defaultdict[Gram, float](float)
        for index, (ids, offsets) in zip(stopping_between(document.body), pieces, strict=True):
            starts = [start for start, _ in offsets[1:-1]]
            own: list[Gram] = []
            last = None
            for word in _WORD.finditer(document.text_of(index)):
                at = first + 1 + min(bisect_left(starts, word.start()), len(starts) - 1)
                own.append(stem := word[0][:_STEM_LETTERS].casefold())
                sums[stem] += weights[at][0]
                if last is not None:
                    own.append((last, stem))
                    sums[last, stem] += weights[at - 1][1]
                last = stem
            grams[index] = Counter(own)
            lengths[index] = (len(own) + 1) // 2
            first += len(ids)
        words = max(sum(lengths.values()), 1)
        return cls(grams, lengths, {gram: total / words for gram, total in sums.items()})

    def chance(self, gram: Gram, summary_words: float, beyond: int = 0) -> float:
        """Return the Poisson chance that a summary has `gram` more than `beyond` times."""
        mean = self.rates[gram] * summary_words
        term = at_most = exp(-mean)
        for count in range(1, beyond + 1):
            term *= mean / count
            at_most += term
        return 1 - at_most
