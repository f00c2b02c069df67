"""The edges and features that a document's layout gives. Not in the paper."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from hf_hiergnn.models.attn_gcn.layout import HEADING_KINDS

RELATIONS = 4  # neighbours, paragraph, section and shared terms
PLACE_FEATURES, TERM_FEATURES = 17 + len(HEADING_KINDS) + 2, 4
_PARAGRAPH_REACH, _SHARING_SENTENCES, _STRETCHES = 3, 4, 10
_TERM_SLOTS, _COMPARED_AT_ONCE = 1024, 512


class Structure(NamedTuple):
    """What a document's layout says about its sentences and words."""

    edges: Int[Tensor, "edges 3"]  # relation, from, to
    places: Float[Tensor, "sentences features"]
    terms: Float[Tensor, "tokens features"]


def structure_of(
    ids: Int[Tensor, " tokens"],
    numbers: Int[Tensor, " tokens"],
    layout: Int[Tensor, "sentences 4"],
    title_ids: Tensor,
) -> Structure:
    """Compute one document's `Structure` from its tokens and its layout."""
    count = len(layout)
    kinds, kind, counts = ids.unique(return_inverse=True, return_counts=True)
    spread = _spread(kind, numbers, len(kinds))
    rarity = (count / spread).log()[kind]
    in_title = torch.isin(ids, title_ids) * rarity
    stretches = _spread(kind, numbers * _STRETCHES // count, len(kinds))[kind] / _STRETCHES
    terms = torch.stack([in_title / 2, rarity / 3, stretches, counts[kind].log() / 3], 1)

    # Terms that recur, hashed into a few slots, so that the width does not grow with the text.
    vectors = rarity.new_zeros(count, _TERM_SLOTS)
    vectors.index_put_((numbers, kind % _TERM_SLOTS), rarity * (spread[kind] > 1), accumulate=True)
    vectors = nn.functional.normalize(vectors)
    titled = rarity.new_zeros(count).index_add(0, numbers, in_title).log1p() / 2
    return Structure(_edges(layout, vectors), _places(layout, titled), terms)


def _spread(kind: Tensor, groups: Tensor, kinds: int) -> Tensor:
    """Count the groups in which each kind of token occurs."""
    return torch.bincount((groups * kinds + kind).unique() % kinds, minlength=kinds).float()


def _ends(groups: Tensor) -> tuple[Tensor, Tensor]:
    """Return the first and the last sentence of each sentence's group."""
    groups = groups.contiguous()
    return torch.searchsorted(groups, groups), torch.searchsorted(groups, groups, right=True) - 1


def _places(layout: Tensor, titled: Tensor) -> Tensor:
    paragraph, section, heading, spoken = layout.T
    count = len(layout)
    index = torch.arange(count, device=layout.device)
    share, from_end = index / count, count - 1 - index
    columns = [share, (-10 * share).exp(), (10 * share - 10).exp(), (-from_end / 5).exp()]
    for groups in (paragraph, section, (heading != heading.roll(1)).cumsum(0)):
        first, last = _ends(groups)
        divided = bool(last[0] < count - 1)
        columns += [(-each / 2).exp() * divided for each in (index - first, last - index)]
        columns.append((index - first) / (last - first + 1) * divided)
    columns += [
        spoken,
        titled,
        torch.full_like(share, count).log() / 2 - 2,
        (heading > 0).any().expand(count),
    ]
    kinds = nn.functional.one_hot(heading, len(HEADING_KINDS) + 2)
    return torch.cat([torch.stack([each.float() for each in columns], 1), kinds], 1)


def _edges(layout: Tensor, term_vectors: Tensor) -> Tensor:
    count = len(layout)
    index = torch.arange(count, device=layout.device)
    near = index[:, None] + torch.arange(1, _PARAGRAPH_REACH + 1, device=layout.device)
    sharing = []
    for some in index.split(_COMPARED_AT_ONCE):
        best = (term_vectors[some] @ term_vectors.T).topk(min(_SHARING_SENTENCES + 1, count))
        sharing.append(best.indices.where(best.values > 0.1, some[:, None]))
    partners = [
        near[:, :1].clamp(max=count - 1),
        near.minimum(_ends(layout[:, 0])[1][:, None]),
        torch.stack(_ends(layout[:, 1]), 1),
        torch.cat(sharing),
    ]
    found = []
    for relation, others in enumerate(partners):
        own = index[:, None].expand_as(others)
        codes = torch.cat([own * count + others, others * count + own])[
            (own != others).repeat(2, 1)
        ]
        codes = codes.unique()
        found.append(torch.stack([codes * 0 + relation, codes // count, codes % count], 1))
    return torch.cat(found)
