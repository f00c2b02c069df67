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
_LEVELS = 127  # on each side of zero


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


def _halved_float32(weight: Tensor, bias: Tensor) -> Linear:
    """float32 arithmetic on weights stored as float16, if that loses nothing.

    It does not for a model that was trained in float16, as the released BART checkpoints were.
    """
    if not all(torch.equal(part.half().to(part.dtype), part) for part in weight.split(1024)):
        return _packed_float32(weight, bias)
    packed = torch.ops.quantized.linear_prepack_fp16(weight.float(), bias.float().clone())
    multiply = torch.ops.quantized.linear_dynamic_fp16.default
    return lambda rows: multiply(rows, packed)


def _packed_bfloat16(weight: Tensor, bias: Tensor) -> Linear:
    return _packed(weight.bfloat16(), bias.bfloat16())


def _packed_int8(weight: Tensor, bias: Tensor) -> Linear:
    """Each row of the weights and of the input has its own scale, so a batch changes nothing."""
    bias, wholes, row_scales = bias.float().clone(), [], []
    for part in weight.split(1024):  # Small temporaries keep the peak memory down.
        row_scales.append(part.abs().amax(1).float().clamp_(min=1e-30) / _LEVELS)
        wholes.append((part / row_scales[-1][:, None]).round_().to(torch.int8))
    packed = torch.ops.onednn.qlinear_prepack(torch.cat(wholes), [_TYPICAL_ROWS, weight.shape[1]])
    scales = torch.cat(row_scales) / _LEVELS
    # The fast instructions take unsigned inputs: add 128 to them, and take its effect out here.
    shift, unshift = torch.tensor(128.5), -128 * scales * torch.cat([w.sum(1) for w in wholes])
    weight_side = (packed, scales, torch.zeros(len(weight), dtype=torch.long), unshift)
    multiply = torch.ops.onednn.qlinear_pointwise.default

    def linear(rows: Tensor) -> Tensor:
        largest = rows.abs().amax(1, keepdim=True)  # Where it is 0, so is the row's product.
        unsigned = torch.addcdiv(shift, rows, largest, value=_LEVELS).to(torch.uint8)
        product = multiply(unsigned, 1.0, 0, *weight_side, 1.0, 0, rows.dtype, "none", [], "")
        return torch.addcmul(bias, product, largest, out=product)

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


def choose_kernel(precision: str, device: torch.device, few_rows: bool) -> Kernel:
    """The fastest that works here. Where `precision` has none, float32 stands in."""
    if device.type != "cpu":
        return _plain_float32 if precision == "float32" else _plain_bfloat16
    if precision == "bfloat16" and cpu_has_bfloat16():
        return _packed_bfloat16
    if precision == "int8" and _works(_packed_int8):
        return _packed_int8
    if not _works(_packed_float32):
        return _plain_float32
    return _halved_float32 if few_rows and _works(_halved_float32) else _packed_float32
