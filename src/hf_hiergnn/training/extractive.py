"""Training data for AttnGCN."""

import warnings
from functools import partial
from typing import Any

import datasets
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from hf_hiergnn.document.parser import parse, with_sentences
from hf_hiergnn.document.record import Document
from hf_hiergnn.document.words import any_script_words
from hf_hiergnn.evaluation.key_facts import fact_numbers
from hf_hiergnn.evaluation.rouge import ComputeMetrics, extractive_rouge
from hf_hiergnn.fast.precision import encoder_path
from hf_hiergnn.models.attn_gcn.configuration import BACKBONE_TYPES
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.training.data import Row, cached_map, from_bytes, side_by_side, to_bytes
from hf_hiergnn.training.family import Family
from hf_hiergnn.training.options import TrainOptions

_ENCODING_FIELDS = (
    "window sentence_context sentence_pooling interval_segments graph_layer graph_pooling "
    "graph_threshold graph_neighbours form_layer"
).split()


class AttnGCNFamily(Family):
    """Trains AttnGCN to select the sentences that an oracle or the data set labels."""

    model_class = AttnGCNForExtractiveSummarization
    model_types = ("attn-gcn", *BACKBONE_TYPES)
    # The paper trains only the head, and names no optimizer.
    defaults = {
        "model": "attngcn-news",
        "freeze_backbone": True,
        "cache_encodings": True,
        "learning_rate": 3e-5,
        "graph_learning_rate": 1e-3,
        "per_device_train_batch_size": 16,
    }

    def prepare(self, rows: datasets.Dataset, for_training: bool) -> datasets.Dataset:
        options, vocabulary = self.options, self.preprocessor.vocabulary.fingerprint
        tokens = [rows._fingerprint, vocabulary, options.max_source_length]
        examples = cached_map(
            rows,
            partial(_example, self.preprocessor, options),
            [*tokens, options.oracle, options.oracle_sentences],
            "Labelling",
            options.preprocessing_num_workers,
        )
        if for_training and not any(1 in labels for labels in examples["labels"]):
            raise ValueError(
                "No training row has a sentence labelled 1, so there is nothing to learn. An "
                "extractive model needs summaries or facts that share words with their texts."
            )
        if not options.cache_encodings:
            return examples
        self.model.to(self.arguments.device).eval()
        fields = [getattr(self.model.config, name) for name in _ENCODING_FIELDS]
        depends_on = [*tokens, *fields, *self.backbone_fingerprint()]
        return side_by_side(examples, cached_map(examples, self._encoded, depends_on, "Encoding"))

    @torch.no_grad()
    def _encoded(self, example: Row) -> Row:
        device = self.model.device
        inputs = (
            torch.tensor([example[name]], device=device) for name in ("input_ids", "sentence_ids")
        )
        with encoder_path(self.options.cache_precision, self.model.backbone):
            vectors, edges = self.model.encode(*inputs)
        return {
            "sentence_vectors": to_bytes(vectors, torch.float32),
            "edges": to_bytes(edges, torch.int32),
        }

    def compute_metrics(self, validation_rows: datasets.Dataset) -> ComputeMetrics:
        sentences = [list(map(each.text_of, each.body)) for each in map(_document, validation_rows)]
        labels = list(validation_rows["sentence_labels"])
        return partial(
            extractive_rouge,
            sentences,
            list(validation_rows["summary"]),
            own_labels=labels if all(labels) else None,
            tokenizer=any_script_words,
        )

    def collate(self, features: list[dict[str, Any]]) -> dict[str, Any]:
        batch = self.preprocessor.collate(features)
        if "edges" in features[0]:
            width = self.model.config.vector_width
            vectors = [from_bytes(each["sentence_vectors"], np.float32, width) for each in features]
            edges = [from_bytes(each["edges"], np.int32, 3).long() for each in features]
            batch["sentence_vectors"] = pad_sequence(vectors, batch_first=True)
            batch["edges"] = pad_sequence(edges, batch_first=True, padding_value=-1)
        return batch


def _document(row: Row) -> Document:
    """Parse a row's text, keeping to the data set's own sentences if it has them."""
    own = row["sentences"]
    return parse(with_sentences(row["text"], own) if own else row["text"])


def _example(processor: AttnGCNProcessor, options: TrainOptions, row: Row) -> Row:
    with warnings.catch_warnings(action="ignore"):  # The user asked for the cut, for every row.
        tokenized = processor.tokenize(_document(row), options.max_source_length or None)
    labels = row["sentence_labels"][: len(tokenized.pieces)] if row["sentence_labels"] else None
    document, fact_ids = tokenized.document, [0] * len(tokenized.pieces)
    if row["facts"]:
        fact_ids = fact_numbers(list(map(document.text_of, document.body)), row["facts"])
        labels = labels or [number > 0 for number in fact_ids]
    example = processor.row(
        tokenized, row["summary"], labels, options.oracle, options.oracle_sentences
    )
    if options.facts:
        example["fact_ids"] = fact_ids
    return example | {"length": len(example["input_ids"])}
