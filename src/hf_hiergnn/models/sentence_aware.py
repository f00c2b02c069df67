"""The base of models that find sentences in their own input."""

from typing import Any

from torch import Tensor, nn
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hf_hiergnn.models.graph_outputs import expand_decoder_side
from hf_hiergnn.stored_format import CheckpointModel

_HUB_OPTIONS = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")


def hub_options(options: dict[str, Any]) -> dict[str, Any]:
    return {key: options[key] for key in _HUB_OPTIONS if options.get(key) is not None}


def load_tokenizer(name: str, **options: Any) -> PreTrainedTokenizerBase:
    trust = options.get("trust_remote_code")
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust, **hub_options(options))
    # Given no vocabulary file, transformers builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError(f"{name} holds no tokenizer. Save the model's tokenizer to the same place.")
    return tokenizer


class SentenceAwareModel(CheckpointModel):
    """For encoder-decoder models whose encoder has a `SentenceFinder` named `sentences`."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        name = pretrained_model_name_or_path
        loaded = super().from_pretrained(name, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        # Our own checkpoints name their class. Those trained on fixed spans keep them.
        from_plain_backbone = not model.config.architectures
        finder = model.get_encoder().sentences
        if name is not None and from_plain_backbone and not finder.flags.is_meta:
            try:
                tokenizer = load_tokenizer(str(name), **kwargs)
            except (OSError, ValueError):
                return loaded  # The first forward pass warns, and names the remedy.
            model.set_sentence_tokenizer(tokenizer)
        return loaded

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
