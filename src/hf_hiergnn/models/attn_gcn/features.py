"""What sentence vectors miss: how words recur in a document, and where things stand in it."""

import torch
from torch import Tensor, nn

from hf_hiergnn.models.attn_gcn.groups import first_of_kind, kinds_of, positions_in, sum_of_kind

WORD_FEATURES, SENTENCE_FEATURES = 10, 10
CENTRALITY = 2  # the column of `sentence_features` that compares a sentence with all the others
# Counts in longer documents are scaled down to this length, which is that of a news story.
_USUAL_TOKENS = 800


def pair_codes(ids: Tensor, following: Tensor | None = None) -> Tensor:
    """Encode each token and the token after it as one number."""
    return ids * 2**32 + (ids.roll(-1) if following is None else following)


def word_features(ids: Tensor, sentence_ids: Tensor, with_positions: Tensor) -> Tensor:
    """Compute [batch, tokens, WORD_FEATURES] from tokens that are padded on the right."""
    real, places = sentence_ids >= 0, positions_in(ids)
    length = real.sum(1, keepdim=True)
    pairs = pair_codes(ids, ids.gather(1, (places + 1) % length))
    kinds, pair_kinds = kinds_of(ids, real), kinds_of(pairs, real)
    counts, pair_counts = (sum_of_kind(real.float(), each) for each in (kinds, pair_kinds))
    scale = (_USUAL_TOKENS / length).clamp(max=1)
    repeats, pair_repeats = (
        ((each - 1).clamp(min=0) * scale).log1p() for each in (counts, pair_counts)
    )
    recurrence = [
        repeats,
        repeats > 0.5,
        50 * counts / length,
        pair_repeats,
        pair_repeats.gather(1, (places + length - 1) % length),
        pair_repeats > 0.5,
    ]
    first, numbers = first_of_kind(kinds), sentence_ids.clamp(min=0)
    position = [
        first == places,
        1 / (1 + numbers.gather(1, first)),
        1 / (1 + numbers.gather(1, first_of_kind(pair_kinds))),
        numbers.gather(1, first) < 3,
    ]
    return _columns(recurrence, position, with_positions).clamp(max=4)


def sentence_features(vectors: Tensor, lengths: Tensor, with_positions: Tensor) -> Tensor:
    """Compute [batch, sentences, SENTENCE_FEATURES]. A sentence of length 0 is padding."""
    weights = (lengths > 0) / (lengths > 0).sum(1, keepdim=True)
    mean = (weights[..., None] * vectors.float()).sum(1, keepdim=True)
    unit, unit_mean = (nn.functional.normalize(each, dim=-1) for each in (vectors.float(), mean))
    central = (unit * unit_mean).sum(-1)
    central = central - (weights * central).sum(1, keepdim=True)
    central = central / ((weights * central.square()).sum(1, keepdim=True) + 1e-6).sqrt()
    index = positions_in(lengths)
    fading = [(-index / reach).exp() for reach in (3, 10, 30)]
    position = [index >= 0, 1 / (1 + index), *fading, index == 1, index == 2]
    size = lengths.clamp(min=1).float()
    return _columns(
        [size.log() - 3, (size / 30 - 1).clamp(max=4), central], position, with_positions
    )


def _columns(content: list[Tensor], position: list[Tensor], with_positions: Tensor) -> Tensor:
    shown = [each.float() * with_positions[:, None] for each in position]
    return torch.stack([each.float() for each in content] + shown, -1)
