"""The fast path's adapter for T5, which adds a bias for each distance to its attention."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation

from hf_hiergnn.fast.attention import CrossAttention, EncoderAttention, Projections, SelfAttention
from hf_hiergnn.fast.cache import BeamCache, TreeCache
from hf_hiergnn.fast.kernels import Kernel
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.fast.packing import Packer
from hf_hiergnn.models.hiergnn.attention import padding_bias


class FastT5(FastModel):
    """T5 and FLAN-T5. A block is a list of self-attention, cross-attention and feed-forward."""

    LAYERS = "block"

    @property
    def head_shape(self) -> tuple[int, int]:
        return self.config.num_heads, self.config.d_kv

    def _encoder_layer(self, packer: Packer, layer: Any) -> nn.Module:
        own, dense = layer.layer
        attention = EncoderAttention(packer, _projections(own.SelfAttention))

        def attend(states: Tensor, mask: Tensor, **_: Any) -> tuple[Tensor, None, None]:
            return attention.attend(states, mask), None, None

        parts = packer.twin(own, SelfAttention=attend), _dense(packer, packer.for_sources, dense)
        return packer.twin(layer, layer=parts)

    def _decoder_layer(self, packer: Packer, layer: Any) -> nn.Module:
        own, cross, dense = layer.layer
        to_past = SelfAttention(
            packer, _projections(own.SelfAttention), own.SelfAttention.layer_idx
        )
        to_source = CrossAttention(packer, _projections(cross.EncDecAttention))
        parts = (
            packer.twin(own, SelfAttention=partial(_called_as_t5, to_past)),
            packer.twin(cross, EncDecAttention=partial(_called_as_t5, to_source)),
            _dense(packer, packer.for_steps, dense),
        )
        return packer.twin(layer, layer=parts)

    def _encode_windows(self, ids: Tensor, mask: Tensor) -> Tensor:
        length = ids.shape[1]
        by_offset = self._bias(self.encoder, torch.arange(1 - length, length, device=ids.device))
        bias = by_offset.T.contiguous().unfold(1, length, 1).flip(1)  # [heads, query, key]
        bias = (bias + padding_bias(mask, self.dtype)).contiguous()
        states = self.encoder.embed_tokens(ids).to(self.dtype)
        for block in self.encoder.block:
            states = block(states, bias)[0]
        return self.encoder.final_layer_norm(states)

    def logits(
        self,
        tokens: Tensor,
        positions: Tensor,
        history: BeamCache | TreeCache,
        source: Tensor,
        arguments: dict[str, Any],
    ) -> Tensor:
        by_distance = self._bias(self.decoder, history.offsets()).movedim(-1, 1)
        # A GPU's fused attention needs the keys to be the innermost axis.
        history.bias = history.bias + by_distance.contiguous()
        states = self.decoder.embed_tokens(tokens).to(self.dtype)
        for block in self.layers:
            states = block(states, encoder_hidden_states=source, **arguments)[0]
        states = self.decoder.final_layer_norm(states)
        if self.config.scale_decoder_outputs:
            states = states * self.config.d_model**-0.5
        return self.head(states)

    def _bias(self, stack: Any, offsets: Tensor) -> Tensor:
        """Return each head's bias, on a new last axis, for keys at `offsets` from their query."""
        # The first layer holds the table for all. `children` passes over our stand-ins.
        own = dict(stack.named_children())["block"][0].layer[0].SelfAttention
        buckets = own._relative_position_bucket(
            offsets,
            bidirectional=not own.is_decoder,
            num_buckets=own.relative_attention_num_buckets,
            max_distance=own.relative_attention_max_distance,
        )
        return own.relative_attention_bias(buckets).to(self.dtype)


def _projections(own: Any) -> Projections:
    return Projections(own.q, own.k, own.v, own.o, own.n_heads, scale=1.0)


def _called_as_t5(
    attention: Callable[..., tuple[Tensor, None]], states: Tensor, mask: Tensor, **kwargs: Any
) -> tuple[Tensor, None, None]:
    return attention(states, attention_mask=mask, **kwargs)[0], None, None


def _dense(packer: Packer, kernel: Kernel, layer: Any) -> nn.Module:
    """Return the stand-in for a feed-forward layer, with a gate's two products joined."""
    own = layer.DenseReluDense
    output, activation = packer.linear(kernel, own.wo), own.act
    if isinstance(activation, NewGELUActivation):  # The same formula, in one operation.
        activation = partial(nn.functional.gelu, approximate="tanh")
    if not hasattr(own, "wi_0"):
        inner = packer.linear(kernel, own.wi)
        return packer.twin(layer, DenseReluDense=lambda states: output(activation(inner(states))))
    inputs = packer.linears(kernel, own.wi_0, own.wi_1)

    def gated(states: Tensor) -> Tensor:
        gate, values = inputs(states)
        return output(activation(gate).mul_(values))

    return packer.twin(layer, DenseReluDense=gated)
