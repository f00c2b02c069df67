"""Keys and values that a few queries read at every step."""

from dataclasses import dataclass
from itertools import compress

import torch
from jaxtyping import Float
from torch import Tensor

from hf_hiergnn.fast.kernels import Linears


def by_head(states: Tensor, heads: int) -> Tensor:
    """[..., length, width] -> [..., heads, length, head width]"""
    return states.unflatten(-1, (heads, -1)).transpose(-3, -2)


@dataclass
class Memory:
    keys: Float[Tensor, "documents heads length head_width"]
    values: Float[Tensor, "documents heads length head_width"]
    bias: Tensor  # broadcasts to [documents, heads, beams, length]

    @classmethod
    def of(cls, project: Linears, heads: int, source: Tensor, bias: Tensor) -> "Memory":
        keys, values = (by_head(each, heads).contiguous() for each in project(source))
        return cls(keys, values, bias)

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

    Two plain products over keys and values laid out for them run as fast as SDPA, or faster.
    """

    def __init__(
        self,
        project: Linears,
        heads: int,
        source: Tensor,
        bias: Tensor,
        lengths: list[int],
        dtype: torch.dtype,
    ) -> None:
        self.heads, self.dtype = heads, dtype
        self.documents = []
        for states, scores, length in zip(source, bias, lengths, strict=True):
            keys, values = (by_head(each.to(dtype), heads) for each in project(states[:length]))
            laid_out = keys.mT.contiguous(), values.contiguous()
            self.documents.append((*laid_out, scores[..., :length]))

    def attend(self, queries: Tensor) -> Tensor:
        width = queries.shape[1] // self.heads
        scaled = (queries * width**-0.5).to(self.dtype)
        scaled = scaled.view(len(self.documents), -1, self.heads, width)
        contexts = []
        for rows, (keys, values, bias) in zip(scaled.transpose(1, 2), self.documents, strict=True):
            weights = (torch.bmm(rows, keys) + bias).softmax(-1)
            contexts.append(torch.bmm(weights.to(self.dtype), values).transpose(0, 1))
        return torch.cat(contexts).reshape(queries.shape).to(queries.dtype)

    def keep(self, documents: Tensor) -> None:
        self.documents = list(compress(self.documents, documents))
