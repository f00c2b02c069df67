"""Attention from the decoder to a document that all its beams share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from hf_hiergnn.compat import has_custom_attention, pop_cache
from hf_hiergnn.graph.linear import XavierLinear, ZeroLinear
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig


def padding_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """Turn a mask of [documents, keys] into a bias for the scores, [documents, 1, 1, keys]."""
    bias = torch.zeros(mask.shape, dtype=dtype, device=mask.device)
    # Half the lowest value leaves room for the scores without overflow.
    return bias.masked_fill(mask == 0, torch.finfo(dtype).min / 2)[:, None, None, :]


def source_projections(cache: Any) -> dict[tuple[int, str], tuple[Tensor, Tensor]]:
    """Our slots on any kind of cache. Its own cross-attention half would be copied every step."""
    return {} if cache is None else vars(cache).setdefault("source_projections", {})


class SourceAttention(nn.Module):
    """Cross-attention that folds a document's beams into the query axis.

    Its keys and values are then held once a document, and beam search never reorders them.
    """

    is_causal = False

    def __init__(
        self, config: HierGNNSeq2SeqConfig, slot: tuple[int, str], width: int, heads: int
    ) -> None:
        super().__init__()
        self.config = config
        self.slot = slot
        self.num_heads = heads
        self.scaling = (width // heads) ** -0.5
        self.dropout = config.attention_dropout
        for_tokens = slot[1] == "tokens"
        selecting = nn.Linear if for_tokens else XavierLinear
        # Softmax ignores a key bias. BART's checkpoints have one all the same.
        self.k_proj = selecting(width, width, bias=for_tokens)
        self.v_proj = nn.Linear(width, width)
        self.q_proj = selecting(config.d_model, width)
        self.out_proj = (nn.Linear if for_tokens else ZeroLinear)(width, config.d_model)

    def forward(
        self,
        states: Tensor,
        source: Tensor,
        attention_mask: Tensor | None,
        on_context: Callable[[Tensor], Tensor] | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, Tensor | None]:
        """Attend from [documents * beams, steps, d_model] to [documents, keys, width].

        `on_context` is applied to the heads' joined contexts, before the output projection.
        """
        rows, steps, _ = states.shape
        cache = pop_cache(kwargs)
        projections = source_projections(cache)
        if self.slot in projections:
            keys, values = projections[self.slot]
        else:
            keys, values = self.project(source)
            if cache is not None:
                keys, values = projections[self.slot] = keys.contiguous(), values.contiguous()
        queries = self.q_proj(states)
        queries = self._split(queries.reshape(keys.shape[0], -1, queries.shape[-1]))
        bias = None if attention_mask is None else attention_mask.to(queries.dtype)
        dropout = self.dropout if self.training else 0.0

        weights: Any = None
        implementation = self.config._attn_implementation
        if kwargs.get("output_attentions") or implementation == "eager":
            scores = queries @ keys.mT * self.scaling
            weights = (scores if bias is None else scores + bias).softmax(-1)
            # The context comes from the weights as they are returned, so that those get gradients.
            weights = weights.unflatten(2, (-1, steps)).transpose(1, 2).flatten(0, 1)
            folded = weights.unflatten(0, (keys.shape[0], -1)).transpose(1, 2).flatten(2, 3)
            context = (nn.functional.dropout(folded, dropout) @ values).transpose(1, 2)
        elif self.slot[1] == "tokens" and has_custom_attention(self.config):
            context, _ = AttentionInterface()[implementation](
                self, queries, keys, values, bias, dropout=dropout, scaling=self.scaling
            )
        else:
            context = nn.functional.scaled_dot_product_attention(
                queries, keys, values, bias, dropout, scale=self.scaling
            ).transpose(1, 2)
        context = context.reshape(rows, steps, -1)
        return self.out_proj(on_context(context) if on_context else context), weights

    def project(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """Return the source's keys and values, [documents, heads, keys, head width]."""
        return self._split(self.k_proj(source)), self._split(self.v_proj(source))

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.num_heads, -1)).transpose(1, 2)
