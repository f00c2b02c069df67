"""Linear layers for each precision, and a faster top-k.

Decoding multiplies a few rows by large matrices. A plain `linear` then runs far below the speed
of memory, and oneDNN or FBGEMM on weights that were packed once comes close to it. torch does not
document these operators, so each is tried against `linear` before it is trusted. Calling an
operator's `op` skips a check in Python that takes as long as a small product.
"""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

Linear = Callable[[Tensor], Tensor]  # [..., inputs] -> [..., outputs], in the input's type
Linears = Callable[[Tensor], Sequence[Tensor]]  # several, on the same input
Kernel = Callable[[Tensor, Tensor], Linear]  # from a weight and a bias

_TYPICAL_ROWS = 16
_INPUT_LEVELS, _INPUT_ZERO = 127, 128  # The fast instructions take unsigned inputs.
_WEIGHT_LEVELS = 126  # Even, so that two equal neighbours stay exact.
_SMALLEST_WORTHWHILE = 2**16
_CHEAP_TO_COPY = 2**17
_TINY = 1e-30
_BLOCK = 256

# oneDNN, and torch around it, each keep the compiled kernel of 1,024 shapes by default, at about
# 0.6 MB a shape. Every new length of text is a new shape. They read these at their first product.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "192")
os.environ.setdefault("LRU_CACHE_CAPACITY", "192")


def _plain(weight: Tensor, bias: Tensor) -> Linear:
    return lambda rows: torch.nn.functional.linear(rows.to(weight.dtype), weight, bias).to(
        rows.dtype
    )


def _plain_float32(weight: Tensor, bias: Tensor) -> Linear:
    return _plain(weight.float(), bias.float())


def _packed(weight: Tensor, bias: Tensor) -> Linear:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
    multiply, bias = torch.ops.mkldnn._linear_pointwise.default, bias.clone()
    return lambda rows: multiply(rows.to(bias.dtype), packed, bias, "none", [], "").to(rows.dtype)


def multiply_in_place(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `linear` with oneDNN, without packing a copy of the weight."""
    return torch.ops.mkldnn._linear_pointwise.default(rows, weight, bias, "none", [], "")


def _unpacked_float32(weight: Tensor, bias: Tensor) -> Linear:
    return lambda rows: multiply_in_place(rows, weight, bias)


def uncopied(weight: Tensor, bias: Tensor) -> Linear:
    """Make a linear layer on the model's own tensors. With many rows, packing gains little."""
    if not weight.is_cpu:
        return _plain(weight, bias)
    return (_unpacked_float32 if can_multiply_in_place(weight) else _plain_float32)(weight, bias)


def can_multiply_in_place(weight: Tensor) -> bool:
    """Tell whether oneDNN can take this weight, and it is large enough to gain from that."""
    plain = type(weight) in (Tensor, torch.nn.Parameter) and weight.dtype == torch.float32
    large = weight.is_cpu and weight.numel() >= _SMALLEST_WORTHWHILE and weight.is_contiguous()
    return plain and large and _works(_unpacked_float32)


def _packed_float32(weight: Tensor, bias: Tensor) -> Linear:
    return _packed(weight.float(), bias.float())


def _halved_float32(weight: Tensor, bias: Tensor) -> Linear:
    """Compute in float32 on weights stored as float16, if that loses nothing.

    Nothing is lost for a model that was trained in float16, as the released BART checkpoints were.
    """
    if not all(torch.equal(part.half().to(part.dtype), part) for part in weight.split(1024)):
        return _packed_float32(weight, bias)
    packed = torch.ops.quantized.linear_prepack_fp16(weight.float(), bias.float().clone())
    multiply = torch.ops.quantized.linear_dynamic_fp16.default.op
    return lambda rows: multiply(rows, packed)


def _packed_bfloat16(weight: Tensor, bias: Tensor) -> Linear:
    return _packed(weight.bfloat16(), bias.bfloat16())


def _as_int8(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Quantize a weight to int8, and return it with each row's scale.

    A CPU without VNNI adds the products of each two neighbours in 16 bits. Bounding their sum as
    well as each weight prevents that overflow, and loses less than a bit.
    """
    wholes, scales = [], []
    for part in weight.split(1024):  # Small temporaries keep the peak memory down.
        part = part.float()
        pair_sums = part[:, :-1:2] + part[:, 1::2]
        largest = torch.maximum(part.abs().amax(1), pair_sums.abs_().amax(1))
        scales.append(largest.clamp_(min=_TINY) / _WEIGHT_LEVELS)
        wholes.append((part / scales[-1][:, None]).round_().to(torch.int8))
    return torch.cat(wholes), torch.cat(scales)


def _largest_magnitudes(rows: Tensor) -> Tensor:
    """Many rows take less time to read twice than `abs` does to write their copy."""
    if rows.numel() <= _CHEAP_TO_COPY:
        return rows.abs().amax(-1, keepdim=True)
    return torch.maximum(rows.amax(-1, keepdim=True), rows.amin(-1, keepdim=True).neg_())


def _row_by_row(multiply: Callable[[Tensor, Tensor], Tensor], bias: Tensor) -> Linear:
    """Give each input row a scale of its own, so that its batch does not affect it.

    `multiply` takes the rows and their largest magnitudes, by which it divides them.
    """
    bias = bias.float().clone()

    def linear(rows: Tensor) -> Tensor:
        largest = _largest_magnitudes(rows).clamp_(min=_TINY)
        product = multiply(rows, largest)
        return torch.addcmul(bias, product, largest, out=product)

    return linear


def _fbgemm_int8(weight: Tensor, bias: Tensor) -> Linear:
    wholes, scales = _as_int8(weight)
    zeros = torch.zeros(len(weight), dtype=torch.long)
    quantized = torch._make_per_channel_quantized_tensor(wholes, scales.double(), zeros, 0)
    packed = torch.ops.quantized.linear_prepack(quantized, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default.op
    return _row_by_row(
        lambda rows, largest: multiply(rows / largest, 1 / _INPUT_LEVELS, _INPUT_ZERO, packed), bias
    )


def _onednn_int8(weight: Tensor, bias: Tensor) -> Linear:
    wholes, scales = _as_int8(weight)
    packed = torch.ops.onednn.qlinear_prepack(wholes, [_TYPICAL_ROWS, weight.shape[1]])
    scales /= _INPUT_LEVELS
    # A zero point would slow the kernel down, so its effect is taken out here.
    unshift = -_INPUT_ZERO * scales * torch.cat([part.sum(1) for part in wholes.split(1024)])
    weight_side = (packed, scales, torch.zeros(len(weight), dtype=torch.long), unshift)
    qlinear = torch.ops.onednn.qlinear_pointwise.default
    # A whole row of it, since torch vectorizes only where at most one operand is a scalar.
    rounding_zero = scales.new_full(weight.shape[1:], _INPUT_ZERO + 0.5)

    def multiply(rows: Tensor, largest: Tensor) -> Tensor:
        # By way of int16, since torch is slow to convert floats straight to bytes.
        unsigned = torch.addcmul(rounding_zero, rows, _INPUT_LEVELS / largest).short().byte()
        return qlinear(unsigned, 1.0, 0, *weight_side, 1.0, 0, rows.dtype, "none", [], "")

    return _row_by_row(multiply, bias)


@cache
def _works(kernel: Kernel) -> bool:
    """Test a kernel on values of ±1, which are exact in every precision and expose overflow."""
    weight = torch.ones(64, 128).tril() * 2 - 1
    weight[::2, ::2] = 0
    rows, bias = weight[-4:], torch.ones(64)
    try:
        # torch says once that FBGEMM's int8 tensors are deprecated. oneDNN can take their place.
        with warnings.catch_warnings(action="ignore"):
            return torch.allclose(kernel(weight, bias)(rows), rows @ weight.T + bias, atol=0.1)
    except (AttributeError, RuntimeError, TypeError):
        return False


def cpu_has_bfloat16() -> bool:
    """Tell whether the CPU has bfloat16 instructions. Emulation is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return native and _works(_packed_bfloat16)


def accelerator_dtype(precision: str) -> torch.dtype:
    """Return the type in which a GPU runs a precision. It has no int8, and uses bfloat16."""
    return {"float32": torch.float32, "float16": torch.float16}.get(precision, torch.bfloat16)


def choose_kernel(precision: str, device: torch.device, few_rows: bool) -> Kernel:
    """Return the fastest kernel that works here. Where `precision` has none, use float32's."""
    if device.type != "cpu":
        dtype = accelerator_dtype(precision)
        return lambda weight, bias: _plain(weight.to(dtype), bias.to(dtype))
    if precision == "bfloat16" and cpu_has_bfloat16():
        return _packed_bfloat16
    # With AVX2, FBGEMM is the faster on many rows too, except on the earliest EPYCs.
    on_avx2 = torch.backends.cpu.get_cpu_capability() == "AVX2"
    fastest_first = [_halved_float32, _packed_float32] if few_rows or on_avx2 else [uncopied]
    if precision == "int8":
        # Without VNNI, oneDNN's int8 can be slower than float32.
        by_fbgemm = few_rows or (on_avx2 and not torch.cpu.get_capabilities().get("avx_vnni"))
        fastest_first[:0] = [_fbgemm_int8, _onednn_int8] if by_fbgemm else [_onednn_int8]
    return next(filter(_works, fastest_first), _plain_float32)


def fast_topk(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Exactly `torch.topk`. Only the blocks with the highest maxima can hold the best scores."""
    blocks = scores.shape[-1] // _BLOCK
    if not scores.is_cpu or scores.dim() != 2 or blocks < 4 * (k + 1):
        return torch.topk(scores, k)
    maxima = scores[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(2)
    starts = maxima.topk(k + 1).indices * _BLOCK
    in_blocks = starts[..., None] + torch.arange(_BLOCK, device=scores.device)
    rest = torch.arange(blocks * _BLOCK, scores.shape[1], device=scores.device)
    candidates = torch.cat([in_blocks.flatten(1), rest.expand(len(scores), -1)], 1)
    values, picks = scores.gather(1, candidates).topk(k + 1)
    # The order that `topk` gives to equal scores depends on the whole row.
    tied = ~(values[:, :-1] > values[:, 1:]).all(1)
    values, places = values[:, :k].contiguous(), candidates.gather(1, picks[:, :k])
    if tied.any():
        values[tied], places[tied] = scores[tied].topk(k)
    return values, places


class FastTopK(TorchFunctionMode):
    """Serves beam search's call of `topk`, in this thread alone."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is torch.topk and len(args) == 1 and kwargs.keys() == {"k"}:
            return torch.return_types.topk(fast_topk(*args, **kwargs))
        return function(*args, **kwargs or {})
