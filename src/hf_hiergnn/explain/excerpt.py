"""The part of a text that the decoder reads."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from hf_hiergnn.document.markup import PAGE_BREAK
from hf_hiergnn.document.sentences import Span, ends_a_sentence
from hf_hiergnn.models.vocabulary import Preprocessor, cut, vocabulary_of, warn_of_cut

_TOKENS_WHERE_NO_LIMIT_IS_KNOWN = 1024
_LIMIT_FIELDS = (
    "max_source_length",
    "max_encoder_position_embeddings",
    "max_position_embeddings",
    "n_positions",
)


@dataclass(frozen=True)
class Excerpt:
    source: str
    text: str  # what was tokenized: the model's prefix, then all or some of the source
    ids: list[int]
    places: list[int | None]  # where each token stands in the source; None for the model's own
    is_whole: bool = False


class Reader:
    """Tokenizes text as one model reads it."""

    def __init__(self, config: PreTrainedConfig, preprocessor: Preprocessor, prefix: str) -> None:
        self.prefix = prefix
        self.tokenizer = getattr(preprocessor, "tokenizer", preprocessor)
        self.vocabulary = vocabulary_of(preprocessor)
        self.limit = _limit(config, self.tokenizer)

    def excerpt(self, source: str, spans: list[Span], limit: int | None = None) -> Excerpt:
        skipped = len(self.prefix)
        pieces = [source[start:end].replace(PAGE_BREAK, " ") for start, end in spans]
        # A list's item has no full stop to keep it apart from the next.
        joined = "".join(
            each + (" " if ends_a_sentence(each) or each.endswith(":") else "\n") for each in pieces
        )
        text = self.prefix + joined[:-1]
        starts = list(accumulate((end - start + 1 for start, end in spans[:-1]), initial=skipped))
        ids, offsets = (cut(part, limit) for part in self.vocabulary.encode(text))

        def place(start: int, end: int) -> int | None:
            if start == end or end <= skipped:
                return None
            # Some tokenizers count the space before a word as its own, so go by the last character.
            part = bisect_right(starts, end - 1) - 1
            return min(spans[part][0] + end - 1 - starts[part], spans[part][1] - 1)

        return Excerpt(
            source, text, ids, [place(*span) for span in offsets], spans == [(0, len(source))]
        )

    def whole(self, source: str) -> Excerpt:
        return self.excerpt(source, [(0, len(source))])

    def truncated(self, whole: Excerpt) -> Excerpt:
        places = cut(whole.places, self.limit)
        if len(places) < len(whole.places):
            warn_of_cut(whole.source, 1 + max(filter(None, places), default=0), self.limit)
        return Excerpt(
            whole.source,
            whole.text,
            cut(whole.ids, self.limit),
            places,
            whole.is_whole and places == whole.places,
        )


def _limit(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> int:
    for name in _LIMIT_FIELDS:
        if limit := getattr(getattr(config, "encoder", config), name, None):
            return limit
    stated = tokenizer.model_max_length
    return stated if stated < 10**6 else _TOKENS_WHERE_NO_LIMIT_IS_KNOWN


def sentence_numbers(places: list[int | None], starts: list[int]) -> list[int]:
    """Each token's sentence. A token of the model's own goes with the one before it."""
    numbers = (0 if at is None else max(bisect_right(starts, at) - 1, 0) for at in places)
    return list(accumulate(numbers, max))
