"""The part of a text that the decoder reads."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from transformers import PreTrainedConfig

from hf_hiergnn.sentences.lines import Span
from hf_hiergnn.sentences.vocabulary import Preprocessor, cut, vocabulary_of, warn_of_cut

_TOKENS_WHERE_NO_LIMIT_IS_KNOWN = 1024


@dataclass(frozen=True)
class Excerpt:
    source: str
    text: str  # what was tokenized: the model's prefix, then all or some of the source
    ids: list[int]
    places: list[int | None]  # where each token stands in the source; None for the model's own


class Reader:
    """Tokenizes text as one model reads it."""

    def __init__(self, config: PreTrainedConfig, preprocessor: Preprocessor, prefix: str) -> None:
        self.config, self.prefix = config, prefix
        self.tokenizer = getattr(preprocessor, "tokenizer", preprocessor)
        self.vocabulary = vocabulary_of(preprocessor)

    @property
    def limit(self) -> int:
        for name in ("max_source_length", "max_position_embeddings", "n_positions"):
            if limit := getattr(self.config, name, None):
                return limit
        return min(self.tokenizer.model_max_length, _TOKENS_WHERE_NO_LIMIT_IS_KNOWN)

    def excerpt(self, source: str, spans: list[Span], limit: int | None = None) -> Excerpt:
        skipped = len(self.prefix)
        text = self.prefix + " ".join(source[start:end] for start, end in spans)
        starts = list(accumulate((end - start + 1 for start, end in spans[:-1]), initial=skipped))
        ids, offsets = (cut(part, limit) for part in self.vocabulary.encode(text))

        def place(start: int, end: int) -> int | None:
            if start == end or end <= skipped:
                return None
            # Some tokenizers count the space before a word as its own, so go by the last character.
            part = bisect_right(starts, end - 1) - 1
            return min(spans[part][0] + end - 1 - starts[part], spans[part][1] - 1)

        return Excerpt(source, text, ids, [place(*span) for span in offsets])

    def whole(self, source: str) -> Excerpt:
        return self.excerpt(source, [(0, len(source))])

    def truncated(self, whole: Excerpt) -> Excerpt:
        places = cut(whole.places, self.limit)
        if len(places) < len(whole.places):
            warn_of_cut(whole.source, 1 + max(filter(None, places), default=0), self.limit)
        return Excerpt(whole.source, whole.text, cut(whole.ids, self.limit), places)
