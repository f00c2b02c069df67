"""A model's own layers, with their weights packed and their attention replaced by ours."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import PreTrainedModel

from hf_hiergnn.fast.cache import BeamCache, TreeCache
from hf_hiergnn.fast.packing import Packer
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.hiergnn.attention import padding_bias
from hf_hiergnn.models.windows import batch_slices


class FastModel(ABC):
    """Copies of a model's `encoder` and `decoder`, which share its code, embeddings and graph.

    A subclass adapts one family: it says where the layers' parts are, and how tokens get their
    positions. `checkpoint` names a safetensors file that holds the model's present weights, and
    `packs` is `Packer`'s.
    """

    LAYERS = "layers"  # the name of the list in the encoder and the decoder

    def __init__(
        self,
        model: PreTrainedModel,
        precision: str,
        checkpoint: str | None = None,
        packs: bool = True,
    ) -> None:
        on_cpu, encoder, decoder = (
            model.device.type == "cpu",
            model.get_encoder(),
            model.get_decoder(),
        )
        # FBGEMM packs on one thread. Other devices need not be safe to use from several.
        workers = ThreadPoolExecutor(torch.get_num_threads()) if on_cpu and packs else nullcontext()
        opened: Any = safe_open(checkpoint, "pt", backend="pread") if checkpoint else nullcontext()
        with opened as file, workers as pool:
            packer = Packer(model, precision, packs, file)
            jobs: list[Callable[[], Any]] = [partial(packer.head, model)]
            jobs += [
                partial(self._decoder_layer, packer, each) for each in getattr(decoder, self.LAYERS)
            ]
            self.head, *layers = (pool.map if pool else map)(lambda job: job(), jobs)
            self.decoder = packer.twin(decoder, **{self.LAYERS: layers})
            self.layers: Sequence[Any] = layers
            layers = [self._encoder_layer(packer, each) for each in getattr(encoder, self.LAYERS)]
            self.encoder = packer.twin(encoder, **{self.LAYERS: layers})
        self.config, self.dtype = model.config, packer.dtype
        self.attention_dtype = torch.bfloat16 if packer.attends_in_bfloat16 else torch.float32

    @property
    @abstractmethod
    def head_shape(self) -> tuple[int, int]:
        """The number of the decoder's attention heads, and the width of each."""

    @abstractmethod
    def _encoder_layer(self, packer: Packer, layer: Any) -> nn.Module:
        """Return the stand-in for one of the encoder's layers."""

    @abstractmethod
    def _decoder_layer(self, packer: Packer, layer: Any) -> nn.Module:
        """Return the stand-in for one of the decoder's layers."""

    @abstractmethod
    def _encode_windows(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Run the encoder on a batch that fits it."""

    @abstractmethod
    def logits(
        self,
        tokens: Tensor,
        positions: Tensor,
        history: BeamCache | TreeCache,
        source: Tensor,
        arguments: dict[str, Any],
    ) -> Tensor:
        """Run the decoder on `tokens`, a row each, with `arguments` for each of its layers.

        The decoder's own loop would give every row the same position.
        """

    def source_arguments(self, encoded: GraphEncoderOutput, mask: Tensor) -> dict[str, Any]:
        """Return what the decoder's layers take of the source, besides its token states."""
        return {"encoder_attention_mask": padding_bias(mask, self.dtype)}

    def token_states(self, input_ids: Tensor, mask: Tensor) -> Tensor:
        """Encode documents, which a CPU takes one at a time and without their padding."""
        pieces = []
        for some in batch_slices(len(input_ids), input_ids.device):
            length = int(mask[some].sum(1).max()) if mask.is_cpu else mask.shape[1]
            states = self._encode_windows(input_ids[some, :length], mask[some, :length])
            pieces.append(nn.functional.pad(states, (0, 0, 0, mask.shape[1] - length)))
        return torch.cat(pieces)

    def encode(
        self, input_ids: Tensor, attention_mask: Tensor, **sentences: Tensor | None
    ) -> GraphEncoderOutput:
        """Run the encoder on the packed layers, and return what the model's own would."""
        return GraphEncoderOutput(
            self.token_states(input_ids, attention_mask).to(self.encoder.dtype)
        )
