"""AttnGCN (Lin and Ma, 2021)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel
from transformers import initialization as init
from transformers.utils import ModelOutput, can_return_tuple

from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.encoding import encode_sentences
from hf_hiergnn.models.attn_gcn.features import pair_codes
from hf_hiergnn.models.attn_gcn.head import AttnGCNHead
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL, per_label
from hf_hiergnn.sentences.pooling import sentence_lengths
from hf_hiergnn.stored_format import CheckpointModel

# Of each token's two labels, beside 1 for a sentence's. A sentence has about 25 tokens.
_WORD_LOSS_WEIGHT = 0.06


@dataclass
class ExtractiveOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # [batch, sentences]; padding has the lowest value
    word_logits: Tensor | None = None  # [batch, tokens, 2], with `word_dim`


class AttnGCNForExtractiveSummarization(CheckpointModel):
    """Scores each sentence with a GCN over graphs made from the backbone's attention.

    `from_pretrained` also takes a plain BERT, RoBERTa, DistilBERT or MiniLM checkpoint, and gives
    it an untrained head. The inputs come from `AttnGCNProcessor`.
    """

    config: AttnGCNConfig
    # transformers then maps a plain encoder's weights onto `backbone`.
    base_model_prefix = "backbone"
    accepts_loss_kwargs = True
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _keys_to_ignore_on_load_unexpected = [
        r"pooler\.",
        r"^cls\.",
        r"^lm_head\.",
        r"^vocab_",
        "position_ids",
    ]

    def __init__(self, config: AttnGCNConfig) -> None:
        config.check_graph()
        super().__init__(config)
        self.backbone = AutoModel.from_config(config.backbone_config)
        if getattr(self.backbone, "pooler", None) is not None:
            self.backbone.pooler = None  # It would get no gradient, which stops DDP.
        self.head = AttnGCNHead(config)
        self.post_init()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        kwargs.setdefault("key_mapping", {r"^(bert|roberta|distilbert)\.": "backbone."})
        return super().from_pretrained(*args, **kwargs)

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        """By default transformers would rename the weights back to the plain encoder's."""
        super().save_pretrained(*args, **{"save_original_format": False, **kwargs})

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            bound = module.in_features**-0.5
            init.uniform_(module.weight, -bound, bound)
            init.zeros_(module.bias)

    @staticmethod
    def is_backbone_weight(name: str) -> bool:
        return name.startswith("backbone.")

    def encode(self, input_ids: Tensor, sentence_ids: Tensor) -> tuple[Tensor, Tensor]:
        """`sentence_vectors` and `edges`, which can be cached while the backbone is frozen."""
        return encode_sentences(self.backbone, self.config, input_ids, sentence_ids)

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
    ) -> ExtractiveOutput:
        """
        Args:
            input_ids: `[batch, tokens]`, of any length, each sentence between [CLS] and [SEP].
            sentence_ids: `[batch, tokens]`, each token's sentence counted from 0. -1 pads.
            labels: `[batch, sentences]`, 1 for those of the summary. -100 pads.
            summary_ids: `[batch, tokens]` of the reference, for `word_dim`. -100 pads. Without
                it, the words of the labelled sentences stand in.
            sentence_vectors, edges: What `encode` returned, to skip the backbone.
        """
        if sentence_vectors is None or edges is None:
            sentence_vectors, edges = self.encode(input_ids, sentence_ids)
        if not self.config.graph_edges:
            edges = edges[:, :0]
        embeddings = self.backbone.get_input_embeddings()
        logits, word_logits = self.head(
            sentence_vectors, edges, embeddings, input_ids, sentence_ids
        )

        loss = None
        if labels is not None:
            if labels.shape != logits.shape:
                raise ValueError(
                    f"labels needs one entry a sentence: {list(logits.shape)}, "
                    f"not {list(labels.shape)}."
                )
            labelled = labels != IGNORED_LABEL
            total = _summed_loss(logits[labelled], labels[labelled])
            if word_logits is not None:
                if summary_ids is None:
                    chosen = labels.gather(1, sentence_ids.clamp(min=0)) > 0
                    summary_ids = input_ids.where(chosen, IGNORED_LABEL)
                real = sentence_ids >= 0
                used = torch.stack(list(map(_used_in_summary, input_ids, summary_ids)))
                total = total + _WORD_LOSS_WEIGHT * _summed_loss(word_logits[real], used[real])
            loss = per_label(total, labels, num_items_in_batch)
        logits = logits.masked_fill(
            sentence_lengths(sentence_ids) == 0, torch.finfo(logits.dtype).min
        )
        return ExtractiveOutput(loss, logits, word_logits)


def _summed_loss(logits: Tensor, targets: Tensor) -> Tensor:
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return nn.functional.binary_cross_entropy_with_logits(
        logits, targets.to(logits.dtype), reduction="sum"
    )


def _used_in_summary(ids: Tensor, summary: Tensor) -> Tensor:
    summary = summary[summary != IGNORED_LABEL]
    return torch.stack(
        [torch.isin(ids, summary), torch.isin(pair_codes(ids), pair_codes(summary)[:-1])], 1
    )
