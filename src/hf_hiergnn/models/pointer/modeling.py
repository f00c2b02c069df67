"""HierGNN on a pointer-generator (Qiu and Cohen, 2022, Appendix A)."""

from functools import wraps
from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationMixin
from transformers import initialization as init
from transformers.models.bart.modeling_bart import shift_tokens_right
from transformers.utils import can_return_tuple

from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.models.graph_outputs import (
    IGNORED_LABEL,
    GraphSeq2SeqOutput,
    common_size,
    graph_fields,
    per_label,
    refuse_missing_decoder_inputs,
)
from hf_hiergnn.models.pointer.configuration import UNKNOWN_ID, HierGNNPointerConfig
from hf_hiergnn.models.pointer.decoder import Decoded, PointerDecoder
from hf_hiergnn.models.pointer.encoder import PointerEncoder, PointerEncoderOutput
from hf_hiergnn.models.sentence_aware import SentenceAwareModel, generate_with_graph

# Stands in for a probability of zero, whose logarithm would make the loss infinite.
_SMALLEST_PROBABILITY = 1e-12
_DECODING = {
    "num_beams": 4,
    "min_length": 36,
    "max_length": 121,
    "suppress_tokens": [0, 1, UNKNOWN_ID],
}


class HierGNNPointerForConditionalGeneration(SentenceAwareModel, GenerationMixin):
    """An LSTM encoder-decoder that can copy source words. Its logits are log-probabilities.

    Use it with `HierGNNPointerProcessor`, which gives unknown words the ids to copy them by.

    Args:
        config: A `HierGNNPointerConfig`.
    """

    config: HierGNNPointerConfig
    accepts_loss_kwargs = True
    _no_split_modules = ["PointerEncoder", "PointerDecoder"]

    def __init__(self, config: HierGNNPointerConfig) -> None:
        config.check_graph()
        super().__init__(config)
        self.encoder = PointerEncoder(config)
        self.decoder = PointerDecoder(config)
        self.word_scores = nn.Linear(config.hidden_size, config.words)
        self.generation_config.update(**_DECODING)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        """Use Xavier initialization. transformers' small default starves a shallow network."""
        if hasattr(module, "initial_values"):
            super()._init_weights(module)
        elif isinstance(module, nn.Embedding):
            init.normal_(module.weight)
        elif isinstance(module, nn.Linear | nn.Conv1d | nn.LSTM | nn.LSTMCell):
            for name, parameter in module.named_parameters():
                (init.xavier_uniform_ if "weight" in name else init.zeros_)(parameter)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embeddings

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        raise ValueError(
            "The copy slots end the vocabulary, so it cannot grow. New words are copied."
        )

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    @wraps(GenerationMixin.generate)
    def generate(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs.pop("output_graph", False):
            return generate_with_graph(self, *args, **kwargs)
        return super().generate(*args, **kwargs)

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        return shift_tokens_right(
            labels, self.config.pad_token_id, self.config.decoder_start_token_id
        )

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: PointerEncoderOutput | None = None,
        cache: Any = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        sentence_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        output_graph: bool = False,
        num_items_in_batch: Tensor | int | None = None,
        graph_size: int | None = None,
        **kwargs: Any,
    ) -> GraphSeq2SeqOutput:
        """Run the model, with the arguments of `HierGNNBartForConditionalGeneration.forward`.

        The loss includes the coverage loss.
        """
        if decoder_input_ids is None:
            if labels is None:
                refuse_missing_decoder_inputs()
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        encoded = encoder_outputs or self.encoder(input_ids, attention_mask, sentence_ids)
        state: Any = (
            cache or pop_cache(kwargs) or self.decoder.start(encoded, len(decoder_input_ids))
        )
        decoded = self.decoder(self.encoder.embeddings(decoder_input_ids), encoded, state)
        logits = self._log_probabilities(decoded, encoded["source_ids"])

        loss = None
        if labels is not None:
            total = nn.functional.nll_loss(logits.flatten(0, 1), labels.flatten(), reduction="sum")
            loss = per_label(
                total + self.coverage_loss(decoded.attention, labels), labels, num_items_in_batch
            )
        size = common_size(self, encoded.sentence_ids, graph_size)
        selected = [] if decoded.graph_attention is None else [decoded.graph_attention[:, None]]
        return GraphSeq2SeqOutput(
            loss=loss,
            logits=logits,
            cross_attentions=(decoded.attention[:, None],) if output_attentions else None,
            encoder_last_hidden_state=encoded.last_hidden_state,
            **({CACHE: state} if use_cache and labels is None else {}),
            **(graph_fields(encoded, size, selected) if output_graph else {}),
        )

    def coverage_loss(self, attention: Tensor, labels: Tensor) -> Tensor | float:
        """Attention spent again on a token (See et al., Eq. 12), summed over the labels."""
        if not self.config.coverage:
            return 0.0
        repeated = torch.minimum(attention, attention.cumsum(1) - attention).sum(-1)
        return self.config.coverage_weight * (repeated * (labels != IGNORED_LABEL)).sum()

    def _log_probabilities(self, decoded: Decoded, source_ids: Tensor) -> Tensor:
        """Mix generating a word with copying a token (See et al., Eq. 9)."""
        wide = torch.promote_types(decoded.features.dtype, torch.float32)
        generates = decoded.generates.to(wide).sigmoid()
        words = self.word_scores(decoded.features).to(wide).softmax(-1) * generates
        copies = decoded.attention.to(wide) * (1 - generates)
        sources = source_ids.repeat_interleave(len(copies) // len(source_ids), dim=0)
        mixed = nn.functional.pad(words, (0, self.config.copy_slots))
        mixed = mixed.scatter_add_(2, sources[:, None].expand_as(copies), copies)
        return mixed.add_(_SMALLEST_PROBABILITY).log()
