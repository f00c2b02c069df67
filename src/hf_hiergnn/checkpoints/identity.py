"""Tells models apart by what they hold, wherever they were loaded from."""

import hashlib
import json

import torch
from transformers import PreTrainedModel

_SAMPLES = 64
# A later field counts only where it is set, so that stored fingerprints hold when one is added.
_FIRST_FIELDS = (
    "layers reasoning structure sparse fusion attention dim dropout steering "
    "layer pooling edges threshold neighbours"
).split()
_NOT_BEHAVIOUR = {"transformers_version", "_from_model_config"}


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
