"""Training data for both HierGNN families."""

from abc import abstractmethod
from functools import cached_property
from itertools import groupby
from typing import Any

import datasets
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import DataCollatorForSeq2Seq, PreTrainedModel

from hf_hiergnn.evaluation.rouge import ComputeMetrics, rouge_metrics
from hf_hiergnn.fast.encoding import token_states
from hf_hiergnn.fast.weights import FastWeights
from hf_hiergnn.models.bart.modeling import HierGNNBartForConditionalGeneration
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.modeling import HierGNNPointerForConditionalGeneration
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor
from hf_hiergnn.sentences.oracle import greedy_oracle
from hf_hiergnn.sentences.vocabulary import Preprocessor, Vocabulary, cut, vocabulary_of
from hf_hiergnn.training.data import cached_map, from_bytes, to_bytes
from hf_hiergnn.training.family import Family
from hf_hiergnn.training.losses.coverage import CoverageLoss
from hf_hiergnn.training.losses.root import RootLoss
from hf_hiergnn.training.losses.step import Loss


class GenerativeFamily(Family):
    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.preprocessor)

    @abstractmethod
    def tokenize(self, text: str, summary: str) -> dict[str, list[int]]: ...

    def prepare(self, rows: datasets.Dataset, for_training: bool) -> datasets.Dataset:
        options = self.options
        with_oracle = for_training and options.root_loss_weight > 0
        if with_oracle and not self.model.config.has_tree:
            raise ValueError("--root-loss-weight needs a model with root probabilities.")

        def example(row: dict[str, Any]) -> dict[str, Any]:
            tokens = self.tokenize(row["text"], row["summary"])
            extra = {"oracle": self._oracle(tokens["input_ids"], row)} if with_oracle else {}
            return {**tokens, **extra, "length": len(tokens["input_ids"])}

        settings: list[Any] = [
            self.vocabulary.fingerprint,
            options.max_source_length,
            options.max_target_length,
        ]
        if with_oracle:
            flags = int(self.model.get_encoder().sentences.flags.sum())
            settings += [options.oracle, options.oracle_sentences, flags]
        return cached_map(rows, example, settings, "Tokenizing")

    def _oracle(self, ids: list[int], row: dict[str, Any]) -> list[int]:
        """1 or 0 for each sentence, as the model itself divides them."""
        finder = self.model.get_encoder().sentences
        sentence_ids = finder(finder.flags.new_tensor([ids]).long())[0].tolist()
        sentences = [
            self.vocabulary.decode([id_ for id_, _ in tokens], row["text"])
            for _, tokens in groupby(zip(ids, sentence_ids, strict=True), key=lambda pair: pair[1])
        ]
        chosen = greedy_oracle(
            sentences, row["summary"], self.options.oracle_sentences, self.options.oracle
        )
        return [int(index in chosen) for index in range(len(sentences))]

    def collate(self, features: list[dict[str, Any]]) -> dict[str, Any]:
        tokens = [{name: each[name] for name in ("input_ids", "labels")} for each in features]
        batch = dict(DataCollatorForSeq2Seq(self.preprocessor, self.model)(tokens))
        if "oracle" in features[0]:
            oracles = [torch.tensor(each["oracle"]) for each in features]
            batch["oracle"] = pad_sequence(oracles, batch_first=True)
        return batch

    def losses(self) -> list[Loss]:
        return [RootLoss(weight)] if (weight := self.options.root_loss_weight) else []

    def compute_metrics(self, validation_rows: datasets.Dataset) -> ComputeMetrics | None:
        if not self.arguments.predict_with_generate:
            return None
        texts, summaries = (list(validation_rows[name]) for name in ("text", "summary"))
        return rouge_metrics(self.preprocessor, sources=texts, references=summaries)


class BartFamily(GenerativeFamily):
    model_class = HierGNNBartForConditionalGeneration
    model_types = ("hiergnn-bart", "bart")
    defaults = {
        "model": "facebook/bart-large-cnn",
        "learning_rate": 3e-5,
        "weight_decay": 0.01,
        "max_grad_norm": 0.1,
        "label_smoothing_factor": 0.1,
        "per_device_train_batch_size": 2,
    }

    def build(
        self, overrides: dict[str, Any], rows: datasets.Dataset
    ) -> tuple[PreTrainedModel, Preprocessor]:
        model, tokenizer = super().build(overrides, rows)
        options, config = self.options, model.config
        positions = config.max_position_embeddings
        options.max_source_length = (
            options.max_source_length or config.max_source_length or positions
        )
        options.max_target_length = min(options.max_target_length or positions, positions)
        if options.max_source_length > positions:
            config.max_source_length = options.max_source_length
        return model, tokenizer

    def tokenize(self, text: str, summary: str) -> dict[str, list[int]]:
        # A reference's line breaks only mark its sentences. The model should not learn them.
        labels = self.vocabulary.encode(summary.replace("\n", " ")).ids
        return {
            "input_ids": cut(self.vocabulary.encode(text).ids, self.options.max_source_length),
            "labels": cut(labels, self.options.max_target_length),
        }

    def prepare(self, rows: datasets.Dataset, for_training: bool) -> datasets.Dataset:
        examples = super().prepare(rows, for_training)
        if not (for_training and self.options.cache_encodings):
            return examples
        encoder = self.model.to(self.arguments.device).get_encoder()

        @torch.no_grad()
        def encode(example: dict[str, Any]) -> dict[str, bytes]:
            ids = torch.tensor([example["input_ids"]], device=encoder.device)
            states = token_states(encoder, self._fast_weights, ids, torch.ones_like(ids))
            return {"token_states": to_bytes(states, torch.float16)}

        encoded = cached_map(
            examples, encode, self.backbone_fingerprint(), "Encoding", keep_columns=True
        )
        vars(self).pop("_fast_weights", None)
        return encoded

    @cached_property
    def _fast_weights(self) -> FastWeights:
        return FastWeights(self.model, self.options.cache_precision)

    def collate(self, features: list[dict[str, Any]]) -> dict[str, Any]:
        batch = super().collate(features)
        if "token_states" in features[0]:
            width = self.model.config.d_model
            states = [from_bytes(each["token_states"], np.float16, width) for each in features]
            batch["encoder_outputs"] = (pad_sequence(states, batch_first=True).float(),)
        return batch


class PointerFamily(GenerativeFamily):
    model_class = HierGNNPointerForConditionalGeneration
    model_types = ("hiergnn-pointer",)
    defaults = {
        "optim": "adagrad",
        "learning_rate": 0.15,
        "lr_scheduler_type": "constant",
        "max_grad_norm": 2.0,
        "per_device_train_batch_size": 16,
        "max_target_length": 100,
    }

    def build(
        self, overrides: dict[str, Any], rows: datasets.Dataset
    ) -> tuple[PreTrainedModel, Preprocessor]:
        if self.options.model is not None:
            model, processor = super().build(overrides, rows)
        else:
            config = HierGNNPointerConfig(**overrides)
            texts = (f"{row['text']}\n{row['summary']}" for row in rows)
            processor = HierGNNPointerProcessor.from_texts(texts, config.words, config.copy_slots)
            config.vocab_size = len(processor.tokenizer)
            model = HierGNNPointerForConditionalGeneration(config)
            model.set_sentence_tokenizer(processor.tokenizer)
        length = self.options.max_source_length or model.config.max_source_length
        model.config.max_source_length = self.options.max_source_length = length
        return model, processor

    def tokenize(self, text: str, summary: str) -> dict[str, list[int]]:
        options = self.options
        tokens = self.preprocessor(
            text, summary, options.max_source_length, options.max_target_length
        )
        return {name: tokens[name] for name in ("input_ids", "labels")}

    def losses(self) -> list[Loss]:
        return super().losses() + [CoverageLoss()] * bool(self.arguments.label_smoothing_factor)
