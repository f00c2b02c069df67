"""Graph-selection attention (HierGNN, section 3.4), and its start from a pretrained decoder."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from hf_hiergnn.graph.linear import XavierLinear
from hf_hiergnn.models.hiergnn.attention import SourceAttention
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig

# One number a head has much further to move than a matrix's entries, at the same learning rate.
_STEERING_GAIN = 50


class GraphSelection(nn.Module):
    """Attention from the decoder to the sentences, as a pre-norm branch."""

    def __init__(self, config: HierGNNSeq2SeqConfig, layer_idx: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.d_model)
        self.attention = SourceAttention(
            config, (layer_idx, "sentences"), config.graph_width, config.graph_heads
        )
        has_mlp = config.graph_readout == "mlp"
        self.readout = XavierLinear(config.d_model, config.graph_width) if has_mlp else None
        heads, _ = config.token_heads
        self.steering = nn.Parameter(torch.empty(heads)) if config.graph_steering else None

    def initial_values(self) -> dict[str, Tensor]:
        return {} if self.steering is None else {"steering": torch.zeros_like(self.steering)}

    def forward(
        self,
        states: Tensor,
        nodes: Tensor,
        node_bias: Tensor | None,
        token_bias: Tensor | None,
        salience: Tensor | None,
        record_attention: Callable[[Tensor], None] | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, Tensor | None]:
        """Return what the sentences add to the states, and the bias for attention to the tokens.

        With steering, that bias gains each token's salience, scaled for each head.
        """
        if self.steering is not None and salience is not None:
            pull = _STEERING_GAIN * self.steering[:, None, None] * salience[:, None, None, :]
            token_bias = pull if token_bias is None else token_bias + pull
        states = self.norm(states)
        if self.readout is not None:
            kwargs["on_context"] = partial(_joined, self.readout(states))
        added, weights = self.attention(
            states, nodes, node_bias, output_attentions=record_attention is not None, **kwargs
        )
        if record_attention is not None:
            record_attention(weights)
        return added, token_bias

    def is_untrained(self) -> bool:
        """Tell whether the layer is as it was initialized, and so changes nothing."""
        starts_at_zero = [*self.attention.out_proj.parameters(), *self.parameters(recurse=False)]
        return not any(each.count_nonzero() for each in starts_at_zero)


def select_in_stream(
    graph: Callable[..., Any], norm: nn.Module, states: Tensor, *args: Any, **kwargs: Any
) -> tuple[Tensor, Tensor | None]:
    """Call a `GraphSelection` in a decoder whose norms come before each block.

    Its residual stream grows with depth. So the graph reads it as the cross-attention does, and
    writes in proportion to its size.
    """
    added, token_bias = graph(norm(states), *args, **kwargs)
    return added * states.abs().mean(-1, keepdim=True), token_bias


def _joined(from_states: Tensor, context: Tensor) -> Tensor:
    return nn.functional.gelu(from_states + context)


@torch.no_grad()
def init_from_cross_attention(layers: Sequence[Any], projection: nn.Module) -> None:
    """Start each layer's attention to sentences from its pretrained attention to tokens.

    A new node is close to the mean of its tokens' states, so the same queries and keys score a
    sentence as they score its tokens on average. A graph narrower than the decoder takes the first
    heads, and its `projection` starts on the directions that their keys read most.
    """
    pairs = [(layer.graph.attention, layer.encoder_attn) for layer in layers]
    width, d_model = pairs[0][0].q_proj.out_features, pairs[0][0].q_proj.in_features
    weights = [part.weight for _, tokens in pairs for part in (tokens.q_proj, tokens.k_proj)]
    if width > d_model or not all(_is_at_hand(weight, width, d_model) for weight in weights):
        return
    keys = [tokens.k_proj.weight[:width].float().cpu() for _, tokens in pairs]
    if isinstance(projection, nn.Linear):
        basis = torch.linalg.eigh(torch.cat(keys).T @ torch.cat(keys)).eigenvectors[:, -width:]
        projection.weight.copy_(basis.T)
        keys = [key @ basis for key in keys]
    for (sentences, tokens), key in zip(pairs, keys, strict=True):
        sentences.q_proj.weight.copy_(_with_unit_rows(tokens.q_proj.weight[:width].float()))
        sentences.k_proj.weight.copy_(_with_unit_rows(key))


def _is_at_hand(weight: Tensor, width: int, d_model: int) -> bool:
    """Tell whether a weight can be read as it is: not quantized, sharded or offloaded."""
    plain = type(weight) is nn.Parameter and type(weight.data) is Tensor and not weight.is_meta
    return plain and weight.shape[1:] == (d_model,) and len(weight) >= width


def _with_unit_rows(weight: Tensor) -> Tensor:
    """Scale a matrix for normalized inputs, which the backbone's own were not."""
    return weight / weight.square().sum(1).mean().sqrt().clamp(min=1e-12)
