"""Attention on packed weights and our caches, which every family's layers call."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hf_hiergnn.compat import CACHE
from hf_hiergnn.fast.cache import by_head
from hf_hiergnn.fast.packing import Packer


class Projections(NamedTuple):
    """The parts of a model's own attention module, whatever its family calls them."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    output: nn.Linear
    heads: int
    scale: float  # of the scores


class EncoderAttention:
    """The encoder's self-attention, with its three projections joined."""

    def __init__(self, packer: Packer, own: Projections) -> None:
        self._inputs = packer.linears(packer.for_sources, own.query, own.key, own.value)
        self._output = packer.linear(packer.for_sources, own.output)
        self._heads, self._scale = own.heads, own.scale
        self._in_bfloat16 = packer.attends_in_bfloat16

    def __call__(
        self, hidden_states: Tensor, attention_mask: Tensor, **_: Any
    ) -> tuple[Tensor, None]:
        """Attend within windows of [windows, tokens, width]. A lone window has no padding."""
        return self.attend(hidden_states, attention_mask if len(hidden_states) > 1 else None), None

    def attend(self, states: Tensor, bias: Tensor | None) -> Tensor:
        """Attend, with `bias` added to the scores."""
        queries, keys, values = (by_head(each, self._heads) for each in self._inputs(states))
        if self._in_bfloat16 and bias is None:
            context = _attend_in_bfloat16(queries * self._scale, keys, values)
        else:
            context = torch.nn.functional.scaled_dot_product_attention(
                queries, keys, values, bias, scale=self._scale
            )
        return self._output(context.transpose(1, 2).flatten(2))


def _attend_in_bfloat16(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Compute attention two heads at a time, so that their scores stay in the CPU's cache.

    SDPA on a CPU gains nothing from bfloat16.
    """
    pairs = zip(
        *(each.bfloat16().contiguous().split(2, 1) for each in (queries, keys, values)), strict=True
    )
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in pairs], 1).to(queries.dtype)


class SelfAttention:
    """The decoder's self-attention. Its states are [rows, width], and its cache a `Decoding`."""

    def __init__(self, packer: Packer, own: Projections, layer: int) -> None:
        self._inputs = packer.linears(packer.for_steps, own.query, own.key, own.value)
        self._output = packer.linear(packer.for_steps, own.output)
        self._layer, self._scale = layer, own.scale

    def __call__(self, hidden_states: Tensor, **kwargs: Any) -> tuple[Tensor, None]:
        queries, keys, values = self._inputs(hidden_states)
        memory = kwargs[CACHE].history.append(self._layer, keys, values)
        return self._output(memory.attend(queries, self._scale)), None


class CrossAttention:
    """The decoder's attention to tokens or nodes, which only a request's first pass reads."""

    def __init__(self, packer: Packer, own: Projections) -> None:
        self._query = packer.linear(packer.for_steps, own.query)
        self.key_value = packer.linears(packer.for_sources, own.key, own.value)
        self._output = packer.linear(packer.for_steps, own.output)
        self.heads, self._scale = own.heads, own.scale

    def __call__(
        self,
        hidden_states: Tensor,
        key_value_states: Tensor,
        attention_mask: Tensor,
        on_context: Callable[[Tensor], Tensor] | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, None]:
        memory = kwargs[CACHE].memory(self, key_value_states, attention_mask)
        context = memory.attend(self._query(hidden_states), self._scale)
        return self._output(on_context(context) if on_context else context), None
