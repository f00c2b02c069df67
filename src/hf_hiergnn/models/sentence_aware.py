"""The base of models that find sentences in their own input."""

from contextlib import suppress
from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel, load_tokenizer
from hf_hiergnn.models.graph_outputs import expand_decoder_side


class SentenceAwareModel(CheckpointModel):
    """For encoder-decoder models whose encoder has a `SentenceFinder` named `sentences`."""

    def finish_start(self, name: Any, options: dict[str, Any]) -> None:
        # Our own checkpoints name their class. Those trained on fixed spans keep them.
        from_plain_backbone = name is not None and not self.config.architectures
        if from_plain_backbone and not self.get_encoder().sentences.flags.is_meta:
            with suppress(OSError, ValueError):  # The first forward pass warns, with the remedy.
                self.set_sentence_tokenizer(load_tokenizer(str(name), **options))

    @staticmethod
    def is_backbone_weight(name: str) -> bool:
        return not {"graph", "tokens_from_graph", "sentences"}.intersection(name.split("."))

    def set_sentence_tokenizer(self, tokenizer: PreTrainedTokenizerBase) -> None:
        """Learn which token ids end and open sentences. This is saved with the weights."""
        self.get_encoder().sentences.read_vocabulary(tokenizer)

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        embeddings = super().resize_token_embeddings(*args, **kwargs)
        self.get_encoder().sentences.resize(embeddings.num_embeddings)
        return embeddings

    def _expand_inputs_for_generation(
        self,
        expand_size: int = 1,
        is_encoder_decoder: bool = True,
        input_ids: Tensor | None = None,
        **model_kwargs: Any,
    ) -> tuple[Tensor | None, dict[str, Any]]:
        return expand_decoder_side(expand_size, input_ids, model_kwargs)
