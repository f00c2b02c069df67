"""A model's own code on oneDNN's products, with no copy of its weights."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from hf_hiergnn.fast.kernels import can_multiply_in_place, multiply_in_place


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
