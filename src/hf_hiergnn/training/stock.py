"""A stock encoder-decoder, such as T5 or Pegasus, which trains with no graph."""

import logging
from typing import Any

import datasets
from transformers import AutoModelForSeq2SeqLM, PreTrainedConfig, PreTrainedModel

from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.summarize.excerpts import Reader
from hf_hiergnn.training.generative import LONGEST_SUMMARY, GenerativeFamily

logger = logging.getLogger(__name__)


class StockFamily(GenerativeFamily):
    """Trains a stock encoder-decoder, with no graph."""

    model_class = AutoModelForSeq2SeqLM
    model_types = ()
    defaults = {"per_device_train_batch_size": 2}

    @classmethod
    def config_class(cls) -> type[PreTrainedConfig]:
        return PreTrainedConfig

    def build(
        self, overrides: dict[str, Any], rows: datasets.Dataset
    ) -> tuple[PreTrainedModel, Preprocessor]:
        model, tokenizer = super().build(overrides, rows)
        logger.warning(
            f"A {model.config.model_type} model trains as it is, with no sentence graph."
        )
        options, limit = self.options, Reader(model.config, tokenizer, "").limit
        positions = getattr(model.config, "max_position_embeddings", None)
        options.max_source_length = min(options.max_source_length or limit, positions or 10**9)
        options.max_target_length = min(
            options.max_target_length or LONGEST_SUMMARY, positions or 10**9
        )
        return model, tokenizer
