"""Token ids with their places in the text."""

import hashlib
import re
import warnings
from typing import NamedTuple, TypeAlias

import torch
from tokenizers import Tokenizer
from transformers import PreTrainedModel, PreTrainedTokenizerBase, ProcessorMixin

from hf_hiergnn.document.record import Span

Preprocessor: TypeAlias = PreTrainedTokenizerBase | ProcessorMixin
_PEGASUS_LINE_BREAK = "<n>"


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


def without_sentence_marks(summary: str, source: str) -> str:
    """Put a space for the mark that Pegasus writes between sentences, unless it is the text's."""
    if _PEGASUS_LINE_BREAK in source:
        return summary
    return re.sub(rf"\s*(?:{_PEGASUS_LINE_BREAK}\s*)+", " ", summary)


def global_attention(model: PreTrainedModel, input_ids: torch.Tensor) -> dict[str, torch.Tensor]:
    """Return the input that an LED needs to summarize: global attention on the first token."""
    if model.config.model_type != "led":
        return {}
    mask = torch.zeros_like(input_ids)
    mask[:, 0] = 1
    return {"global_attention_mask": mask}


def describe_cut(text: str, characters_read: int, limit: int) -> str:
    """Say that a text was truncated, and how much of it was not read."""
    words, unread = len(text.split()), len(text[characters_read:].split())
    return (
        f"The text was cut at {limit:,} tokens: {unread:,} of its {words:,} words "
        f"({unread / words:.0%}) went unread."
    )


def warn_of_cut(text: str, characters_read: int, limit: int) -> None:
    """Warn that a text was truncated, and say how much of it was read."""
    warnings.warn(describe_cut(text, characters_read, limit), stacklevel=2)
