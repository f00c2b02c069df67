"""Token ids with their places in the text."""

import hashlib
import warnings
from typing import NamedTuple, TypeAlias

from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerBase, ProcessorMixin

from hf_hiergnn.document.record import Span

Preprocessor: TypeAlias = PreTrainedTokenizerBase | ProcessorMixin


class Encoded(NamedTuple):
    """Token ids, with their character offsets."""

    ids: list[int]
    offsets: list[Span]  # empty spans for special tokens


class Vocabulary:
    """A private copy of a tokenizer.

    Calling a transformers tokenizer rewrites its truncation and padding, which threads would
    share. This copy never changes, and reads a "</s>" in a user's text as text.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ValueError(f"{type(tokenizer).__name__} gives no offsets. Use a fast tokenizer.")
        self._serialized = tokenizer.backend_tokenizer.to_str()
        self._open()

    def _open(self) -> None:
        self.backend = Tokenizer.from_str(self._serialized)
        self.backend.no_truncation()
        self.backend.no_padding()
        self.backend.encode_special_tokens = True

    # Pickling a Tokenizer loses `encode_special_tokens`.
    def __getstate__(self) -> str:
        return self._serialized

    def __setstate__(self, serialized: str) -> None:
        self._serialized = serialized
        self._open()

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.backend.to_str().encode()).hexdigest()

    def encode(self, text: str) -> Encoded:
        encoding = self.backend.encode(text)
        return Encoded(encoding.ids, encoding.offsets)

    def encode_summary(self, summary: str, source: str) -> Encoded:
        return self.encode(summary)

    def decode(self, ids: list[int], source: str) -> str:
        """Turn ids into text. `source` serves vocabularies whose ids depend on the document."""
        return self.backend.decode(ids, skip_special_tokens=True)


def vocabulary_of(preprocessor: Preprocessor) -> Vocabulary:
    """Our processors have their own."""
    return getattr(preprocessor, "vocabulary", None) or Vocabulary(preprocessor)


def cut(values: list, limit: int | None) -> list:
    """Keep the first tokens and the closing one, as a tokenizer's own truncation does."""
    return values if limit is None or len(values) <= limit else values[: limit - 1] + values[-1:]


def warn_of_cut(text: str, characters_read: int, limit: int) -> None:
    """Warn that a text was truncated, and say how much of it was read."""
    words, unread = len(text.split()), len(text[characters_read:].split())
    warnings.warn(
        f"The text was cut at {limit:,} tokens: {unread:,} of its {words:,} words "
        f"({unread / words:.0%}) went unread.",
        stacklevel=2,
    )
