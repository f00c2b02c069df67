"""Text into AttnGCN."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import BatchEncoding, PreTrainedTokenizerBase

from hf_hiergnn.document.oracle import greedy_oracle
from hf_hiergnn.document.parser import Outline, parse
from hf_hiergnn.models.attn_gcn.layout import layout_inputs
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL
from hf_hiergnn.models.processing import TextProcessor
from hf_hiergnn.models.vocabulary import Encoded, Vocabulary

_PADDING = {
    "input_ids": 0,
    "sentence_ids": -1,
    "labels": IGNORED_LABEL,
    "summary_ids": IGNORED_LABEL,
    "layout": -1,
    "title_ids": IGNORED_LABEL,
}


def joined_pieces(sentences: list[Encoded]) -> dict[str, list]:
    return {
        "input_ids": [id_ for each in sentences for id_ in each.ids],
        "sentence_ids": [index for index, each in enumerate(sentences) for _ in each.ids],
    }


class AttnGCNProcessor(TextProcessor):
    """Finds a text's body sentences, tokenizes and labels them. `collate` is the collator."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(tokenizer)
        self.vocabulary = Vocabulary(tokenizer)

    def __call__(
        self,
        text: str | Sequence[str],
        text_target: str | Sequence[str] | None = None,
        return_tensors: str | None = None,
        **oracle_options: Any,
    ) -> BatchEncoding:
        """One text or several. Given summaries, the oracle gives labels. Tensors are padded."""
        texts = [text] if isinstance(text, str) else text
        targets = [text_target] * len(texts) if isinstance(text_target, str | None) else text_target
        rows = [
            self._encode_outline(parse(each), target, **oracle_options)
            for each, target in zip(texts, targets, strict=True)
        ]
        if return_tensors:
            return BatchEncoding(self.collate(rows), tensor_type=return_tensors)
        if isinstance(text, str):
            return BatchEncoding(rows[0])
        return BatchEncoding({name: [row[name] for row in rows] for name in rows[0]})

    def _encode_outline(
        self, outline: Outline, summary: str | None = None, **oracle_options: Any
    ) -> dict[str, list]:
        sentences = [outline[index] for index in outline.body]
        row = self.encode_sentences(sentences, summary, **oracle_options)
        return row | layout_inputs(outline, self.vocabulary)

    def encode_sentences(
        self,
        sentences: Sequence[str],
        summary: str | None = None,
        labels: Sequence[int] | None = None,
        oracle: str = "rouge1+rouge2",
        oracle_sentences: int = 3,
    ) -> dict[str, list[int]]:
        """One document that is already split, with the oracle's labels or your own 0s and 1s."""
        if not sentences:
            raise ValueError("The text is empty or blank, so it has no sentences.")
        if labels is not None and len(labels) != len(sentences):
            raise ValueError(f"Got {len(labels)} labels for {len(sentences)} sentences.")
        row = joined_pieces([self.vocabulary.encode(sentence) for sentence in sentences])
        if summary is not None:
            row["summary_ids"] = self.vocabulary.encode(summary).ids[1:-1]
            if labels is None:
                chosen = greedy_oracle(sentences, summary, oracle_sentences, oracle)
                labels = [index in chosen for index in range(len(sentences))]
        return row if labels is None else row | {"labels": list(map(int, labels))}

    def collate(self, features: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        return {
            name: pad_sequence(
                [torch.as_tensor(each[name], dtype=torch.long) for each in features], True, padding
            )
            for name, padding in _PADDING.items()
            if name in features[0]
        }

    @property
    def model_input_names(self) -> list[str]:
        return ["input_ids", "sentence_ids", "layout", "title_ids"]
