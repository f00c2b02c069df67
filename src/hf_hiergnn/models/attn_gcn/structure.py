"""The edges and features that a document's layout gives. Not in the paper."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from hf_hiergnn.models.attn_gcn.groups import (
    first_of_kind,
    is_first,
    kinds_of,
    most_similar,
    opens_run,
    positions_in,
    sum_of_kind,
    undirected_edges,
)
from hf_hiergnn.models.attn_gcn.layout import HEADING_KINDS

RELATIONS = 4  # neighbours, paragraph, section and shared terms
PLACE_FEATURES, TERM_FEATURES = 17 + len(HEADING_KINDS) + 2, 4
_PARAGRAPH_REACH, _SHARING_SENTENCES, _STRETCHES = 3, 4, 10
_TERM_SLOTS = 1024


class Structure(NamedTuple):
    """What a document's layout says about its sentences and words."""

    edges: Int[Tensor, "batch edges 3"]  # relation, from, to; -1 pads
    places: Float[Tensor, "batch sentences features"]
    terms: Float[Tensor, "batch tokens features"]
    wordings: Float[Tensor, "batch sentences slots"]  # unit vectors of the terms that recur


def structure_of(
    ids: Int[Tensor, "batch tokens"],
    sentence_ids: Int[Tensor, "batch tokens"],
    layout: Int[Tensor, "batch sentences 4"],
    title_ids: Int[Tensor, "batch title"],
) -> Structure:
    """Compute the `Structure` of a batch from its tokens and its layout."""
    real, numbers = sentence_ids >= 0, sentence_ids.clamp(min=0)
    count = numbers.amax(1, keepdim=True) + 1
    kinds = kinds_of(ids, real)
    spread = _spread(kinds, numbers, real)
    rarity = (count / spread).log() * real
    titles = nn.functional.pad(title_ids, (0, 1), value=-1)
    in_title = (ids[..., None] == titles[:, None]).any(-1) * rarity
    stretches = _spread(kinds, numbers * _STRETCHES // count, real) / _STRETCHES
    counts = sum_of_kind(real.float(), kinds).clamp(min=1)
    terms = torch.stack([in_title / 2, rarity / 3, stretches, counts.log() / 3], -1)

    # Terms that recur, hashed into a few slots, so that the width does not grow with the text.
    batch, sentences, _ = layout.shape
    slots = numbers * _TERM_SLOTS + kinds % _TERM_SLOTS
    vectors = rarity.new_zeros(batch, sentences * _TERM_SLOTS)
    vectors = vectors.scatter_add(1, slots, rarity * (spread > 1)).view(
        batch, sentences, _TERM_SLOTS
    )
    vectors = nn.functional.normalize(vectors, dim=-1)
    titled = rarity.new_zeros(batch, sentences).scatter_add(1, numbers, in_title).log1p() / 2
    places = _places(layout, count, titled)
    return Structure(_edges(layout, count, vectors), places, terms, vectors)


def _spread(kinds: Tensor, groups: Tensor, real: Tensor) -> Tensor:
    """Count, for each token, the groups in which its kind occurs."""
    return sum_of_kind(is_first(groups * 2**31 + kinds, real).float(), kinds).clamp(min=1)


def _ends(groups: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """Return the first and the last sentence of each sentence's run of equal `groups`."""
    runs = opens_run(groups.masked_fill(positions_in(groups) >= count, -1)).long().cumsum(1) - 1
    first = first_of_kind(runs)
    return first, first + sum_of_kind(torch.ones_like(runs), runs) - 1


def _places(layout: Tensor, count: Tensor, titled: Tensor) -> Tensor:
    paragraph, section, heading, spoken = layout.unbind(-1)
    index = positions_in(layout)
    real = index < count
    share, from_end = (index / count).clamp(max=1), (count - 1 - index).clamp(min=0)
    columns = [share, (-10 * share).exp(), (10 * share - 10).exp(), (-from_end / 5).exp()]
    for groups in (paragraph, section, heading):
        first, last = _ends(groups, count)
        divided = last[:, :1] < count - 1
        columns += [(-each / 2).exp() * divided for each in (index - first, last - index)]
        columns.append((index - first) / (last - first + 1) * divided)
    columns += [
        spoken,
        titled,
        (count.float().log() / 2 - 2).expand_as(index),
        ((heading > 0) & real).any(1, keepdim=True).expand_as(index),
        *(heading == kind for kind in range(len(HEADING_KINDS) + 2)),
    ]
    return torch.stack([each.float() for each in columns], -1)


def _edges(layout: Tensor, count: Tensor, term_vectors: Tensor) -> Tensor:
    index = positions_in(layout)
    real, own = index < count, index[..., None]
    near = own + torch.arange(1, _PARAGRAPH_REACH + 1, device=layout.device)
    shared, sharing = most_similar(term_vectors, _SHARING_SENTENCES + 1, real)
    partners = [
        near[..., :1].minimum(count[..., None] - 1),
        near.minimum(_ends(layout[..., 0], count)[1][..., None]),
        torch.stack(_ends(layout[..., 1], count), -1),
        sharing.where(shared > 0.1, own),
    ]
    return torch.cat(
        [undirected_edges(each, real[..., None], kind) for kind, each in enumerate(partners)], 1
    )
