"""The fast path's adapters for BART, mBART and Pegasus."""

from typing import Any

import torch
from torch import Tensor, nn

from hf_hiergnn.fast.attention import CrossAttention, EncoderAttention, Projections, SelfAttention
from hf_hiergnn.fast.cache import BeamCache, TreeCache
from hf_hiergnn.fast.kernels import Kernel
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.fast.packing import Packer
from hf_hiergnn.models.hiergnn.attention import padding_bias

_STATES_ONLY = {"output_attentions": False, "output_hidden_states": False}


class FastBart(FastModel):
    """Stock BART, whose norms follow each block."""

    NORMS_FIRST = False

    @property
    def head_shape(self) -> tuple[int, int]:
        heads = self.config.decoder_attention_heads
        return heads, self.config.d_model // heads

    def _encoder_layer(self, packer: Packer, layer: Any) -> nn.Module:
        return packer.twin(
            layer,
            self_attn=EncoderAttention(packer, projections_of(layer.self_attn)),
            **self._feed_forward(packer, packer.for_sources, layer, layer.self_attn_layer_norm),
        )

    def _decoder_layer(self, packer: Packer, layer: Any) -> nn.Module:
        own = layer.self_attn
        return packer.twin(
            layer,
            self_attn=SelfAttention(packer, projections_of(own), own.layer_idx),
            encoder_attn=CrossAttention(packer, projections_of(layer.encoder_attn)),
            **self._feed_forward(packer, packer.for_steps, layer, layer.encoder_attn_layer_norm),
        )

    def _feed_forward(
        self, packer: Packer, kernel: Kernel, layer: Any, after_attention: nn.LayerNorm
    ) -> dict[str, Any]:
        norm = layer.final_layer_norm if self.NORMS_FIRST else after_attention
        parts = {
            "fc1": packer.linear_after(norm, kernel, layer.fc1),
            "fc2": packer.linear(kernel, layer.fc2),
        }
        # Fresh memory for the widest states would take longer than their activation does.
        if getattr(layer.activation_fn, "act", None) is nn.functional.gelu:
            parts["activation_fn"] = torch.ops.aten.gelu_.default
        return parts

    def _encode_windows(self, ids: Tensor, mask: Tensor) -> Tensor:
        encode = getattr(self.encoder, "encode_tokens", self.encoder.forward)  # less any graph
        return encode(ids, padding_bias(mask, self.dtype), **_STATES_ONLY)[0]

    def _embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        decoder = self.decoder
        placed = decoder.embed_positions(tokens, position_ids=positions)[0]
        return decoder.layernorm_embedding(decoder.embed_tokens(tokens) + placed)

    def logits(
        self,
        tokens: Tensor,
        positions: Tensor,
        history: BeamCache | TreeCache,
        source: Tensor,
        arguments: dict[str, Any],
    ) -> Tensor:
        states = self._embed(tokens, positions)
        for layer in self.layers:
            states = layer(states, None, source, **arguments)
        return self.head(self.decoder.layer_norm(states) if self.NORMS_FIRST else states)


class FastMBart(FastBart):
    """mBART, whose norms come before each block."""

    NORMS_FIRST = True


class FastPegasus(FastMBart):
    """Pegasus, which has fixed positions and no norm on its embeddings."""

    def _embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        decoder = self.decoder
        placed = decoder.embed_positions(tokens.shape, position_ids=positions)
        return decoder.embed_tokens(tokens) * decoder.embed_scale + placed


def projections_of(own: Any) -> Projections:
    """Name the parts of an attention module that calls them as BART does."""
    scale = (own.q_proj.out_features // own.num_heads) ** -0.5
    return Projections(own.q_proj, own.k_proj, own.v_proj, own.out_proj, own.num_heads, scale)
