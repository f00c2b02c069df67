"""HierGNN-BART (Qiu and Cohen, 2022)."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import BartForConditionalGeneration, BartModel, BartPreTrainedModel
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqModelOutput
from transformers.models.bart.modeling_bart import BartScaledWordEmbedding, shift_tokens_right
from transformers.utils import can_return_tuple

from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.models.bart.configuration import HierGNNBartConfig
from hf_hiergnn.models.bart.decoder import HierGNNBartDecoder
from hf_hiergnn.models.bart.encoder import HierGNNBartEncoder
from hf_hiergnn.models.bart.selection import init_from_cross_attention
from hf_hiergnn.models.graph_outputs import (
    GraphEncoderOutput,
    GraphSeq2SeqOutput,
    common_size,
    graph_fields,
    per_label,
    refuse_missing_decoder_inputs,
    summed_cross_entropy,
)
from hf_hiergnn.models.sentence_aware import SentenceAwareModel


class _HierGNNBart(SentenceAwareModel):
    """What the model with a language-model head and the one without have in common."""

    config: HierGNNBartConfig
    _keys_to_ignore_on_load_missing = ["final_logits_bias", "sentences.flags"]
    _no_split_modules = ["BartEncoderLayer", "HierGNNBartDecoderLayer", "HierGNN"]
    _supports_flash_attn = False
    _supports_flex_attn = False
    _can_compile_fullgraph = False

    def finish_start(self, name: Any, options: dict[str, Any]) -> None:
        super().finish_start(name, options)
        if self.has_new_graph and self.config.graph_attention:
            init_from_cross_attention(self.get_decoder().layers, self.get_encoder().graph.project)

    def graph_outlets(self) -> list[nn.Module]:
        layers = (layer.graph for layer in self.get_decoder().layers if layer.graph is not None)
        outlets = [each.attention.out_proj for each in layers]
        outlets += filter(None, [self.get_encoder().tokens_from_graph])
        is_new = not any(each.weight.is_meta or each.weight.any() for each in outlets)
        return outlets if is_new else []


class HierGNNBartModel(_HierGNNBart, BartModel):
    """HierGNN-BART without its language-model head, as `AutoModel` gives it.

    Args:
        config: A `HierGNNBartConfig`.
    """

    config: HierGNNBartConfig
    _keys_to_ignore_on_load_unexpected = ["final_logits_bias", "lm_head"]

    def __init__(self, config: HierGNNBartConfig) -> None:
        # BartModel's constructor would build a stock encoder and decoder first.
        BartPreTrainedModel.__init__(self, config)
        scale = config.d_model**0.5 if config.scale_embedding else 1.0
        self.shared = BartScaledWordEmbedding(
            config.vocab_size, config.d_model, config.pad_token_id, scale
        )
        self.encoder = HierGNNBartEncoder(config)
        self.decoder = HierGNNBartDecoder(config)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: Any = None,
        cache: Any = None,
        inputs_embeds: Tensor | None = None,
        decoder_inputs_embeds: Tensor | None = None,
        use_cache: bool | None = None,
        sentence_ids: Tensor | None = None,
        **kwargs: Any,
    ) -> Seq2SeqModelOutput:
        """Run the model as `BartModel` does. `sentence_ids` gives each token's sentence."""
        cache = pop_cache(kwargs, cache)
        if decoder_input_ids is None and decoder_inputs_embeds is None:
            if input_ids is None:
                refuse_missing_decoder_inputs()
            decoder_input_ids = shift_tokens_right(
                input_ids, self.config.pad_token_id, self.config.decoder_start_token_id
            )
        encoded = self.encode(
            input_ids, attention_mask, encoder_outputs, inputs_embeds, sentence_ids, **kwargs
        )
        decoded = self.decoder(
            decoder_input_ids,
            decoder_attention_mask,
            encoded,
            attention_mask,
            inputs_embeds=decoder_inputs_embeds,
            use_cache=use_cache,
            return_dict=True,
            **{CACHE: cache},
            **kwargs,
        )
        return Seq2SeqModelOutput(
            last_hidden_state=decoded.last_hidden_state,
            decoder_hidden_states=decoded.hidden_states,
            decoder_attentions=decoded.attentions,
            cross_attentions=decoded.cross_attentions,
            encoder_last_hidden_state=encoded.last_hidden_state,
            encoder_hidden_states=encoded.hidden_states,
            encoder_attentions=encoded.attentions,
            **{CACHE: decoded.get(CACHE)},
        )

    def encode(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        encoder_outputs: Any,
        inputs_embeds: Tensor | None,
        sentence_ids: Tensor | None,
        **kwargs: Any,
    ) -> GraphEncoderOutput:
        """Run whatever part of the encoder `encoder_outputs` does not already hold."""
        if encoder_outputs is None:
            return self.encoder(input_ids, attention_mask, inputs_embeds, sentence_ids, **kwargs)
        if isinstance(encoder_outputs, GraphEncoderOutput):
            return encoder_outputs
        known = GraphEncoderOutput.of_states(encoder_outputs[0])
        if known.nodes is not None and sentence_ids is None:
            return known
        tokens = BaseModelOutput(last_hidden_state=encoder_outputs[0])
        return self.encoder.add_graph(tokens, input_ids, attention_mask, sentence_ids)


class HierGNNBartForConditionalGeneration(_HierGNNBart, BartForConditionalGeneration):
    """BART with a latent tree over the source's sentences.

    `from_pretrained` also takes any plain BART checkpoint, and then gives that checkpoint's
    logits until the graph is trained.

    Args:
        config: A `HierGNNBartConfig`.
    """

    config: HierGNNBartConfig
    accepts_loss_kwargs = True
    # The fast path builds on this package, so it is handed in when the models are registered.
    _generate_fast: ClassVar[Callable[..., Any]] = lambda _, own, args, given: own(*args, **given)

    def __init__(self, config: HierGNNBartConfig) -> None:
        config.check_graph()
        BartPreTrainedModel.__init__(self, config)
        self.model = HierGNNBartModel(config)
        self.final_logits_bias = nn.Buffer(torch.zeros(1, config.vocab_size))
        self.lm_head = nn.Linear(config.d_model, config.vocab_size, bias=False)
        self.post_init()

    def mark_tied_weights_as_initialized(self, loading_info: Any) -> None:
        """Skip initializing `shared`, which bart-large-cnn stores under a tied name."""
        super().mark_tied_weights_as_initialized(loading_info)
        unloaded = loading_info.missing_and_mismatched()
        for tied, source in self.all_tied_weights_keys.items():
            if tied not in unloaded and source in loading_info.missing_keys:
                vars(self.get_submodule(source.rpartition(".")[0]))["_is_hf_initialized"] = True

    @wraps(BartForConditionalGeneration.generate)
    def generate(self, *args: Any, **kwargs: Any) -> Any:
        return self._generate_fast(super().generate, args, kwargs)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: Any = None,
        cache: Any = None,
        inputs_embeds: Tensor | None = None,
        decoder_inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        sentence_ids: Tensor | None = None,
        output_graph: bool = False,
        num_items_in_batch: Tensor | int | None = None,
        graph_size: int | None = None,
        **kwargs: Any,
    ) -> GraphSeq2SeqOutput:
        """Run the model as BART's `forward` does, with more options.

        Args:
            sentence_ids: `[batch, tokens]`, each token's sentence counted from 0. By default the
                model finds the sentences itself.
            output_graph: Also return the edge and root marginals, and the attention to sentences.
            graph_size: Pad those to this many sentences, so that shards of a batch can be joined.
        """
        # `DataParallel` cannot join its replicas' caches.
        if labels is not None or getattr(self, "_is_replica", False):
            use_cache = False
        if use_cache is None and torch.compiler.is_exporting():
            use_cache = False  # An exported program can return only tensors.
        if decoder_input_ids is None and decoder_inputs_embeds is None:
            # Stock BART falls back on the source, which is right for mask filling alone.
            targets = input_ids if labels is None and not self.training else labels
            if targets is None:
                refuse_missing_decoder_inputs()
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(targets)

        if labels is not None:
            self.warn_of_frozen_graph()
        cache = pop_cache(kwargs, cache)
        encoded = self.model.encode(
            input_ids, attention_mask, encoder_outputs, inputs_embeds, sentence_ids, **kwargs
        )
        graph_attentions: list[Tensor] = []
        if output_graph:  # Wrappers that move a layer's arguments would copy the list itself.
            kwargs["record_graph_attention"] = graph_attentions.append
        decoded = self.model(
            attention_mask=attention_mask,
            decoder_input_ids=decoder_input_ids,
            decoder_attention_mask=decoder_attention_mask,
            encoder_outputs=encoded,
            cache=cache,
            decoder_inputs_embeds=decoder_inputs_embeds,
            use_cache=use_cache,
            return_dict=True,
            **kwargs,
        )
        logits = self.lm_head(decoded.last_hidden_state)
        logits = logits + self.final_logits_bias.to(logits.device)
        loss = None
        if labels is not None:
            loss = per_label(summed_cross_entropy(logits, labels), labels, num_items_in_batch)
        size = common_size(self, encoded.sentence_ids, graph_size)
        return GraphSeq2SeqOutput(
            loss=loss,
            logits=logits,
            **{name: each for name, each in decoded.items() if name != "last_hidden_state"},
            **(graph_fields(encoded, size, graph_attentions) if output_graph else {}),
        )
