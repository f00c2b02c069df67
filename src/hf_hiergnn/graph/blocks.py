"""The matrix-tree inverse is cubic, so a long document's sentences are dealt into blocks."""

from itertools import pairwise
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

BLOCK_SENTENCES = 256
_WHOLE_UP_TO, _MOST_SECTIONS = 128, 128

Nodes = Float[Tensor, "batch sentences width"]
Mask = Bool[Tensor, "batch sentences"]


class Blocks(NamedTuple):
    """A division of a long document's sentences into blocks."""

    slots: Int[Tensor, "batch sentences"]  # in a grid of `number` by `size`; padding is past it
    number: int
    size: int

    @classmethod
    def even(cls, mask: Mask) -> "Blocks":
        if torch.compiler.is_exporting():
            return cls._whole(mask, BLOCK_SENTENCES)
        size = min(mask.shape[1], BLOCK_SENTENCES)
        slots = torch.arange(mask.shape[1], device=mask.device).expand_as(mask)
        return cls(slots, -(-mask.shape[1] // size), size)

    @classmethod
    def by_section(cls, mask: Mask, headings: Mask) -> "Blocks":
        if torch.compiler.is_exporting():
            return cls._whole(mask, _WHOLE_UP_TO)
        if mask.shape[1] <= _WHOLE_UP_TO:  # The host then need not wait to read the headings.
            return cls.even(mask)
        counts = (mask * torch.arange(1, mask.shape[1] + 1, device=mask.device)).amax(1).tolist()
        rows = [_sizes(row[:count]) for row, count in zip(headings.tolist(), counts, strict=True)]
        number, size = max(map(len, rows)), max(1, *map(max, rows))
        slots = torch.full(mask.shape, number * size)
        for row, sizes in zip(slots, rows, strict=True):
            taken = (torch.arange(size) < torch.tensor(sizes)[:, None]).flatten().nonzero()
            row[: len(taken)] = taken[:, 0]
        return cls(slots.to(mask.device), number, size)

    @classmethod
    def _whole(cls, mask: Mask, most: int) -> "Blocks":
        """Make one block, for an exported model. Past `most` sentences it fails with an error."""
        places = torch.arange(mask.shape[1], device=mask.device)
        # An index out of range fails in any runtime, whereas ONNX drops assertions.
        slots = torch.arange(most, device=mask.device).index_select(0, places)
        return cls(slots.expand_as(mask), 1, mask.shape[1])

    def deal(self, values: Nodes) -> Float[Tensor, "batch blocks size width"]:
        grid = values.new_zeros(values.shape[0], self.number * self.size + 1, values.shape[2])
        grid = grid.scatter(1, self.slots[..., None].expand_as(values), values)
        return grid[:, :-1].unflatten(1, (self.number, self.size))

    def collect(self, grid: Float[Tensor, "batch blocks size width"]) -> Nodes:
        flat = nn.functional.pad(grid.flatten(1, 2), (0, 0, 0, 1))
        return flat.gather(1, self.slots[..., None].expand(-1, -1, flat.shape[2]))


def _sizes(headings: list[bool]) -> list[int]:
    """Size a block for each section. Very short ones join the next, and very long ones split."""
    count = len(headings)
    if count <= _WHOLE_UP_TO:
        return [count]
    edges = [0]
    for at in range(1, count):
        if headings[at] and not headings[at - 1] and at - edges[-1] >= count // _MOST_SECTIONS:
            edges.append(at)
    sizes = []
    for start, end in pairwise([*edges, count]):
        parts = -(-(end - start) // _WHOLE_UP_TO)
        sizes += [(end - start + part) // parts for part in range(parts)]
    return sizes
