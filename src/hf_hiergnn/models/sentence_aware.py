"""The base of models that find sentences in their own input."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel, load_tokenizer
from hf_hiergnn.models.graph_outputs import expand_decoder_side

_SOURCE_INPUTS = (
    "input_ids",
    "attention_mask",
    "inputs_embeds",
    "encoder_outputs",
    "sentence_ids",
    "sentence_layout",
)
_GRAPH_OUTPUTS = ("edge_marginals", "root_marginals", "sentence_ids", "graph_attentions")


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


@torch.no_grad()
def generate_with_graph(
    model: SentenceAwareModel, inputs: Tensor | None = None, *args: Any, **kwargs: Any
) -> Any:
    """Generate, and add what `forward` returns of the graph as it reads the finished sequences.

    So the attention is that of the beams which won, and not of all that were tried.
    """
    config = args[0] if args else kwargs.get("generation_config") or model.generation_config
    if not kwargs.get("return_dict_in_generate", config.return_dict_in_generate):
        raise ValueError("output_graph=True needs return_dict_in_generate=True.")
    source = {"input_ids": inputs} | {name: kwargs[name] for name in _SOURCE_INPUTS & kwargs.keys()}
    if source.get("attention_mask") is None and source["input_ids"] is not None:
        mask = (source["input_ids"] != model.config.pad_token_id).long()
        source["attention_mask"] = kwargs["attention_mask"] = mask
    output = model.generate(inputs, *args, **kwargs)
    written = output.sequences[:, :-1]
    graph = model(**source, decoder_input_ids=written, output_graph=True, use_cache=False)
    for name in _GRAPH_OUTPUTS:
        if name in graph:
            output[name] = graph[name]
    return output
