"""Which precision a model runs in."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from transformers import PreTrainedModel

from hf_hiergnn.fast.kernels import cpu_has_bfloat16
from hf_hiergnn.fast.linears import FastLinears


def resolve_precision(asked: str | None, model: PreTrainedModel) -> str:
    if asked is None:
        on_recent_gpu = model.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        return "bfloat16" if on_recent_gpu or model.dtype == torch.bfloat16 else "float32"
    return asked


@contextmanager
def plain_path(precision: str, device: torch.device) -> Iterator[None]:
    """The nearest that a model's own `forward` comes to `precision`."""
    if precision == "int8":
        warnings.warn(
            "int8 serves unmodified BART models on a CPU, with ordinary generation options. "
            "This request runs in the model's own precision.",
            stacklevel=2,
        )
    on_cpu = device.type == "cpu"
    in_bfloat16 = precision == "bfloat16" and (not on_cpu or cpu_has_bfloat16())
    with (
        torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16),
        FastLinears() if on_cpu and not in_bfloat16 else nullcontext(),
    ):
        yield
