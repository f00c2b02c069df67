"""Counting and linking equal values along the rows of a batch, with shapes that can be exported."""

from collections.abc import Iterator

import torch
from jaxtyping import Bool, Int
from torch import Tensor, nn

from hf_hiergnn.models.windows import stop_point

Rows = Int[Tensor, "batch length"]
_ROWS_COMPARED_AT_ONCE = 512


def positions_in(rows: Tensor) -> Rows:
    """Return each entry's index within its row."""
    return torch.arange(rows.shape[1], device=rows.device).expand(rows.shape[0], -1)


def opens_run(values: Rows) -> Bool[Tensor, "batch length"]:
    """Mark each value that differs from the one before it."""
    places = positions_in(values)
    return (places == 0) | (values != values.gather(1, (places - 1).clamp(min=0)))


def kinds_of(values: Rows, real: Tensor) -> Rows:
    """Replace each value with its rank among the row's distinct values. Padding ranks last."""
    ordered, order = values.masked_fill(~real, 2**62).sort(1)
    return torch.zeros_like(order).scatter(1, order, opens_run(ordered).long().cumsum(1) - 1)


def sum_of_kind(values: Tensor, kinds: Rows) -> Tensor:
    """Give each entry the sum of the values of its kind."""
    return torch.zeros_like(values).scatter_add(1, kinds, values).gather(1, kinds)


def first_of_kind(kinds: Rows) -> Rows:
    """Give each entry the position of the first of its kind."""
    places = positions_in(kinds)
    if kinds.device.type == "mps":  # Before torch 2.13 it cannot reduce int64.
        return first_of_kind(kinds.cpu()).to(kinds.device)
    unseen = torch.zeros_like(places) + kinds.shape[1]
    return unseen.scatter_reduce(1, kinds, places, "amin").gather(1, kinds)


def start_of_run(values: Rows) -> Rows:
    """Give each entry the position at which its run of equal values starts."""
    return first_of_kind(opens_run(values).long().cumsum(1) - 1)


def is_first(values: Rows, real: Tensor) -> Bool[Tensor, "batch length"]:
    """Mark the first occurrence of each value."""
    return real & (first_of_kind(kinds_of(values, real)) == positions_in(values))


def kept_first(kept: Tensor) -> Rows:
    """Return the order that moves the kept entries to the front, each side as it was."""
    return (positions_in(kept) + kept.shape[1] * (~kept).long()).argsort(1)


def most_similar(
    vectors: Tensor, count: int, allowed: Tensor, groups: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return the `count` largest dot products of each vector with those of its row, and with whom.

    Only `allowed` vectors count and, with `groups`, only those of another group. Where there are
    too few, the product is -2.
    """
    found = []
    for some in row_slices(vectors):
        excluded = ~allowed[:, None]
        if groups is not None:
            excluded = excluded | (groups[:, some, None] == groups[:, None])
        products = (vectors[:, some] @ vectors.mT).masked_fill(excluded, -2)
        found.append(nn.functional.pad(products, (0, count), value=-2).topk(count))
    values, indices = zip(*found, strict=True)
    return torch.cat(values, 1), torch.cat(indices, 1)


def row_slices(vectors: Tensor) -> Iterator[slice]:
    """Divide a long document, so that memory does not grow with the square of its length."""
    if torch.compiler.is_exporting():
        yield slice(None)
    else:
        for start in range(0, vectors.shape[1], _ROWS_COMPARED_AT_ONCE):
            stop_point()
            yield slice(start, start + _ROWS_COMPARED_AT_ONCE)


def undirected_edges(partners: Tensor, linked: Tensor, head: int = 0) -> Tensor:
    """List each sentence's links to its `partners`, [batch, sentences, k], once in each direction.

    Returns:
        [batch, edges, 3]: `head`, from and to. A repeat or a self-loop is all -1.
    """
    own = positions_in(partners)[..., None].expand_as(partners)
    real = (linked & (own != partners)).flatten(1).repeat(1, 2)
    sources = torch.cat([own.flatten(1), partners.flatten(1)], 1)
    targets = torch.cat([partners.flatten(1), own.flatten(1)], 1)
    edges = torch.stack([torch.full_like(sources, head), sources, targets], -1)
    return edges.masked_fill(~is_first(sources * 2**31 + targets, real)[..., None], -1)


def in_later_head(edges: Tensor, by: int) -> Tensor:
    """Move edges `by` heads on. Padding stays -1."""
    return (edges + edges.new_tensor([by, 0, 0])).where(edges >= 0, -1)
