"""AttnGCN (Lin and Ma, 2021)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import MODEL_MAPPING, AutoModel
from transformers import initialization as init
from transformers.utils import ModelOutput, can_return_tuple

from hf_hiergnn.checkpoints.base.pretrained import CheckpointModel, hub_options
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.encoding import encode_sentences, recomputes_attention
from hf_hiergnn.models.attn_gcn.head import AttnGCNHead
from hf_hiergnn.models.attn_gcn.losses import fact_loss, label_loss, word_loss
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL, common_size, per_label
from hf_hiergnn.models.pooling import sentence_count, sentence_lengths


@dataclass
class ExtractiveOutput(ModelOutput):
    """What AttnGCN returns. `logits` is [batch, sentences]."""

    loss: Tensor | None = None
    logits: Tensor | None = None  # [batch, sentences]; padding has the lowest value
    word_logits: Tensor | None = None  # [batch, tokens, 2], with `word_dim`
    hidden_states: tuple[Tensor, ...] | None = None  # each [batch, tokens, width]
    # [batch, sentences, 2], with `fault_classifier`: that a sentence is junk, and that it dangles
    fault_logits: Tensor | None = None


class AttnGCNForExtractiveSummarization(CheckpointModel):
    """Scores each sentence with a GCN over graphs made from the backbone's attention.

    `from_pretrained` also takes a plain encoder, such as BERT or ModernBERT, and gives
    it an untrained head. The inputs come from `AttnGCNProcessor`.

    Args:
        config: An `AttnGCNConfig`.
    """

    config: AttnGCNConfig
    # transformers then maps a plain encoder's weights onto `backbone`.
    base_model_prefix = "backbone"
    accepts_loss_kwargs = True
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules = ["AttnGCNHead"]
    _keys_to_ignore_on_load_unexpected = [
        r"pooler\.",
        r"^cls\.",
        r"^lm_head\.",
        r"^vocab_",
        r"^decoder\.",
        r"predictions\.",
        "position_ids",
    ]

    def __init__(self, config: AttnGCNConfig) -> None:
        config.check_graph()
        super().__init__(config)
        # Only eager attention returns its weights.
        needs_weights = config.sentence_context and not recomputes_attention(config)
        attention = {"attn_implementation": "eager"} if needs_weights else {}
        self.backbone = AutoModel.from_config(config.backbone_config, **attention)
        if getattr(self.backbone, "pooler", None) is not None:
            self.backbone.pooler = None  # It would get no gradient, which stops DDP.
        self.head = AttnGCNHead(config)
        self.post_init()

    @classmethod
    def _options_for(cls, source: Any, options: dict[str, Any]) -> dict[str, Any]:
        """Map the weights of an encoder that was saved with a head onto `backbone`."""
        config = options.get("config")
        if not isinstance(config, AttnGCNConfig):
            config = AttnGCNConfig.from_pretrained(config or source, **hub_options(options))
        prefix = MODEL_MAPPING[type(config.backbone_config)].base_model_prefix
        # ModernBERT's own head has the name of ours.
        names = {rf"^{prefix}\.": "backbone.", r"^head\.(dense|norm)\.": "lm_head."}
        return {"key_mapping": names} | options

    def graph_outlets(self) -> list[nn.Module]:
        return [self.head.classifier] if self.has_new_graph else []

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """Save the model under its own weight names, not the plain encoder's."""
        super().save_pretrained(*args, **{"save_original_format": False, **kwargs})

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            bound = module.in_features**-0.5
            init.uniform_(module.weight, -bound, bound)
            init.zeros_(module.bias)

    @staticmethod
    def is_backbone_weight(name: str) -> bool:
        return "backbone" in name.split(".")

    def encode(
        self, input_ids: Tensor, sentence_ids: Tensor, **for_the_head: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return `sentence_vectors` and `edges`, which can be cached if the backbone is frozen."""
        return encode_sentences(self.backbone, self.config, input_ids, sentence_ids)[:2]

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        sentence_ids: Tensor,
        labels: Tensor | None = None,
        summary_ids: Tensor | None = None,
        sentence_vectors: Tensor | None = None,
        edges: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        layout: Tensor | None = None,
        title_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        output_hidden_states: bool | None = None,
        fact_ids: Tensor | None = None,
    ) -> ExtractiveOutput:
        """Score each sentence, and compute the loss if there are labels.

        Args:
            input_ids: `[batch, tokens]`, of any length, each sentence between [CLS] and [SEP].
            sentence_ids: `[batch, tokens]`, each token's sentence counted from 0. -1 pads.
            labels: `[batch, sentences]`, 1 for those of the summary. -100 pads.
            summary_ids: `[batch, tokens]` of the reference, for `word_dim`. -100 pads. Without
                it, the words of the labelled sentences stand in.
            sentence_vectors, edges: What `encode` returned, to skip the backbone.
            layout, title_ids: What the processor found of the text's structure, for `graph_layout`.
            attention_mask: `[batch, tokens]`, 0 for padding, which `sentence_ids` also marks.
            output_hidden_states: Also return the backbone's token states at every layer.
            fact_ids: `[batch, sentences]`, with `labels`: the number of the key fact that each
                sentence states, from 1 for the most important, or 0. It adds a ranking loss.
        """
        if attention_mask is not None:
            sentence_ids = sentence_ids.masked_fill(attention_mask == 0, -1)
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        hidden_states = None
        if sentence_vectors is None or edges is None or output_hidden_states:
            sentence_vectors, edges, hidden_states = encode_sentences(
                self.backbone, self.config, input_ids, sentence_ids, output_hidden_states
            )
        else:
            sentence_vectors = sentence_vectors[:, : sentence_count(sentence_ids)]
        count, embeddings = sentence_vectors.shape[1], self.backbone.get_input_embeddings()
        real = sentence_lengths(sentence_ids, count) > 0
        logits, word_logits, fault_logits = self.head(
            sentence_vectors,
            edges,
            embeddings.__call__,  # Offloading would try to move a module that is an argument.
            input_ids,
            sentence_ids,
            layout,
            title_ids,
        )
        # A shard of a batch may have fewer sentences than the whole, whose width its labels show.
        widths = (each.shape[1] for each in (labels, layout) if each is not None)
        lowest = torch.finfo(logits.dtype).min
        logits = logits.masked_fill(~real, lowest)
        if not torch.compiler.is_exporting():
            size = common_size(self, sentence_ids, next(widths, None))
            logits = nn.functional.pad(logits, (0, max(size - count, 0)), value=lowest)

        loss = None
        if labels is not None:
            self.warn_of_frozen_graph()
            if labels.shape != logits.shape or (labels[:, count:] != IGNORED_LABEL).any():
                raise ValueError(
                    f"labels needs one entry a sentence: {list(real.shape)}, "
                    f"not {list(labels.shape)}."
                )
            labelled = labels != IGNORED_LABEL
            total = label_loss(logits[labelled], labels[labelled])
            if fact_ids is not None:
                total = total + sum(map(fact_loss, logits, fact_ids))
            if word_logits is not None:
                if summary_ids is None:
                    chosen = labels.gather(1, sentence_ids.clamp(min=0)) > 0
                    summary_ids = input_ids.where(chosen, IGNORED_LABEL)
                rows = zip(word_logits, input_ids, summary_ids, sentence_ids >= 0, strict=True)
                for own, ids, summary, kept in rows:
                    total = total + word_loss(own[kept], ids[kept], summary, self.config.word_rates)
            loss = per_label(total, labels, num_items_in_batch)
        return ExtractiveOutput(loss, logits, word_logits, hidden_states, fault_logits)
