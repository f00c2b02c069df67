"""Linear layers for each precision.

Decoding multiplies a few rows by large matrices. A plain `linear` then runs far below the speed
of memory, and oneDNN on weights that were packed once comes close to it. torch does not document
these operators, so each is tried against `linear` before it is trusted.
"""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

Linear = Callable[[Tensor], Tensor]  # [rows, inputs] -> [rows, outputs], in the input's type
Kernel = Callable[[Tensor, Tensor], Linear]  # from a weight and a bias

_TYPICAL_ROWS = 16


def _plain(weight: Tensor, bias: Tensor) -> Linear:
    return lambda rows: torch.nn.functional.linear(rows.to(weight.dtype), weight, bias).to(
        rows.dtype
    )


def _plain_float32(weight: Tensor, bias: Tensor) -> Linear:
    return _plain(weight.float(), bias.float())


def _plain_bfloat16(weight: Tensor, bias: Tensor) -> Linear:
    return _plain(weight.bfloat16(), bias.bfloat16())


def _packed(weight: Tensor, bias: Tensor) -> Linear:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
    multiply, bias = torch.ops.mkldnn._linear_pointwise.default, bias.clone()
    return lambda rows: multiply(rows.to(bias.dtype), packed, bias, "none", [], "").to(rows.dtype)


def _packed_float32(weight: Tensor, bias: Tensor) -> Linear:
    return _packed(weight.float(), bias.float())


def _packed_bfloat16(weight: Tensor, bias: Tensor) -> Linear:
    return _packed(weight.bfloat16(), bias.bfloat16())


def _row_scales(matrix: Tensor) -> Tensor:
    largest = torch.maximum(matrix.amax(1, keepdim=True), matrix.amin(1, keepdim=True).neg_())
    return largest.clamp_(min=1e-30).div_(127)


def _packed_int8(weight: Tensor, bias: Tensor) -> Linear:
    """Each row of the weights and of the input has its own scale, so a batch changes nothing."""
    weight, bias = weight.float(), bias.float().clone()
    scales = _row_scales(weight)
    whole = torch.cat(
        [
            (part / scale).round_().to(torch.int8)
            for part, scale in zip(weight.split(1024), scales.split(1024), strict=True)
        ]
    )
    packed = torch.ops.onednn.qlinear_prepack(whole, [_TYPICAL_ROWS, weight.shape[1]])
    scales, zero_points = scales.flatten(), torch.zeros(len(weight), dtype=torch.long)
    # The fast instructions take unsigned inputs: add 128 to them, and take its effect out here.
    unshift = -128 * scales * torch.cat([part.sum(1) for part in whole.split(1024)])
    multiply = torch.ops.onednn.qlinear_pointwise.default

    def linear(rows: Tensor) -> Tensor:
        scale = _row_scales(rows)
        unsigned = (rows / scale).add_(128.5).to(torch.uint8)
        product = multiply(
            unsigned,
            1.0,
            0,
            packed,
            scales,
            zero_points,
            unshift,
            1.0,
            0,
            rows.dtype,
            "none",
            [],
            "",
        )
        return torch.addcmul(bias, product, scale, out=product)

    return linear


@cache
def _works(kernel: Kernel) -> bool:
    """The signs are exact in every precision, and they overflow int8 code that lacks VNNI."""
    weight = torch.ones(64, 128).tril() * 2 - 1
    rows, bias = weight[-4:], torch.ones(64)
    try:
        return torch.allclose(kernel(weight, bias)(rows), rows @ weight.T + bias, atol=0.1)
    except (AttributeError, RuntimeError):
        return False


def cpu_has_bfloat16() -> bool:
    """oneDNN also emulates it on other CPUs, more slowly than it runs float32."""
    capabilities = torch.cpu.get_capabilities()
    native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return native and _works(_packed_bfloat16)


def choose_kernel(precision: str, device: torch.device) -> Kernel:
    """The fastest that works here. Where `precision` has none, float32 stands in."""
    if device.type != "cpu":
        return _plain_float32 if precision == "float32" else _plain_bfloat16
    if precision == "bfloat16" and cpu_has_bfloat16():
        return _packed_bfloat16
    if precision == "int8" and _works(_packed_int8):
        return _packed_int8
    return _packed_float32 if _works(_packed_float32) else _plain_float32
