"""From token states to sentence vectors, and back."""

import torch
from torch import Tensor


def sentence_lengths(sentence_ids: Tensor) -> Tensor:
    """[batch, tokens] -> [batch, sentences]: each sentence's number of tokens."""
    count = max(int(sentence_ids.max()) + 1, 1)
    lengths = sentence_ids.new_zeros(len(sentence_ids), count)
    return lengths.scatter_add_(1, sentence_ids.clamp(min=0), (sentence_ids >= 0).to(lengths.dtype))


def mean_by_sentence(states: Tensor, sentence_ids: Tensor) -> tuple[Tensor, Tensor]:
    """[batch, tokens, width] -> means [batch, sentences, width] and their mask."""
    lengths = sentence_lengths(sentence_ids)
    batch, count = lengths.shape
    # Padding is summed into a spare slot, which is dropped.
    slots = torch.where(sentence_ids >= 0, sentence_ids, count)
    slots = slots + (count + 1) * torch.arange(batch, device=slots.device)[:, None]
    summed = states.to(torch.promote_types(states.dtype, torch.float32)).flatten(0, 1)
    sums = summed.new_zeros(batch * (count + 1), states.shape[-1])
    sums = sums.index_add(0, slots.flatten(), summed).view(batch, count + 1, -1)[:, :count]
    return (sums / lengths.clamp(min=1)[..., None]).to(states.dtype), lengths > 0


def spread_to_tokens(values: Tensor, sentence_ids: Tensor) -> Tensor:
    """[batch, sentences, ...] -> [batch, tokens, ...]. Padding gets the first sentence's value."""
    rows = torch.arange(len(values), device=values.device)[:, None]
    return values[rows, sentence_ids.clamp(min=0)]
