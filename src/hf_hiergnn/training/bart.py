"""Training HierGNN on BART."""

from functools import cached_property
from typing import Any

import datasets
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from hf_hiergnn.fast.bart import FastHierGNNBart
from hf_hiergnn.models.bart.modeling import HierGNNBartForConditionalGeneration
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.training.data import cached_map, from_bytes, side_by_side, to_bytes
from hf_hiergnn.training.generative import GenerativeFamily


class BartFamily(GenerativeFamily):
    """Trains HierGNN on BART."""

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

    def prepare(self, rows: datasets.Dataset, for_training: bool) -> datasets.Dataset:
        examples = super().prepare(rows, for_training)
        if not (for_training and self.options.cache_encodings):
            return examples
        device = self.model.to(self.arguments.device).device

        @torch.no_grad()
        def encode(example: dict[str, Any]) -> dict[str, bytes]:
            ids = torch.tensor([example["input_ids"]], device=device)
            states = self._fast.token_states(ids, torch.ones_like(ids))
            return {"token_states": to_bytes(states, torch.float16)}

        encoded = cached_map(
            examples, encode, self._tokens + self.backbone_fingerprint(), "Encoding"
        )
        vars(self).pop("_fast", None)
        self.model.to("cpu")  # Workers that prepare the next split cannot take it from a GPU.
        return side_by_side(examples, encoded)

    @cached_property
    def _fast(self) -> FastHierGNNBart:
        return FastHierGNNBart(self.model, self.options.cache_precision)

    def collate(self, features: list[dict[str, Any]]) -> dict[str, Any]:
        batch = super().collate(features)
        if "token_states" in features[0]:
            width = self.model.config.d_model
            states = [from_bytes(each["token_states"], np.float16, width) for each in features]
            batch["encoder_outputs"] = (pad_sequence(states, batch_first=True).float(),)
        return batch
