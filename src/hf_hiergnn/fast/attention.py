"""Stand-ins for BART's attention, with joined projections. A layer calls them like its own."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hf_hiergnn.compat import CACHE
from hf_hiergnn.fast.kernels import Linear, Linears
from hf_hiergnn.fast.memory import by_head


@dataclass(frozen=True)
class EncoderAttention:
    inputs: Linears  # queries, keys and values
    output: Linear
    heads: int
    in_bfloat16: bool

    def __call__(self, states: Tensor, attention_mask: Tensor, **_: Any) -> tuple[Tensor, None]:
        """[windows, tokens, width]. A lone window has no padding."""
        queries, keys, values = (by_head(each, self.heads) for each in self.inputs(states))
        bias = attention_mask if len(states) > 1 else None
        if self.in_bfloat16 and bias is None:
            context = _attend_in_bfloat16(queries, keys, values)
        else:
            context = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self.output(context.transpose(1, 2).flatten(2)), None


def _attend_in_bfloat16(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """SDPA on a CPU gains nothing from bfloat16. Two heads' scores at a time stay in the cache."""
    scaled = queries * queries.shape[-1] ** -0.5
    pairs = zip(
        *(each.bfloat16().contiguous().split(2, 1) for each in (scaled, keys, values)), strict=True
    )
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in pairs], 1).to(queries.dtype)


@dataclass(frozen=True)
class HistoryAttention:
    """The decoder's self-attention. Its states are [rows, width], and its cache a `Decoding`."""

    inputs: Linears  # queries, keys and values
    output: Linear
    layer: int

    def __call__(self, states: Tensor, **kwargs: Any) -> tuple[Tensor, None]:
        queries, keys, values = self.inputs(states)
        memory = kwargs[CACHE].history.append(self.layer, keys, values)
        return self.output(memory.attend(queries)), None


@dataclass(frozen=True, eq=False)
class MemoryAttention:
    """The decoder's attention to tokens or nodes, which only a request's first pass reads."""

    query: Linear
    key_value: Linears
    output: Linear
    heads: int

    def __call__(
        self, states: Tensor, key_value_states: Tensor, attention_mask: Tensor, **kwargs: Any
    ) -> tuple[Tensor, None]:
        memory = kwargs[CACHE].memory(self, key_value_states, attention_mask)
        return self.output(memory.attend(self.query(states))), None
