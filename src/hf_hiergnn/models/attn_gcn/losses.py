"""AttnGCN's losses, each summed over a batch."""

import torch
from torch import Tensor, nn

from hf_hiergnn.models.attn_gcn.features import pair_codes
from hf_hiergnn.models.graph_outputs import IGNORED_LABEL

# Beside 1 for a sentence's label. A sentence has about 25 tokens.
_CHANCE_WEIGHT, _RATE_WEIGHT = 0.06, 0.6
_FACT_WEIGHT, _NEXT_FACT_WEIGHT = 100, 0.7


def label_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Compute the loss of the sentences' scores against their labels."""
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return nn.functional.binary_cross_entropy_with_logits(
        logits, targets.to(logits.dtype), reduction="sum"
    )


def fact_loss(logits: Tensor, fact_ids: Tensor) -> Tensor:
    """Compute the loss of ranking first some sentence that states each of a document's facts.

    It is the negative log of the softmax's mass on a fact's sentences, so the model may choose
    among restatements. Earlier facts count for more. A sentence that states none has the id 0.
    """
    numbers = fact_ids[fact_ids > 0].unique()
    shares = logits.float().log_softmax(0).where(fact_ids == numbers[:, None], -torch.inf)
    weights = _NEXT_FACT_WEIGHT ** torch.arange(len(numbers), device=logits.device)
    return -_FACT_WEIGHT * (weights / weights.sum() * shares.logsumexp(1)).sum()


def word_loss(logits: Tensor, ids: Tensor, summary: Tensor, as_rates: bool) -> Tensor:
    """Compute the loss of predicting which of a document's tokens and pairs its summary has."""
    summary = summary[summary != IGNORED_LABEL]
    grams = [(ids, summary), (pair_codes(ids), pair_codes(summary)[:-1])]
    if not as_rates:
        return _CHANCE_WEIGHT * label_loss(
            logits, torch.stack([torch.isin(*each) for each in grams], 1)
        )
    total = logits.new_zeros((), dtype=torch.float32)
    for own_logits, (own, wanted) in zip(logits.float().T, grams, strict=True):
        kinds, kind = torch.cat([own, wanted]).unique(return_inverse=True)
        counts = torch.bincount(kind[len(own) :], minlength=len(kinds))
        rates = own_logits.new_zeros(len(kinds)).index_add(0, kind[: len(own)], own_logits.exp())
        # Poisson: at a logit of 0, a summary has the text's words in the text's proportions.
        expected = rates * len(summary) / len(own)
        total = total + (expected - counts * (rates > 0) * (expected + 1e-8).log()).sum()
    return _RATE_WEIGHT * total
