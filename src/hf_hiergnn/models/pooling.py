"""From token states to sentence vectors, and back."""

from typing import cast

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

SentenceIds = Int[Tensor, "batch tokens"]  # counted from 0; -1 pads


def size_from(value: Tensor, least: int = 1) -> int:
    """Read a size out of a tensor, in a way that `torch.export` can follow."""
    size = cast(int, value.clamp(min=least).item())
    torch._check(size >= least)
    return size


def sentence_count(sentence_ids: SentenceIds) -> int:
    """Return the most sentences that any row has."""
    return size_from(sentence_ids.max() + 1)


def sentence_lengths(
    sentence_ids: SentenceIds, count: int | None = None
) -> Int[Tensor, "batch sentences"]:
    """Count each sentence's tokens, for `count` sentences or as many as there are."""
    count = sentence_count(sentence_ids) if count is None else count
    lengths = sentence_ids.new_zeros(sentence_ids.shape[0], count)
    return lengths.scatter_add_(1, sentence_ids.clamp(min=0), (sentence_ids >= 0).to(lengths.dtype))


def mean_by_sentence(
    states: Float[Tensor, "batch tokens width"], sentence_ids: SentenceIds, count: int | None = None
) -> tuple[Float[Tensor, "batch sentences width"], Bool[Tensor, "batch sentences"]]:
    """Average the token states of each sentence, and return them with the sentences' mask."""
    lengths = sentence_lengths(sentence_ids, count)
    batch, count = lengths.shape
    # Padding is summed into a spare slot, which is dropped.
    slots = torch.where(sentence_ids >= 0, sentence_ids, count)
    slots = slots + (count + 1) * torch.arange(batch, device=slots.device)[:, None]
    summed = states.to(torch.promote_types(states.dtype, torch.float32)).flatten(0, 1)
    sums = summed.new_zeros(batch * (count + 1), states.shape[-1])
    sums = sums.index_add(0, slots.flatten(), summed).view(batch, count + 1, states.shape[-1])[
        :, :count
    ]
    return (sums / lengths.clamp(min=1)[..., None]).to(states.dtype), lengths > 0


def spread_to_tokens(values: Tensor, sentence_ids: SentenceIds) -> Tensor:
    """Give each token its sentence's value. Padding gets the first sentence's."""
    rows = torch.arange(values.shape[0], device=values.device)[:, None]
    return values[rows, sentence_ids.to(values.device).clamp(min=0)]
