"""Tells models apart by what they hold, wherever they were loaded from."""

import hashlib
import json
import re
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_hiergnn.checkpoints.base.older_graphs import OLDER_GRAPH_FIELDS

_SAMPLES = 64
# A later field counts only where it is set, so that stored fingerprints hold when one is added.
_FIRST_FIELDS = (
    "layers reasoning structure sparse fusion attention dim dropout steering "
    "layer pooling edges threshold neighbours"
).split()
_NOT_BEHAVIOUR = {"transformers_version", "_from_model_config"}
# Fields that say how a model was saved or trained, or what else a call of it returns.
_NOT_IN_A_SUMMARY = re.compile(
    r"^_|^output_|dropout|layerdrop|^init|_version$|dtype$|label|^(architectures|auto_map|use_cache"
    r"|return_dict|gradient_checkpointing|hiergnn_format)$"
)
_SAMPLE_TEXT = "The Café's 1,250 MILLS (naïve?)\n\nre-opened  in May. 水車"


def weights_fingerprint(tensors: list[torch.Tensor]) -> str:
    """Hash a few values of each tensor, which is enough since training changes them all."""
    digest = hashlib.sha256()
    for tensor in tensors:
        middle = tensor.numel() // 2
        digest.update(
            tensor.detach().flatten()[middle : middle + _SAMPLES].float().cpu().numpy().tobytes()
        )
    return digest.hexdigest()[:16]


def model_fingerprint(model: PreTrainedModel) -> str:
    """Hash a model's weights, its graph's settings and its decoding defaults."""
    config = model.config
    settings = {
        name: value
        for name, value in vars(config).items()
        if name.startswith("graph_")
        and name not in OLDER_GRAPH_FIELDS  # They go with the weights.
        and (
            name.removeprefix("graph_") in _FIRST_FIELDS
            or value != getattr(type(config), name, None)
        )
    }
    if model.can_generate():
        settings |= model.generation_config.to_diff_dict()
    kept = {name: value for name, value in settings.items() if name not in _NOT_BEHAVIOUR}
    text = json.dumps(kept, sort_keys=True, default=str) + weights_fingerprint(
        list(model.parameters())
    )
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def model_parts(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> dict[str, Any]:
    """Describe by name all of a model that decides its summaries, so that a change can be named."""
    weights = hashlib.sha256()
    for tensor in model.state_dict().values():
        if isinstance(tensor, torch.Tensor):
            weights.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    # How a tokenizer is serialized changes with its library's version. What it does must not.
    vocabulary = sorted(tokenizer.get_vocab().items()), tokenizer.tokenize(_SAMPLE_TEXT)
    parts = {
        "weights": weights.hexdigest(),
        "tokenizer": hashlib.sha256(json.dumps(vocabulary).encode()).hexdigest(),
        "the tokenizer's model_max_length": tokenizer.model_max_length,
    }
    parts |= _fields({"task_specific_params": None} | model.config.to_dict(), "config")
    if model.can_generate():
        parts |= _fields(model.generation_config.to_dict(), "generation_config")
    return parts


def _fields(config: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Flatten a config, with the configs inside it."""
    fields: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, dict) and "model_type" in value:
            fields |= _fields(value, f"{prefix}.{name}")
        elif not _NOT_IN_A_SUMMARY.search(name):
            fields[f"{prefix}.{name}"] = value
    return fields
