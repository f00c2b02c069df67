"""The pretrained models that answer questions and check sentences. Each reads a pair of texts."""

import copy
import logging
import threading
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
import transformers
from huggingface_hub import is_offline_mode, try_to_load_from_cache
from tokenizers import Encoding
from torch import Tensor

from hf_hiergnn.fast.precision import encoder_path
from hf_hiergnn.models.vocabulary import Vocabulary
from hf_hiergnn.models.windows import padded, slices_by_length

CPU = torch.device("cpu")
_MOST_TOKENS = 512
_LOADING = threading.Lock()

logger = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    """A model on the Hub, at the revision that our weights and thresholds were fitted to."""

    name: str
    revision: str
    auto_class: str
    megabytes: int
    purpose: str
    in_place_of_int8: str = "int8"


class Output(NamedTuple):
    """What a model made of one pair."""

    encoding: Encoding
    logits: Tensor  # [labels] from a classifier, and [2, tokens], starts and ends, from a reader


class CrossEncoder:
    """A pretrained model with its vocabulary. Threads may share one."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        name, revision = checkpoint[:2]
        is_cached = isinstance(
            try_to_load_from_cache(name, "model.safetensors", revision=revision), str
        )
        if not is_cached and not is_offline_mode():
            logger.warning(
                "Downloading %s (%d MB) to %s.", name, checkpoint.megabytes, checkpoint.purpose
            )
        self.vocabulary = Vocabulary(
            transformers.AutoTokenizer.from_pretrained(name, revision=revision)
        )
        self.vocabulary.backend.enable_truncation(_MOST_TOKENS)
        self.model = getattr(transformers, checkpoint.auto_class).from_pretrained(
            name, revision=revision, dtype="float32", use_safetensors=True
        )
        self.model.to(device)
        self.precision, self._in_place_of_int8 = "float32", checkpoint.in_place_of_int8

    def in_precision(self, precision: str | None) -> "CrossEncoder":
        """Return the same model, in its fastest safe precision if int8 is asked of a CPU."""
        twin = copy.copy(self)
        if precision == "int8" and self.model.device == CPU:
            twin.precision = self._in_place_of_int8
        return twin

    @torch.no_grad()
    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[Output]:
        """Run the model on pairs of texts, in batches of similar lengths."""
        encodings, device = self.vocabulary.backend.encode_batch(list(pairs)), self.model.device
        order = sorted(range(len(pairs)), key=lambda at: -len(encodings[at]))
        found: dict[int, Tensor] = {}
        for some in slices_by_length([len(encodings[at]) for at in order], device):
            batch = [encodings[at] for at in order[some]]
            pad_id = self.model.config.pad_token_id
            ids, mask = padded([torch.tensor(each.ids, device=device) for each in batch], pad_id)
            inputs = {"input_ids": ids, "attention_mask": mask}
            if self.model.config.type_vocab_size > 1:
                types = [torch.tensor(each.type_ids, device=device) for each in batch]
                inputs["token_type_ids"] = padded(types, 0)[0]
            with encoder_path(self.precision, self.model.base_model):
                output = self.model(**inputs)
            logits = output.get("logits")
            if logits is None:
                logits = torch.stack([output.start_logits, output.end_logits], 1)
            found.update(zip(order[some], logits.float().cpu(), strict=True))
        return [Output(encoding, found[at]) for at, encoding in enumerate(encodings)]


_loaded = cache(CrossEncoder)


def cross_encoder(checkpoint: Checkpoint, device: torch.device = CPU) -> CrossEncoder:
    """Return a model, which is loaded once for each device."""
    with _LOADING:
        return _loaded(checkpoint, device)
