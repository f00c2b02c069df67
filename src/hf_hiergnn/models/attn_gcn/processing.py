"""Turning text into AttnGCN's inputs."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import BatchEncoding, PreTrainedTokenizerBase

from hf_hiergnn.document.oracle import greedy_oracle
from hf_hiergnn.document.parser import from_sentences, parse
from hf_hiergnn.document.record import Document
from hf_hiergnn.models.attn_gcn.layout import layout_inputs
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL
from hf_hiergnn.models.processing import TextProcessor
from hf_hiergnn.models.vocabulary import Encoded, Vocabulary, warn_of_cut
from hf_hiergnn.stopping import stopping_between

_PADDING = {
    "input_ids": 0,
    "sentence_ids": -1,
    "labels": IGNORED_LABEL,
    "fact_ids": 0,
    "summary_ids": IGNORED_LABEL,
    "layout": -1,
    "title_ids": IGNORED_LABEL,
}


class Tokenized(NamedTuple):
    """A document with the tokens of each of its body sentences."""

    document: Document
    pieces: list[Encoded]


class AttnGCNProcessor(TextProcessor):
    """Finds a text's body sentences, tokenizes them and labels them. `collate` is the collator.

    Args:
        tokenizer: The backbone's fast tokenizer.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(tokenizer)
        self.vocabulary = Vocabulary(tokenizer)

    def __call__(
        self,
        text: str | Sequence[str],
        text_target: str | Sequence[str] | None = None,
        return_tensors: str | None = None,
        truncation: bool | str = False,
        max_length: int | None = None,
        padding: bool | str = False,
        **oracle_options: Any,
    ) -> BatchEncoding:
        """Encode one text or several.

        Args:
            text: A document, or a list of them.
            text_target: A reference summary for each, from which the oracle makes labels.
            return_tensors: "pt" or "np" for one padded batch. By default the rows are lists.
            truncation: Cut a text, with a warning, after its last sentence within `max_length`.
            max_length: In tokens. By default the tokenizer's limit.
            padding: Pad the rows to the longest. Tensors are always padded.
            **oracle_options: `oracle` and `oracle_sentences`, as in `encode_sentences`.
        """
        texts = [text] if isinstance(text, str) else text
        targets = [text_target] * len(texts) if isinstance(text_target, str | None) else text_target
        cuts = truncation not in (False, None, "do_not_truncate")
        limit = (max_length or self.tokenizer.model_max_length) if cuts else None
        rows = [
            self.row(self.tokenize(parse(each), limit), target, **oracle_options)
            for each, target in zip(texts, targets, strict=True)
        ]
        if return_tensors:
            return BatchEncoding(self.collate(rows), tensor_type=return_tensors)
        if isinstance(text, str):
            return BatchEncoding(rows[0])
        if padding not in (False, "do_not_pad"):
            return BatchEncoding({name: each.tolist() for name, each in self.collate(rows).items()})
        return BatchEncoding({name: [row[name] for row in rows] for name in rows[0]})

    def tokenize(self, document: Document, max_length: int | None = None) -> Tokenized:
        """Tokenize a document's body sentences.

        Args:
            document: The parsed text.
            max_length: If given, the document is cut, with a warning, after the last body sentence
                that fits in so many tokens. The first sentence always stays.
        """
        pieces = [
            self.vocabulary.encode(document.text_of(index))
            for index in stopping_between(document.body)
        ]
        ends = list(accumulate(len(each.ids) for each in pieces))
        if max_length is None or ends[-1] <= max_length:
            return Tokenized(document, pieces)
        kept = max(bisect_right(ends, max_length), 1)
        last = document.body[kept - 1]
        warn_of_cut(document.text, document.sentences[last].end, max_length)
        return Tokenized(replace(document, sentences=document.sentences[: last + 1]), pieces[:kept])

    def row(
        self,
        tokenized: Tokenized,
        summary: str | None = None,
        labels: Sequence[int] | None = None,
        oracle: str = "rouge1+rouge2",
        oracle_sentences: int = 3,
    ) -> dict[str, list]:
        """Build the model's inputs for one document. See `encode_sentences` for the arguments."""
        document, pieces = tokenized
        if not pieces:
            raise ValueError("The text is empty or blank, so it has no sentences.")
        if labels is not None and len(labels) != len(pieces):
            raise ValueError(f"Got {len(labels)} labels for {len(pieces)} sentences.")
        row: dict[str, list] = {
            "input_ids": [id_ for each in pieces for id_ in each.ids],
            "sentence_ids": [number for number, each in enumerate(pieces) for _ in each.ids],
        }
        if summary is not None:
            row["summary_ids"] = self.vocabulary.encode(summary).ids[1:-1]
            if labels is None:
                sentences = list(map(document.text_of, document.body))
                chosen = greedy_oracle(sentences, summary, oracle_sentences, oracle)
                labels = [number in chosen for number in range(len(pieces))]
        if labels is not None:
            row["labels"] = list(map(int, labels))
        return row | layout_inputs(document, self.vocabulary)

    def encode_sentences(
        self,
        sentences: Sequence[str],
        summary: str | None = None,
        labels: Sequence[int] | None = None,
        oracle: str = "rouge1+rouge2",
        oracle_sentences: int = 3,
    ) -> dict[str, list[int]]:
        """Encode one document that is already split into sentences.

        Args:
            sentences: The document. It has no layout, so the row has none.
            summary: A reference, from which the oracle makes labels.
            labels: Your own label for each sentence, 0 or 1, in place of the oracle's.
            oracle: The ROUGE measure that the oracle maximizes.
            oracle_sentences: The most sentences that the oracle labels.
        """
        tokenized = self.tokenize(from_sentences(sentences).document)
        row = self.row(tokenized, summary, labels, oracle, oracle_sentences)
        return {name: each for name, each in row.items() if name not in ("layout", "title_ids")}

    def collate(self, features: Sequence[Mapping[str, Any]]) -> dict[str, torch.Tensor]:
        """Pad a list of rows, `features`, into one batch of tensors."""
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
