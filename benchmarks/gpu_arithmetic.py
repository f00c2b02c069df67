"""`hiergnn evaluate` on a CPU, with the rounding of a GPU in bfloat16: of states and logits too.

python benchmarks/gpu_arithmetic.py --test-file test.jsonl --precision bfloat16 --output-dir scores
"""

import sys
from typing import Any

import torch

from hf_hiergnn.cli.main import main
from hf_hiergnn.fast.kernels import choose_kernel
from hf_hiergnn.fast.packing import Packer


def round_as_a_gpu_does() -> None:
    """Give the fast path the type and the kernels that it has on an accelerator."""
    on_cpu = Packer.__init__

    def on_gpu(packer: Packer, *args: Any) -> None:
        on_cpu(packer, *args)
        kernel = choose_kernel("bfloat16", torch.device("cuda"), few_rows=False)
        packer.for_sources = packer.for_steps = kernel
        packer.dtype, packer.attends_in_bfloat16 = torch.bfloat16, False

    Packer.__init__ = on_gpu


if __name__ == "__main__":
    round_as_a_gpu_does()
    sys.exit(main(["evaluate", *sys.argv[1:]]))
