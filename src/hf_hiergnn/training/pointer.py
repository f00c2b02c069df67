"""Training HierGNN on the pointer-generator."""

from typing import Any

import datasets
from transformers import PreTrainedModel

from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.modeling import HierGNNPointerForConditionalGeneration
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.training.data import Row
from hf_hiergnn.training.generative import GenerativeFamily
from hf_hiergnn.training.losses.base import Loss
from hf_hiergnn.training.losses.coverage import CoverageLoss


class PointerFamily(GenerativeFamily):
    """Trains HierGNN on the pointer-generator."""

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

    def tokenize(self, text: str, summary: str, limit: int) -> Row:
        options = self.options
        tokens = self.preprocessor(text, summary, limit, options.max_target_length)
        return {name: tokens[name] for name in ("input_ids", "labels")}

    def losses(self) -> list[Loss]:
        smooths = bool(self.arguments.label_smoothing_factor)
        return [*super().losses(), CoverageLoss()] if smooths else super().losses()
