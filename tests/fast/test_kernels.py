"""Each linear kernel against a plain product."""

import sys

import pytest
import torch
from support.processes import run
from torch.testing import assert_close

from hf_hiergnn.fast import kernels

INT8 = [kernels._fbgemm_int8, kernels._onednn_int8]
on_x86 = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs AVX2"
)


@pytest.fixture
def parts():
    torch.manual_seed(0)
    return torch.randn(96, 256), torch.randn(96), torch.randn(9, 256)


@pytest.mark.parametrize("fits_float16", [True, False])
@pytest.mark.parametrize("few_rows", [True, False])
def test_float32_never_rounds_a_weight(parts, fits_float16, few_rows):
    weight = parts[0].half().float() if fits_float16 else parts[0]
    linear = kernels.choose_kernel("float32", weight.device, few_rows)(weight, torch.zeros(96))
    assert torch.equal(linear(torch.eye(256)), weight.T)


@on_x86
@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
@pytest.mark.parametrize("kernel", INT8)
def test_an_int8_row_is_near_the_product_whatever_is_beside_it(parts, kernel):
    weight, bias, rows = parts
    rows[0], rows[1] = 0, 1000 * rows[1]
    linear, expected = kernel(weight, bias), rows @ weight.T + bias
    assert ((linear(rows) - expected).norm(dim=1) < 0.03 * expected.norm(dim=1)).all()
    assert_close(linear(rows[2:3]), linear(rows)[2:3])
    assert_close(linear(rows.repeat(100, 1))[:9], linear(rows))


@on_x86
def test_int8_does_not_overflow_without_vnni():
    script = """
import torch
from hf_hiergnn.fast import kernels
for kernel in (kernels._fbgemm_int8, kernels._onednn_int8):
    product = kernel(torch.ones(64, 256), torch.zeros(64))(torch.ones(4, 256))
    torch.testing.assert_close(product, torch.full((4, 64), 256.0))
"""
    run(sys.executable, "-c", script, FBGEMM_ENABLE_INSTRUCTIONS="AVX2", ONEDNN_MAX_CPU_ISA="AVX2")
