"""Text in and out of the pointer-generator."""

from collections.abc import Iterable, Sequence
from typing import Any

from transformers import BatchEncoding, PreTrainedTokenizerBase

from hf_hiergnn.models.graph_outputs import IGNORED_LABEL
from hf_hiergnn.models.pointer.configuration import UNKNOWN_ID
from hf_hiergnn.models.pointer.vocabulary import CopyVocabulary, train_tokenizer
from hf_hiergnn.models.processing import TextProcessor
from hf_hiergnn.models.vocabulary import cut


class HierGNNPointerProcessor(TextProcessor):
    """Gives each document's unknown words the ids of copy slots, and restores them in summaries.

    `DataCollatorForSeq2Seq` takes this processor or its `tokenizer`.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(tokenizer)
        self.vocabulary = CopyVocabulary(tokenizer)

    @classmethod
    def from_texts(
        cls, texts: Iterable[str], words: int = 50_000, copy_slots: int = 400
    ) -> "HierGNNPointerProcessor":
        """Build the vocabulary. The model's `vocab_size` is then `len(processor.tokenizer)`."""
        return cls(train_tokenizer(texts, words, copy_slots))

    def __call__(
        self,
        text: str | Sequence[str],
        text_target: str | Sequence[str] | None = None,
        max_length: int | None = None,
        max_target_length: int | None = None,
        truncation: bool = True,
        padding: bool = False,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        """Tokenize texts and, for training, their summaries.

        Args:
            text: A text or a list of them.
            text_target: Their summaries.
            max_length: The most tokens of a text, with `truncation`.
            max_target_length: The most tokens of a summary.
            truncation: Cut what is over those lengths.
            padding: Pad to the longest. Tensors are always padded.
            return_tensors: `"pt"` for tensors.

        Returns:
            `input_ids`, `attention_mask` and, given `text_target`, `labels`.
        """
        sources = [text] if isinstance(text, str) else list(text)
        rows = [
            cut(self.vocabulary.encode(each).ids, max_length if truncation else None)
            for each in sources
        ]
        batch = {"input_ids": rows, "attention_mask": [[1] * len(ids) for ids in rows]}
        if text_target is not None:
            targets = [text_target] if isinstance(text_target, str) else text_target
            batch["labels"] = [
                cut(self._labels(*example), max_target_length if truncation else None)
                for example in zip(targets, sources, rows, strict=True)
            ]
        if padding or return_tensors:
            fill = {
                "input_ids": self.tokenizer.pad_token_id,
                "attention_mask": 0,
                "labels": IGNORED_LABEL,
            }
            for name, lists in batch.items():
                longest = max(map(len, lists))
                batch[name] = [each + [fill[name]] * (longest - len(each)) for each in lists]
        if isinstance(text, str) and not return_tensors:
            return BatchEncoding({name: lists[0] for name, lists in batch.items()})
        return BatchEncoding(batch, tensor_type=return_tensors)

    def _labels(self, summary: str, source: str, source_ids: list[int]) -> list[int]:
        """Encode a summary. A word that is only in the part cut from the source is not copied."""
        out_of_reach = set(self.vocabulary.slot_ids).difference(source_ids)
        ids = self.vocabulary.encode_summary(summary, source).ids
        return [UNKNOWN_ID if id_ in out_of_reach else id_ for id_ in ids]

    def decode(self, token_ids: Any, source: str = "", skip_special_tokens: bool = True) -> str:
        """Turn generated ids into text.

        Args:
            token_ids: One sequence from `generate`.
            source: The text that was summarized. Without it, copied unknown words are left out.
            skip_special_tokens: Leave out the start, end and padding tokens.
        """
        return self.vocabulary.decode([int(id_) for id_ in token_ids], source)

    def batch_decode(
        self, sequences: Any, sources: Sequence[str] | None = None, skip_special_tokens: bool = True
    ) -> list[str]:
        texts = [""] * len(sequences) if sources is None else sources
        return [self.decode(ids, source) for ids, source in zip(sequences, texts, strict=True)]

    def pad(self, *args: Any, **kwargs: Any) -> BatchEncoding:
        return self.tokenizer.pad(*args, **kwargs)

    @property
    def padding_side(self) -> str:
        return self.tokenizer.padding_side

    @property
    def model_input_names(self) -> list[str]:
        return ["input_ids", "attention_mask"]
