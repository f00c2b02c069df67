"""Training HierGNN on a pretrained backbone."""

from functools import cached_property
from typing import Any

import datasets
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from hf_hiergnn.checkpoints.base.settings import set_summarization_settings
from hf_hiergnn.fast.engine import fast_model
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.models.hiergnn.backbones import BACKBONES
from hf_hiergnn.models.sentence_finder import LINE_BREAK
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.summarize.excerpts import Reader
from hf_hiergnn.summarize.generation_options import most_positions
from hf_hiergnn.summarize.sentence_inputs import FROM_DOCUMENT
from hf_hiergnn.training.data import cached_map, from_bytes, side_by_side, to_bytes
from hf_hiergnn.training.generative import LONGEST_SUMMARY, GenerativeFamily
from hf_hiergnn.training.stock import StockFamily

# The paper's, for its own backbone. Any other trains as it does with no graph.
_FOR_BART = {
    "model": "facebook/bart-large-cnn",
    "learning_rate": 3e-5,
    "weight_decay": 0.01,
    "max_grad_norm": 0.1,
    "label_smoothing_factor": 0.1,
    "per_device_train_batch_size": 2,
}


class HierGNNFamily(GenerativeFamily):
    """Trains HierGNN on a backbone. `family_on` makes the subclass for each."""

    def build(
        self, overrides: dict[str, Any], rows: datasets.Dataset
    ) -> tuple[PreTrainedModel, Preprocessor]:
        model, tokenizer = super().build(overrides, rows)
        options, config = self.options, model.config
        options.max_source_length = options.max_source_length or Reader(config, tokenizer, "").limit
        longest = options.max_target_length or LONGEST_SUMMARY
        options.max_target_length = min(longest, most_positions(model))
        if options.max_source_length > config.encoder_windows[0]:
            config.max_source_length = options.max_source_length
        finder = model.get_encoder().sentences
        if model.has_new_graph and not finder.knows_vocabulary:
            model.set_sentence_tokenizer(tokenizer)
        if model.has_new_graph and not finder.knows(LINE_BREAK):
            set_summarization_settings(config, sentences=FROM_DOCUMENT)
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
    def _fast(self) -> FastModel:
        return fast_model(self.model, self.options.cache_precision)

    def collate(self, features: list[dict[str, Any]]) -> dict[str, Any]:
        batch = super().collate(features)
        if "token_states" in features[0]:
            width = self.model.config.d_model
            states = [from_bytes(each["token_states"], np.float16, width) for each in features]
            batch["encoder_outputs"] = (pad_sequence(states, batch_first=True).float(),)
        return batch


def family_on(backbone: str) -> type[HierGNNFamily]:
    """Return the family that trains a graph on one of `BACKBONES`."""
    row, is_bart = BACKBONES[backbone], backbone == "bart"

    class OnBackbone(HierGNNFamily):
        model_class = row.with_graph
        model_types = row.model_types if is_bart else (row.model_type,)
        defaults = _FOR_BART if is_bart else StockFamily.defaults

    return OnBackbone
