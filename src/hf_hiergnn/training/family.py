"""What `hiergnn train` needs to know of a model family."""

import hashlib
import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import datasets
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel, Seq2SeqTrainingArguments

from hf_hiergnn.checkpoints.base.adapters import find_adapter
from hf_hiergnn.checkpoints.base.catalog import is_bundled
from hf_hiergnn.checkpoints.base.pretrained import load_tokenizer
from hf_hiergnn.checkpoints.identity import weights_fingerprint
from hf_hiergnn.checkpoints.loading import preprocessor_for
from hf_hiergnn.evaluation.rouge import ComputeMetrics
from hf_hiergnn.models.vocabulary import Preprocessor
from hf_hiergnn.training.losses.base import Loss
from hf_hiergnn.training.options import TrainOptions
from hf_hiergnn.training.resuming import BASE_WEIGHTS, VOCABULARY


class Family(ABC):
    """Builds the model, and turns rows into its inputs."""

    model_class: ClassVar[type[PreTrainedModel]]
    model_types: ClassVar[tuple[str, ...]]  # of the checkpoints that it can start from
    # For options that neither a recipe nor the command line gives.
    defaults: ClassVar[dict[str, Any]]

    def __init__(
        self,
        options: TrainOptions,
        arguments: Seq2SeqTrainingArguments,
        overrides: dict[str, Any],
        rows: datasets.Dataset,
        checkpoint: Path | None = None,
    ) -> None:
        self.options, self.arguments, self._checkpoint = options, arguments, checkpoint
        self.base_fingerprints: dict[str, str] = {}  # for the run's record
        self.model, self.preprocessor = self.build(overrides, rows)
        if options.freeze_backbone:
            _freeze_backbone(self.model)

    @classmethod
    def config_class(cls) -> type[PreTrainedConfig]:
        return cls.model_class.config_class

    def build(
        self, overrides: dict[str, Any], rows: datasets.Dataset
    ) -> tuple[PreTrainedModel, Preprocessor]:
        name, revision = str(self.options.model), self.options.model_revision
        if is_bundled(name) and overrides:
            raise ValueError(
                f"{name} has trained weights, so its {next(iter(overrides))} is fixed."
            )
        hub = {"revision": revision, "token": self.options.token}
        hub = {name: value for name, value in hub.items() if value}
        # Small updates vanish in half precision, so a checkpoint saved in it trains in float32.
        if is_bundled(name) and self._checkpoint is not None:
            # A later release may bundle another graph under this name.
            saved = str(self._checkpoint)
            model, _ = self.model_class.without_adapter(saved, find_adapter(saved), dtype="float32")
            return model, preprocessor_for(model, load_tokenizer(saved))
        model, report = self.model_class.from_pretrained(
            name, dtype="float32", output_loading_info=True, **hub, **overrides
        )
        if getattr(model, "peft_config", None):
            raise ValueError(
                f"{name} is an adapter. Merge it with `hiergnn export`, and train that."
            )
        tokenizer = load_tokenizer(self.options.tokenizer_name or name, **hub)
        # Weights that the base lacks are random, and differ between versions.
        named = dict(model.named_parameters())
        loaded = [named[key] for key in sorted(named.keys() - set(report["missing_keys"]))]
        entries = json.dumps(tokenizer.get_vocab(), sort_keys=True)
        self.base_fingerprints = {
            BASE_WEIGHTS: weights_fingerprint(loaded),
            VOCABULARY: hashlib.sha256(entries.encode()).hexdigest()[:16],
        }
        return model, preprocessor_for(model, tokenizer)

    @abstractmethod
    def prepare(self, rows: datasets.Dataset, for_training: bool) -> datasets.Dataset: ...

    @abstractmethod
    def collate(self, features: list[dict[str, Any]]) -> dict[str, Any]: ...

    def summary_lengths(self) -> list[int]:
        """List the lengths in tokens of the summaries that the model learns to write."""
        return []

    def with_candidates(
        self, examples: datasets.Dataset, rows: datasets.Dataset
    ) -> datasets.Dataset:
        """Add what the model must write before it trains. All processes share that work."""
        return examples

    def losses(self) -> list[Loss]:
        return []

    def compute_metrics(self, validation_rows: datasets.Dataset) -> ComputeMetrics | None:
        return None

    def backbone_fingerprint(self) -> list[Any]:
        """List what cached encodings depend on, besides their inputs."""
        named = self.model.named_parameters()
        weights = [weight for name, weight in named if self.model.is_backbone_weight(name)]
        return [weights_fingerprint(weights), self.options.cache_precision]


def _freeze_backbone(model: PreTrainedModel) -> None:
    """Freeze the backbone and turn off its dropout, so that cached and fresh encodings agree."""
    for name, parameter in model.named_parameters():
        parameter.requires_grad = not model.is_backbone_weight(name)
    if not any(parameter.requires_grad for parameter in model.parameters()):
        raise ValueError("With --freeze-backbone and no graph there is nothing to train.")
    for name, module in model.named_modules():
        if model.is_backbone_weight(f"{name}.dropout"):
            if isinstance(module, nn.Dropout):
                module.p = 0.0
            for rate in ("dropout", "activation_dropout"):
                if isinstance(getattr(module, rate, None), float):
                    setattr(module, rate, 0.0)
