"""Teaches graph-selection attention where to look. Not in the paper."""

from dataclasses import dataclass

import torch
from jaxtyping import Bool, Int
from torch import Tensor, nn

from hf_hiergnn.models.graph_outputs import IGNORED_LABEL
from hf_hiergnn.training.losses.base import Loss, Step

_SPAN = 3  # Shorter runs of tokens stand in many sentences by chance.


@dataclass
class AlignmentLoss(Loss):
    """Draws each layer's attention to the sentence that the summary is copying from.

    Where three labels in a row also stand in a row in the source, the loss is the negative log of
    the heads' mean attention to the sentences that hold them. It needs no column.

    Args:
        weight: Its weight beside the likelihood loss.
    """

    weight: float
    needs = ("output_graph",)

    def __call__(self, step: Step) -> Tensor:
        if not (attentions := step.outputs.get("graph_attentions")):
            raise ValueError("The alignment loss needs a model with graph-selection attention.")
        attention = torch.stack([layer.float().mean(1) for layer in attentions])
        if not attention.requires_grad:
            raise ValueError(
                "The alignment loss gets no gradient. Unfreeze the graph, and give gradient "
                "checkpointing use_reentrant=False."
            )
        sources = copied_sentences(
            step.batch["labels"],
            step.batch["input_ids"],
            step.outputs["sentence_ids"],
            attention.shape[-1],
        )
        copied = sources.any(-1)
        surprise = -((attention * sources).sum(-1) + 1e-6).log().mean(0) * copied
        step.measures["alignment_loss"] = surprise.sum() / copied.sum().clamp(min=1)
        return self.weight * surprise.sum()


def copied_sentences(
    labels: Int[Tensor, "batch steps"],
    input_ids: Int[Tensor, "batch tokens"],
    sentence_ids: Int[Tensor, "batch tokens"],
    sentences: int,
) -> Bool[Tensor, "batch steps sentences"]:
    """Mark, for each label, the sentences that share with the summary a span around it."""
    source = input_ids.masked_fill(sentence_ids < 0, IGNORED_LABEL - 1)
    same = labels[:, :, None] == source[:, None, :]
    starts = torch.stack([_shifted(same, -offset) for offset in range(_SPAN)]).all(0)
    in_span = torch.stack([_shifted(starts, offset) for offset in range(_SPAN)]).any(0)
    counts = torch.zeros(*labels.shape, sentences, device=labels.device)
    places = sentence_ids.clamp(min=0)[:, None].expand_as(in_span)
    return counts.scatter_add_(2, places, in_span.float()) > 0


def _shifted(matches: Tensor, offset: int) -> Tensor:
    """Move a matrix of matches along its diagonal."""
    steps, tokens = matches.shape[1:]
    start = _SPAN - offset
    return nn.functional.pad(matches, (_SPAN,) * 4)[:, start:, start:][:, :steps, :tokens]
