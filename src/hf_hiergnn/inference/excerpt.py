"""The part of a text that the decoder reads."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from hf_hiergnn.sentences.lines import Span
from hf_hiergnn.sentences.vocabulary import Encoded, Vocabulary, cut, warn_of_cut


@dataclass(frozen=True)
class Excerpt:
    source: str
    text: str  # what was tokenized: the model's prefix, then all or some of the source
    ids: list[int]
    places: list[int | None]  # where each token stands in the source; None for the model's own


def excerpt_of(
    source: str, spans: list[Span], prefix: str, vocabulary: Vocabulary, limit: int | None = None
) -> Excerpt:
    text = prefix + " ".join(source[start:end] for start, end in spans)
    starts = list(accumulate((end - start + 1 for start, end in spans[:-1]), initial=len(prefix)))
    ids, offsets = Encoded(*(cut(part, limit) for part in vocabulary.encode(text)))

    def place(start: int, end: int) -> int | None:
        if start == end or end <= len(prefix):
            return None
        # Some tokenizers count the space before a word as its own, so go by the last character.
        part = bisect_right(starts, end - 1) - 1
        return min(spans[part][0] + end - 1 - starts[part], spans[part][1] - 1)

    return Excerpt(source, text, ids, [place(*span) for span in offsets])


def truncated(whole: Excerpt, limit: int) -> Excerpt:
    places = cut(whole.places, limit)
    warn_of_cut(whole.source, 1 + max((at for at in places if at is not None), default=0), limit)
    return Excerpt(whole.source, whole.text, cut(whole.ids, limit), places)
