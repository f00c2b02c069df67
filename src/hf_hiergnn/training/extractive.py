"""Training data for AttnGCN."""

from typing import Any

import datasets
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from hf_hiergnn.fast.precision import plain_path
from hf_hiergnn.models.attn_gcn.configuration import BACKBONE_TYPES
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.sentences.text import split_sentences
from hf_hiergnn.training.data import cached_map, from_bytes, to_bytes
from hf_hiergnn.training.family import Family

_ENCODING_FIELDS = (
    "window sentence_pooling interval_segments graph_layer graph_pooling "
    "graph_threshold graph_neighbours"
).split()


class AttnGCNFamily(Family):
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
        options = self.options
        settings = [self.preprocessor.vocabulary.fingerprint, options.max_source_length]
        examples = cached_map(
            rows, self._example, [*settings, options.oracle, options.oracle_sentences], "Labelling"
        )
        if not options.cache_encodings:
            return examples
        self.model.to(self.arguments.device).eval()
        fields = [getattr(self.model.config, name) for name in _ENCODING_FIELDS]
        return cached_map(
            examples,
            self._encoded,
            fields + self.backbone_fingerprint(),
            "Encoding",
            keep_columns=True,
        )

    def _example(self, row: dict[str, Any]) -> dict[str, Any]:
        options, labels = self.options, row["sentence_labels"] or None
        sentences = row["sentences"] or split_sentences(row["text"])
        if options.max_source_length:
            numbers = self.preprocessor.encode_sentences(sentences)["sentence_ids"]
            kept = max(1, (numbers[options.max_source_length :] or [len(sentences)])[0])
            sentences, labels = sentences[:kept], labels and labels[:kept]
        example = self.preprocessor.encode_sentences(
            sentences, row["summary"], labels, options.oracle, options.oracle_sentences
        )
        return example | {"length": len(example["input_ids"])}

    @torch.no_grad()
    def _encoded(self, example: dict[str, Any]) -> dict[str, bytes]:
        device = self.model.device
        inputs = (
            torch.tensor([example[name]], device=device) for name in ("input_ids", "sentence_ids")
        )
        with plain_path(self.options.cache_precision, device):
            vectors, edges = self.model.encode(*inputs)
        return {
            "sentence_vectors": to_bytes(vectors, torch.float32),
            "edges": to_bytes(edges, torch.int32),
        }

    def collate(self, features: list[dict[str, Any]]) -> dict[str, Any]:
        batch = self.preprocessor.collate(features)
        if "edges" in features[0]:
            width = self.model.config.backbone_config.hidden_size
            vectors = [from_bytes(each["sentence_vectors"], np.float32, width) for each in features]
            edges = [from_bytes(each["edges"], np.int32, 3).long() for each in features]
            batch["sentence_vectors"] = pad_sequence(vectors, batch_first=True)
            batch["edges"] = pad_sequence(edges, batch_first=True, padding_value=-1)
        return batch
