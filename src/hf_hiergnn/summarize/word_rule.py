"""Ranking sentences by the words that recur in a text, for a model with no graph to ask."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator

from hf_hiergnn.document.parser import Outline
from hf_hiergnn.document.words import unicode_words
from hf_hiergnn.summarize.ranking import Ranking, ranked

# These were chosen on PubMed's validation and training papers.
_WORTH_WHEN_SAID_AGAIN = 0.7
_ENDS_BONUS, _ENDS_REACH = 1.2, 8  # sentences near the start and the end count for more
_WORDS_ADDED_TO_LENGTH = 10  # keeps fragments from winning


def rank_by_words(outline: Outline) -> Ranking:
    scores = [0.0] * len(outline.body)
    for rank, at in enumerate(_by_coverage([outline[index] for index in outline.body])):
        scores[at] = 1 / (1 + rank / 10)
    return ranked(outline, scores)


def _by_coverage(sentences: list[str]) -> Iterator[int]:
    """Next is always the sentence that says most of what recurs in the text and is still unsaid."""
    words = [unicode_words(sentence) for sentence in sentences]
    kinds, count = [list(dict.fromkeys(each)) for each in words], len(sentences)
    spread = Counter(word for each in kinds for word in each)
    worth = {word: (times - 1) * math.log((1 + count) / times) for word, times in spread.items()}

    def entry(index: int) -> tuple[float, int]:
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
