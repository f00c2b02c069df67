"""One request's passes through the decoder's layers, and the cache that those layers use."""

from torch import Tensor

from hf_hiergnn.compat import CACHE
from hf_hiergnn.fast.cache import BeamCache, CrossAttentionCache, KeyValues, TreeCache
from hf_hiergnn.fast.layers import CrossAttention, FastBart
from hf_hiergnn.models.bart.attention import padding_bias
from hf_hiergnn.models.bart.decoder import HierGNNBartDecoder
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput


class Decoding:
    """The decoder's state for one batch of documents, whose `mask` pads on the right."""

    def __init__(
        self, model: FastBart, encoded: GraphEncoderOutput, mask: Tensor, beams: int
    ) -> None:
        config, like = model.decoder.config, mask.new_empty(0, dtype=model.dtype)
        heads = config.decoder_attention_heads
        empty = like.view(2, len(mask), heads, 0, config.d_model // heads)
        self.steps = BeamCache([empty] * len(model.decoder.layers), beams)
        self.history: BeamCache | TreeCache = self.steps  # of the present pass
        self._model, self._tokens = model, encoded.last_hidden_state
        self._lengths = mask.count_nonzero(1).tolist() if mask.is_cpu else None
        self._memories: dict[CrossAttention, KeyValues | CrossAttentionCache] = {}
        self._source: dict[str, Tensor | None]
        if isinstance(model.decoder, HierGNNBartDecoder):
            self._source = model.decoder.source_arguments(encoded, mask)
        else:
            self._source = {"encoder_attention_mask": padding_bias(mask, model.dtype)}

    def step(self, sequences: Tensor) -> Tensor:
        """Return the next logits, [documents * beams, vocabulary], for every sequence."""
        self.steps.advance(sequences)
        place = sequences.new_full((1,), sequences.shape[-1] - 1)
        return self.run(sequences[..., -1].flatten(), place, self.steps)

    def run(self, tokens: Tensor, places: Tensor, history: BeamCache | TreeCache) -> Tensor:
        """Return the logits after each of `tokens`, for which the cache has been advanced.

        The decoder's own loop would give every row the same position.
        """
        self.history = history
        decoder, arguments = self._model.decoder, self._source | {CACHE: self}
        positions = decoder.embed_positions(tokens, position_ids=places)[0]
        states = decoder.layernorm_embedding(decoder.embed_tokens(tokens) + positions)
        for layer in decoder.layers:
            states = layer(states, None, self._tokens, **arguments)
        self._source = dict.fromkeys(self._source)  # The memories now hold it.
        return self._model.head(states)

    def memory(
        self, attention: CrossAttention, source: Tensor, bias: Tensor
    ) -> KeyValues | CrossAttentionCache:
        if attention not in self._memories:
            dtype = self._model.dtype
            parts = attention.key_value, attention.heads, source.to(dtype), bias.to(dtype)
            self._memories[attention] = (
                CrossAttentionCache(*parts, self._lengths, self._model.attention_dtype)
                if self._lengths and source is self._tokens
                else KeyValues.of(*parts)
            )
        return self._memories[attention]

    def keep(self, documents: Tensor) -> None:
        """Drop each document where `documents` is false."""
        for state in (self.steps, *self._memories.values()):
            state.keep(documents)
