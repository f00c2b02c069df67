"""What sentence vectors miss: how words recur in a document, and where things stand in it."""

import torch
from torch import Tensor, nn

WORD_FEATURES, SENTENCE_FEATURES = 10, 10
# Counts in longer documents are scaled down to this length, which is that of a news story.
_USUAL_TOKENS = 800


def pair_codes(ids: Tensor) -> Tensor:
    """Encode each token and the token after it as one number."""
    return ids * 2**32 + ids.roll(-1)


def _count_and_first_place(values: Tensor) -> tuple[Tensor, Tensor]:
    _, kind, counts = values.unique(return_inverse=True, return_counts=True)
    first = kind.argsort(stable=True)[counts.cumsum(0) - counts]
    return counts[kind], first[kind]


def word_features(ids: Tensor, sentence_ids: Tensor, with_positions: bool) -> Tensor:
    """Compute [tokens, WORD_FEATURES] from one document's tokens."""
    counts, first = _count_and_first_place(ids)
    pair_counts, first_pair = _count_and_first_place(pair_codes(ids))
    scale = min(1.0, _USUAL_TOKENS / len(ids))
    repeats, pair_repeats = (((each - 1) * scale).log1p() for each in (counts, pair_counts))
    recurrence = [
        repeats,
        repeats > 0.5,
        50 * counts / len(ids),
        pair_repeats,
        pair_repeats.roll(1),
        pair_repeats > 0.5,
    ]
    position = [
        first == torch.arange(len(ids), device=ids.device),
        1 / (1 + sentence_ids[first]),
        1 / (1 + sentence_ids[first_pair]),
        sentence_ids[first] < 3,
    ]
    return _columns(recurrence, position, with_positions).clamp(max=4)


def sentence_features(vectors: Tensor, lengths: Tensor, with_positions: bool) -> Tensor:
    """Compute [sentences, SENTENCE_FEATURES] from one document's sentence vectors."""
    central = nn.functional.normalize(vectors.float()) @ nn.functional.normalize(
        vectors.float().mean(0), dim=0
    )
    central = (central - central.mean()) / (central.var(correction=0) + 1e-6).sqrt()
    index = torch.arange(len(vectors), device=vectors.device)
    fading = [(-index / reach).exp() for reach in (3, 10, 30)]
    position = [index >= 0, 1 / (1 + index), *fading, index == 1, index == 2]
    return _columns(
        [lengths.log() - 3, (lengths / 30 - 1).clamp(max=4), central], position, with_positions
    )


def _columns(content: list[Tensor], position: list[Tensor], with_positions: bool) -> Tensor:
    return torch.stack(
        [each.float() for each in content] + [each.float() * with_positions for each in position], 1
    )
