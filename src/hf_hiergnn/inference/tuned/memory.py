"""Keys and values that a few queries read at every step."""

from dataclasses import dataclass
from functools import cache
from itertools import compress

import torch
from torch import Tensor

from hf_hiergnn.inference.tuned.kernels import Linear

_POINTWISE = ([0, 0], [1, 1], [1, 1])  # a convolution's padding, stride and dilation


@dataclass
class Memory:
    keys: Tensor  # [documents, heads, length, head width]
    values: Tensor
    bias: Tensor  # broadcasts to [documents, heads, beams, length]

    @classmethod
    def of(cls, project: Linear, heads: int, source: Tensor, bias: Tensor) -> "Memory":
        both = project(source.flatten(0, 1)).view(*source.shape[:2], 2, heads, -1)
        keys, values = both.permute(2, 0, 3, 1, 4)
        return cls(keys.contiguous(), values.contiguous(), bias)

    def attend(self, queries: Tensor) -> Tensor:
        """[documents * beams, width] -> the same shape."""
        documents, heads, _, width = self.keys.shape
        folded = queries.view(documents, -1, heads, width).transpose(1, 2)
        context = torch.nn.functional.scaled_dot_product_attention(
            folded, self.keys, self.values, self.bias
        )
        return context.transpose(1, 2).reshape(queries.shape)

    def keep(self, documents: Tensor) -> None:
        self.keys, self.values = self.keys[documents], self.values[documents]
        self.bias = self.bias[documents]


class DocumentMemory:
    """The same attention on a CPU, a document at a time, so that it reads no padding.

    Two plain products over keys and values laid out for them run faster there than SDPA.
    """

    length_step = 1

    def __init__(
        self,
        project: Linear,
        heads: int,
        source: Tensor,
        bias: Tensor,
        lengths: list[int],
        beams: int,
        dtype: torch.dtype,
    ) -> None:
        self.heads, self.typical_rows, self.dtype = heads, beams, dtype
        self.documents = []
        for states, scores, length in zip(source, bias, lengths, strict=True):
            spare = -length % self.length_step
            both = project(torch.nn.functional.pad(states[:length], (0, 0, 0, spare)))
            keys, values = both.to(dtype).view(length + spare, 2, heads, -1).unbind(1)
            scores = torch.nn.functional.pad(scores[..., :length], (0, spare), value=-torch.inf)
            packed = self._pack(keys.permute(1, 2, 0)), self._pack(values.transpose(0, 1))
            self.documents.append((*packed, scores))

    def _pack(self, matrices: Tensor) -> Tensor:
        """[heads, inputs, outputs]"""
        return matrices.contiguous()

    def _multiply(self, rows: Tensor, packed: Tensor) -> Tensor:
        """[heads, beams, inputs] -> [heads, beams, outputs]"""
        return torch.bmm(rows, packed)

    def attend(self, queries: Tensor) -> Tensor:
        width = queries.shape[1] // self.heads
        scaled = (queries * width**-0.5).to(self.dtype)
        scaled = scaled.view(len(self.documents), -1, self.heads, width)
        contexts = []
        for rows, (keys, values, bias) in zip(scaled.transpose(1, 2), self.documents, strict=True):
            weights = (self._multiply(rows, keys) + bias).softmax(-1)
            contexts.append(self._multiply(weights.to(self.dtype), values).transpose(0, 1))
        return torch.cat(contexts).reshape(queries.shape).to(queries.dtype)

    def keep(self, documents: Tensor) -> None:
        self.documents = list(compress(self.documents, documents))


class PackedMemory(DocumentMemory):
    """For oneDNN, each product is a grouped 1x1 convolution over the beams, packed once."""

    length_step = 16  # oneDNN compiles a kernel for each length

    def _pack(self, matrices: Tensor) -> Tensor:
        heads, inputs, _ = matrices.shape
        weights = matrices.mT.reshape(-1, inputs, 1, 1)
        shape = [1, heads * inputs, 1, self.typical_rows]
        return torch.ops.mkldnn._reorder_convolution_weight(weights, *_POINTWISE, heads, shape)

    def _multiply(self, rows: Tensor, packed: Tensor) -> Tensor:
        beams = rows.shape[1]
        channels_last = rows.transpose(0, 1).reshape(1, 1, beams, -1).permute(0, 3, 1, 2)
        product = torch.ops.mkldnn._convolution_pointwise.default(
            channels_last, packed, None, *_POINTWISE, self.heads, "none", [], ""
        )
        return product.permute(0, 2, 3, 1).reshape(beams, self.heads, -1).transpose(0, 1)


@cache
def cpu_memory(dtype: torch.dtype) -> type[DocumentMemory]:
    """Plain products go to MKL, which is the faster only in float32 on Intel's own CPUs."""
    on_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    if on_intel and dtype == torch.float32:
        return DocumentMemory
    source = torch.arange(1280.0).view(1, 5, 256).sin()
    queries = torch.arange(256.0).view(2, 128).cos()
    parts = (torch.clone, 2, source, torch.zeros(1, 1, 1, 5))
    try:
        packed = PackedMemory(*parts, [5], 2, dtype).attend(queries)
    except (AttributeError, RuntimeError):
        return DocumentMemory
    works = torch.allclose(packed, Memory.of(*parts).attend(queries), atol=0.05)
    return PackedMemory if works else DocumentMemory
