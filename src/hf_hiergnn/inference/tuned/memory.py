"""Keys and values that a few queries read at every step."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from hf_hiergnn.inference.tuned.kernels import Linear

_LENGTH_STEP = 16  # oneDNN compiles a kernel for each length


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


class PackedMemory:
    """The same attention, with each document's keys and values packed once for oneDNN.

    A product for each head is a grouped 1x1 convolution over the beams, whose weights are the
    keys or the values. That reads them about twice as fast as SDPA, and reads no padding.
    """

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
        self.heads, self.beams, self.dtype = heads, beams, dtype
        self.documents = []
        for states, scores, length in zip(source, bias, lengths, strict=True):
            spare = -length % _LENGTH_STEP
            both = project(torch.nn.functional.pad(states[:length], (0, 0, 0, spare)))
            keys, values = both.to(dtype).view(length + spare, 2, heads, -1).unbind(1)
            scores = torch.nn.functional.pad(scores[:, 0, :length], (0, spare), value=-torch.inf)
            packed = self._pack(keys.transpose(0, 1)), self._pack(values.permute(1, 2, 0))
            self.documents.append((*packed, scores))

    def _pack(self, matrices: Tensor) -> Tensor:
        heads, _, inputs = matrices.shape
        return torch.ops.mkldnn._reorder_convolution_weight(
            matrices.reshape(-1, inputs, 1, 1),
            [0, 0],
            [1, 1],
            [1, 1],
            heads,
            [1, heads * inputs, 1, self.beams],
        )

    def _multiply(self, rows: Tensor, packed: Tensor) -> Tensor:
        channels_last = rows.view(1, 1, self.beams, -1).permute(0, 3, 1, 2)
        product = torch.ops.mkldnn._convolution_pointwise.default(
            channels_last, packed, None, [0, 0], [1, 1], [1, 1], self.heads, "none", [], ""
        )
        return product.permute(0, 2, 3, 1).reshape(self.beams, self.heads, -1)

    def attend(self, queries: Tensor) -> Tensor:
        scaled = (queries * (queries.shape[1] // self.heads) ** -0.5).to(self.dtype)
        contexts = []
        for rows, (keys, values, bias) in zip(
            scaled.split(self.beams), self.documents, strict=True
        ):
            weights = (self._multiply(rows, keys) + bias).softmax(-1)
            contexts.append(self._multiply(weights.to(self.dtype), values))
        return torch.cat(contexts).view(queries.shape).to(queries.dtype)

    def keep(self, documents: Tensor) -> None:
        self.documents = [
            each for each, kept in zip(self.documents, documents, strict=True) if kept
        ]


@cache
def packed_memory_works(dtype: torch.dtype) -> bool:
    source, queries = (
        torch.arange(1280.0).view(1, 5, 256).sin(),
        torch.arange(256.0).view(2, 128).cos(),
    )
    parts = (torch.clone, 2, source, torch.zeros(1, 1, 1, 5))
    try:
        packed = PackedMemory(*parts, [5], 2, dtype).attend(queries)
    except (AttributeError, RuntimeError):
        return False
    return torch.allclose(packed, Memory.of(*parts).attend(queries), atol=0.05)
