"""Choosing what the decoder reads of a document that is too long for it."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator

from hf_hiergnn.sentences.excerpt import Excerpt, Reader
from hf_hiergnn.sentences.lines import Span
from hf_hiergnn.sentences.text import sentence_spans
from hf_hiergnn.sentences.words import unicode_words

# These were chosen on PubMed's validation and training papers.
_WORTH_WHEN_SAID_AGAIN = 0.7
_ENDS_BONUS, _ENDS_REACH = 1.2, 8  # sentences near the start and the end count for more
_WORDS_ADDED_TO_LENGTH = 10  # keeps fragments from winning
_LEAST_SHARE_OF_LIMIT, _TOKENS_FOR_EACH_WRITTEN = 0.4, 1.5


def key_excerpt(whole: Excerpt, reader: Reader, summary_tokens: int) -> Excerpt:
    """The key sentences, in document order.

    A decoder favours the start of what it reads, so the longer the document, the fewer sentences
    it gets. A text just past the limit loses little.
    """
    limit, vocabulary = reader.limit, reader.vocabulary
    share = max(limit / len(whole.ids), _LEAST_SHARE_OF_LIMIT)
    size = min(limit, max(share * limit, _TOKENS_FOR_EACH_WRITTEN * summary_tokens))
    room, marks = size - len(vocabulary.encode(reader.prefix).ids), len(vocabulary.encode("").ids)
    spans = sentence_spans(whole.source)
    sentences = [whole.source[start:end] for start, end in spans]
    chosen: list[Span] = []
    for index in _by_coverage(sentences):
        room -= len(vocabulary.encode(f" {sentences[index]}").ids) - marks
        if room < 0 and chosen:
            break
        chosen.append(spans[index])
    return reader.excerpt(whole.source, sorted(chosen), limit)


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
