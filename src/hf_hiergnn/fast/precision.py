"""Which precision a model runs in, and how its own code runs in that precision."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel

from hf_hiergnn.fast.kernels import (
    Linear,
    can_multiply_in_place,
    choose_kernel,
    cpu_has_bfloat16,
    multiply_in_place,
)


class FastLinears(TorchFunctionMode):
    """Holds for its own thread alone, and leaves modules and their hooks as they are."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is torch.nn.functional.linear and not kwargs and _serves(*args):
            return multiply_in_place(*args)
        return function(*args, **kwargs or {})


class Int8Linears(TorchFunctionMode):
    """Runs some linear layers in int8 on a CPU, in this thread alone.

    Each weight is quantized on first use, and again when it has changed.
    """

    def __init__(self, layers: list[nn.Linear]) -> None:
        super().__init__()
        self._linears = {id(each.weight): _in_int8(each) for each in layers}

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        is_linear = function is torch.nn.functional.linear and not kwargs
        if is_linear and (linear := self._linears.get(id(args[1]))):
            return linear(args[0].float()).to(args[0].dtype)
        return function(*args, **kwargs or {})


_IN_INT8 = WeakKeyDictionary[nn.Linear, tuple[list[Any], Linear]]()


def _is_packable(layer: Any) -> bool:
    return type(layer) is nn.Linear and type(layer.weight) is nn.Parameter and layer.weight.is_cpu


def _in_int8(layer: nn.Linear) -> Linear:
    state = state_of(list(layer.parameters()))
    if layer not in _IN_INT8 or _IN_INT8[layer][0] != state:
        weight = layer.weight.detach()
        bias = weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        _IN_INT8[layer] = state, choose_kernel("int8", weight.device, False)(weight, bias)
    return _IN_INT8[layer][1]


def state_of(tensors: list[Tensor], sample_every: int = 1) -> list[Any]:
    """Return a value that changes when the tensors do.

    Fused optimizers and `.data` change values without a new version, so some are sampled too.
    """
    samples = torch.cat([each.detach().flatten()[:4].float() for each in tensors[::sample_every]])
    versions = [(each.data_ptr(), each.is_inference() or each._version) for each in tensors]
    return [versions, samples.view(torch.int32).tolist()]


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
            "int8 serves AttnGCN, and unmodified BART, T5, Pegasus and mBART with ordinary "
            "generation options, on a CPU. This request runs in the model's own precision.",
            stacklevel=2,
        )
    on_cpu = device.type == "cpu"
    in_bfloat16 = precision == "bfloat16" and (not on_cpu or cpu_has_bfloat16())
    with (
        torch.autocast(device.type, torch.bfloat16, enabled=in_bfloat16),
        FastLinears() if on_cpu and not in_bfloat16 else nullcontext(),
    ):
        yield


def encoder_path(precision: str, backbone: PreTrainedModel) -> AbstractContextManager[Any]:
    """Return the context in which an encoder's own `forward` runs in `precision`."""
    if precision == "int8":
        layers = [each for each in backbone.modules() if _is_packable(each)]
        if layers:
            return Int8Linears(layers)
    return plain_path(precision, backbone.device)
