"""Edges between sentences that say the same thing far apart. Not in the paper.

A document's main point is usually stated more than once: in a summary, where it is argued, and in
a conclusion. Each sentence is linked to its closest matches before it and after it, by meaning and
by wording.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from hf_hiergnn.models.attn_gcn.groups import positions_in, row_slices, undirected_edges

RESTATEMENT_RELATIONS = 2  # by meaning and by wording
_MATCHES = 3  # on each side of a sentence
_NEAREST = 3  # Closer sentences share a subject without restating each other.
_LEAST_SIMILARITY = (0.6, 0.3)  # of an edge, in each relation
_ENDS_REACH = 12  # sentences
RECURRENCE_FEATURES = RESTATEMENT_RELATIONS * 2 * (2 * _MATCHES + 3)


class Restatements(NamedTuple):
    """The restatement edges, and what their weights tell each sentence about how it recurs."""

    edges: Int[Tensor, "batch edges 3"]  # relation, from, to; -1 pads
    recurrence: Float[Tensor, "batch sentences features"]


def restatements_of(
    meanings: Float[Tensor, "batch sentences width"],
    wordings: Float[Tensor, "batch sentences terms"],
    real: Bool[Tensor, "batch sentences"],
) -> Restatements:
    """Link sentences by the cosines of their backbone vectors, and of their term vectors."""
    edges, features = [], []
    for relation, vectors in enumerate((meanings, wordings)):
        unit = nn.functional.normalize(vectors.float(), dim=-1)
        parts = [_matches(unit, real, some) for some in row_slices(unit)]
        best, partners, sums = (torch.cat(each, 1) for each in zip(*parts, strict=True))
        linked = real[..., None] & (best > _LEAST_SIMILARITY[relation])
        edges.append(undirected_edges(partners, linked, relation))
        # Some documents repeat themselves throughout, so each weight is also set against the rest.
        features += [2 * best, _standardized(torch.cat([best, sums], -1), real) / 2]
    return Restatements(torch.cat(edges, 1), torch.cat(features, -1))


def _matches(unit: Tensor, real: Tensor, some: slice) -> tuple[Tensor, Tensor, Tensor]:
    """Compare `some` sentences with all that are far enough away.

    Returns:
        The best similarities before and after each, with whom, and six sums over its edges: to all
        that is before it and after it, and the total and the best to the opening and to the close.
    """
    index = positions_in(real)
    ahead = index[:, None] - index[:, some, None]
    similarity = (unit[:, some] @ unit.mT).clamp(min=0) * real[:, None]
    sides = [similarity * (ahead <= -_NEAREST), similarity * (ahead >= _NEAREST)]
    best = [nn.functional.pad(each, (0, _MATCHES)).topk(_MATCHES) for each in sides]
    far, from_end = sides[0] + sides[1], (real.sum(1, keepdim=True) - 1 - index).clamp(min=0)
    ends = [far * (-each[:, None] / _ENDS_REACH).exp() for each in (index, from_end)]
    sums = [each.square().sum(-1) for each in (*sides, *ends)] + [each.amax(-1) for each in ends]
    values, partners = (torch.cat(each, -1) for each in zip(*best, strict=True))
    return values, partners, torch.stack(sums, -1)


def _standardized(values: Tensor, real: Tensor) -> Tensor:
    """Give each feature a mean of 0 and a variance of 1 over a document's sentences."""
    weights = (real / real.sum(1, keepdim=True))[..., None]
    centred = values - (weights * values).sum(1, keepdim=True)
    return (centred / ((weights * centred.square()).sum(1, keepdim=True) + 1e-3).sqrt()).clamp(
        -4, 4
    )
