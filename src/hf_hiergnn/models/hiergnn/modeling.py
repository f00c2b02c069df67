"""HierGNN (Qiu and Cohen, 2022) on a pretrained encoder-decoder."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

import torch
from torch import Tensor, distributed, nn
from transformers import GenerationMixin
from transformers.modeling_outputs import Seq2SeqModelOutput
from transformers.utils import can_return_tuple

from hf_hiergnn.compat import CACHE, pop_cache
from hf_hiergnn.models.graph_outputs import (
    GraphEncoderOutput,
    GraphSeq2SeqOutput,
    common_size,
    graph_fields,
    per_label,
    refuse_missing_decoder_inputs,
    summed_cross_entropy,
)
from hf_hiergnn.models.hiergnn.configuration import HierGNNSeq2SeqConfig
from hf_hiergnn.models.hiergnn.selection import init_from_cross_attention
from hf_hiergnn.models.sentence_aware import SentenceAwareModel, generate_with_graph


class GraphSeq2SeqModel(SentenceAwareModel):
    """Mixed into a stock model with no head, which has a `GraphEncoder` and a `GraphDecoder`."""

    config: HierGNNSeq2SeqConfig
    _keys_to_ignore_on_load_missing = ["final_logits_bias", "sentences.flags"]
    _supports_flash_attn = False
    _supports_flex_attn = False
    _can_compile_fullgraph = False

    def finish_start(self, name: Any, options: dict[str, Any]) -> None:
        super().finish_start(name, options)
        if self.has_new_graph and self.get_decoder().graph_selections():
            layers = [layer.attending for layer in self.get_decoder().layers]
            init_from_cross_attention(layers, self.get_encoder().graph.project)

    def graph_outlets(self) -> list[nn.Module]:
        outlets = [graph.attention.out_proj for graph in self.get_decoder().graph_selections()]
        outlets += filter(None, [self.get_encoder().tokens_from_graph])
        is_new = not any(outlet.weight.is_meta or outlet.weight.any() for outlet in outlets)
        return outlets if is_new else []

    def default_decoder_inputs(self, input_ids: Tensor) -> Tensor:
        """Return the decoder's inputs where the caller gave none, as for filling masks."""
        refuse_missing_decoder_inputs()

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
        sentence_layout: Tensor | None = None,
        **kwargs: Any,
    ) -> Seq2SeqModelOutput:
        """Run the model as the stock one does. `sentence_ids` gives each token's sentence."""
        if decoder_input_ids is None and decoder_inputs_embeds is None:
            if input_ids is None:
                refuse_missing_decoder_inputs()
            decoder_input_ids = self.default_decoder_inputs(input_ids)
        cache = pop_cache(kwargs, cache)
        source = input_ids, attention_mask, inputs_embeds, sentence_ids, sentence_layout
        return self._decode(
            self._encode(encoder_outputs, *source, **kwargs),
            attention_mask,
            input_ids=decoder_input_ids,
            attention_mask=decoder_attention_mask,
            inputs_embeds=decoder_inputs_embeds,
            use_cache=use_cache,
            **{CACHE: cache},
            **kwargs,
        )

    def _encode(
        self,
        encoder_outputs: Any,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        inputs_embeds: Tensor | None,
        sentence_ids: Tensor | None,
        sentence_layout: Tensor | None,
        **kwargs: Any,
    ) -> GraphEncoderOutput:
        """Run whatever part of the encoder `encoder_outputs` does not already hold."""
        encoder, sentences = self.get_encoder(), (sentence_ids, sentence_layout)
        if encoder_outputs is None:
            return encoder(input_ids, attention_mask, inputs_embeds, *sentences, **kwargs)
        return encoder.complete(encoder_outputs, input_ids, attention_mask, *sentences)

    def _decode(
        self, encoded: GraphEncoderOutput, source_mask: Tensor | None, **inputs: Any
    ) -> Seq2SeqModelOutput:
        decoded = self.get_decoder()(
            encoder_hidden_states=encoded,
            encoder_attention_mask=source_mask,
            return_dict=True,
            **inputs,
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


class GraphSeq2SeqLM(GraphSeq2SeqModel):
    """The same, for a stock model with a language-model head."""

    accepts_loss_kwargs = True
    # The fast path builds on this package, so it is handed in when the models are registered.
    _generate_fast: ClassVar[Callable[..., Any]] = lambda _, own, args, given: own(*args, **given)

    def mark_tied_weights_as_initialized(self, loading_info: Any) -> None:
        """Skip initializing `shared`, which bart-large-cnn stores under a tied name."""
        super().mark_tied_weights_as_initialized(loading_info)
        unloaded = loading_info.missing_and_mismatched()
        for tied, source in self.all_tied_weights_keys.items():
            if tied not in unloaded and source in loading_info.missing_keys:
                vars(self.get_submodule(source.rpartition(".")[0]))["_is_hf_initialized"] = True

    def get_input_embeddings(self) -> nn.Module:
        """Return the embeddings. In a model that FSDP is wrapping, make their ties one module.

        Accelerate shards the layers, and then this module as a group of its own, which no other
        module may share a weight with. Other models keep three modules, whose names adapters use.
        """
        shared, stacks = super().get_input_embeddings(), (self.get_encoder(), self.get_decoder())
        in_group = distributed.is_available() and distributed.is_initialized()
        if in_group and hasattr(stacks[1].layers[0], "reshard"):
            for stack in stacks:
                if stack.embed_tokens.weight is shared.weight:
                    stack.embed_tokens = shared
        return shared

    @wraps(GenerationMixin.generate)
    def generate(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs.pop("output_graph", False):
            return generate_with_graph(self, *args, **kwargs)
        return self._generate_fast(super().generate, args, kwargs)

    def logits_of(self, states: Tensor) -> Tensor:
        """Score the vocabulary from the decoder's last states."""
        logits = self.lm_head(states)
        return logits + self.final_logits_bias.to(logits.device)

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
        sentence_layout: Tensor | None = None,
        **kwargs: Any,
    ) -> GraphSeq2SeqOutput:
        """Run the model as the backbone's `forward` does, with more options.

        Args:
            sentence_ids: `[batch, tokens]`, each token's sentence counted from 0, or -1 for none.
                By default the model finds the sentences itself.
            sentence_layout: `[batch, sentences, 2]`, whether each opens a paragraph and whether it
                is a heading. For `graph_layout`, where the tokenizer has no line breaks.
            output_graph: Also return the edge and root marginals, and the attention to sentences.
            graph_size: Pad those to this many sentences, so that shards of a batch can be joined.
        """
        # `DataParallel` cannot join its replicas' caches.
        if labels is not None or getattr(self, "_is_replica", False):
            use_cache = False
        if use_cache is None and torch.compiler.is_exporting():
            use_cache = False  # An exported program can return only tensors.
        if decoder_input_ids is None and decoder_inputs_embeds is None:
            if labels is not None:
                decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
            elif self.training or input_ids is None:
                refuse_missing_decoder_inputs()
            else:
                decoder_input_ids = self.default_decoder_inputs(input_ids)

        if labels is not None:
            self.warn_of_frozen_graph()
        cache = pop_cache(kwargs, cache)
        if cache is not None and input_ids is not None and attention_mask is not None:
            # `guidance_scale` gives one token with the mask of all so far, as to a lone decoder.
            attention_mask = attention_mask[:, -input_ids.shape[1] :]
        source = input_ids, attention_mask, inputs_embeds, sentence_ids, sentence_layout
        encoded = self._encode(encoder_outputs, *source, **kwargs)
        graph_attentions: list[Tensor] = []
        if output_graph:  # Wrappers that move a layer's arguments would copy the list itself.
            kwargs["record_graph_attention"] = graph_attentions.append
        decoded = self._decode(
            encoded,
            attention_mask,
            input_ids=decoder_input_ids,
            attention_mask=decoder_attention_mask,
            inputs_embeds=decoder_inputs_embeds,
            use_cache=use_cache,
            **{CACHE: cache},
            **kwargs,
        )
        logits, loss = self.logits_of(decoded.last_hidden_state), None
        if labels is not None:
            loss = per_label(summed_cross_entropy(logits, labels), labels, num_items_in_batch)
        size = common_size(self, encoded.sentence_ids, graph_size)
        return GraphSeq2SeqOutput(
            loss=loss,
            logits=logits,
            **{name: value for name, value in decoded.items() if name != "last_hidden_state"},
            **(graph_fields(encoded, size, graph_attentions) if output_graph else {}),
        )
