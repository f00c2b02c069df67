"""Which precision a model runs in, and how its own code runs in that precision."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel

from hf_hiergnn.fast.kernels import can_multiply_in_place, cpu_has_bfloat16, multiply_in_place


class FastLinears(TorchFunctionMode):
    """Holds for its own thread alone, and leaves modules and their hooks as they are."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is torch.nn.functional.linear and not kwargs and _serves(*args):
            return multiply_in_place(*args)
        return function(*args, **kwargs or {})


def _serves(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> bool:
    at_rest = not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    return (
        at_rest
        and not torch.compiler.is_compiling()
        and rows.dtype == weight.dtype
        and rows.numel() > 0
        and can_multiply_in_place(weight)
    )


def resolve_precision(asked: str | None, model: PreTrainedModel) -> str:
    """Return the precision to run in: the one asked for, or the default for the model."""
    if asked is None and model.dtype == torch.float16 and model.device.type != "cpu":
        return "float16"  # A CPU computes faster in float32, on the same stored weights.
    if asked is None:
        on_recent_gpu = model.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        return "bfloat16" if on_recent_gpu or model.dtype == torch.bfloat16 else "float32"
    return asked


@contextmanager
def plain_path(precision: str, device: torch.device) -> Iterator[None]:
    """Run a model's own `forward` as near to `precision` as it can come."""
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
