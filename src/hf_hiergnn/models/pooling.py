"""From token states to sentence vectors, and back."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

SentenceIds = Int[Tensor, "batch tokens"]  # counted from 0; -1 pads


def sentence_lengths(sentence_ids: SentenceIds) -> Int[Tensor, "batch sentences"]:
    """Count each sentence's tokens."""
    count = max(int(sentence_ids.max()) + 1, 1)
    lengths = sentence_ids.new_zeros(len(sentence_ids), count)
    return lengths.scatter_add_(1, sentence_ids.clamp(min=0), (sentence_ids >= 0).to(lengths.dtype))


def mean_by_sentence(
    states: Float[Tensor, "batch tokens width"], sentence_ids: SentenceIds
) -> tuple[Float[Tensor, "batch sentences width"], Bool[Tensor, "batch sentences"]]:
    """Average the token states of each sentence, and return them with the sentences' mask."""
    lengths = sentence_lengths(sentence_ids)
    batch, count = lengths.shape
    # Padding is summed into a spare slot, which is dropped.
    slots = torch.where(sentence_ids >= 0, sentence_ids, count)
    slots = slots + (count + 1) * torch.arange(batch, device=slots.device)[:, None]
    summed = states.to(torch.promote_types(states.dtype, torch.float32)).flatten(0, 1)
    sums = summed.new_zeros(batch * (count + 1), states.shape[-1])
    sums = sums.index_add(0, slots.flatten(), summed).view(batch, count + 1, -1)[:, :count]
    return (sums / lengths.clamp(min=1)[..., None]).to(states.dtype), lengths > 0


def spread_to_tokens(values: Tensor, sentence_ids: SentenceIds) -> Tensor:
    """Give each token its sentence's value. Padding gets the first sentence's."""
    rows = torch.arange(len(values), device=values.device)[:, None]
    return values[rows, sentence_ids.clamp(min=0)]
