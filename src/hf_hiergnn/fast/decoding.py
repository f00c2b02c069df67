"""One request's passes through the decoder's layers, and the cache that those layers use."""

from torch import Tensor

from hf_hiergnn.compat import CACHE
from hf_hiergnn.fast.attention import CrossAttention
from hf_hiergnn.fast.cache import BeamCache, CrossAttentionCache, KeyValues, TreeCache
from hf_hiergnn.fast.model import FastModel
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput


class Decoding:
    """The decoder's state for one batch of documents, whose `mask` pads on the right."""

    def __init__(
        self, model: FastModel, encoded: GraphEncoderOutput, mask: Tensor, beams: int
    ) -> None:
        heads, width = model.head_shape
        empty = mask.new_empty(2, len(mask), heads, 0, width, dtype=model.dtype)
        self.steps = BeamCache([empty] * len(model.layers), beams)
        self.history: BeamCache | TreeCache = self.steps  # of the present pass
        self._model, self._tokens = model, encoded.last_hidden_state
        self._lengths = mask.count_nonzero(1).tolist() if mask.is_cpu else None
        self._memories: dict[CrossAttention, KeyValues | CrossAttentionCache] = {}
        self._source = model.source_arguments(encoded, mask)

    def step(self, sequences: Tensor) -> Tensor:
        """Return the next logits, [documents * beams, vocabulary], for every sequence."""
        self.steps.advance(sequences)
        position = sequences.new_full((1,), sequences.shape[-1] - 1)
        return self.run(sequences[..., -1].flatten(), position, self.steps)

    def run(self, tokens: Tensor, positions: Tensor, history: BeamCache | TreeCache) -> Tensor:
        """Return the logits after each of `tokens`, for which the cache has been advanced."""
        self.history, arguments = history, self._source | {CACHE: self}
        self._source = dict.fromkeys(self._source)  # After this pass, the memories hold it.
        return self._model.logits(tokens, positions, history, self._tokens, arguments)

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
