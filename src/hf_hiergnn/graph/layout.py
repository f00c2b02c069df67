"""What distance, paragraphs and headings say of a sentence's parent. Not in the paper."""

from collections.abc import Iterable

import torch
from jaxtyping import Float
from torch import Tensor, nn

from hf_hiergnn.graph.blocks import Mask, Nodes

# For each sentence: whether it opens a paragraph, whether it is a heading, and its log length.
Layout = Float[Tensor, "batch sentences 3"]

_STEPS = (0, 1, 2, 3, 4, 6, 10, 20)  # Distances between these share their weights.
_HIDDEN, _TRAITS, _BLOCKS_AT_ONCE = 32, 8, 8
# These few weights have much further to move than a matrix's, at the same learning rate.
_GAIN, _LARGEST = 8.0, 10.0


class LayoutScorer(nn.Module):
    """Log factors for the weights of edges and roots."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.distances = nn.Parameter(torch.empty(3, 2 * len(_STEPS) + 1, _HIDDEN))
        self.likeness = nn.Parameter(torch.empty(_HIDDEN))
        self.from_traits = nn.Linear(_TRAITS, 2 * _HIDDEN + 1)
        self.from_nodes = nn.Linear(width, 2 * _HIDDEN + 1, bias=False)
        self.output = nn.Parameter(torch.empty(_HIDDEN))

    def initial_values(self) -> dict[str, Tensor]:
        return {
            name: 0.03 * torch.randn(each.shape) for name, each in self.named_parameters("", False)
        }

    def forward(self, nodes: Nodes, layout: Layout, real: Mask) -> tuple[Tensor, Tensor]:
        parts: Iterable[tuple[Tensor, ...]] = [(nodes, layout, real)]
        if not torch.compiler.is_exporting():
            split = (each.split(_BLOCKS_AT_ONCE) for each in (nodes, layout, real))
            parts = zip(*split, strict=True)
        edges, roots = zip(*(self._scores(*part) for part in parts), strict=True)
        return torch.cat(edges).clamp(-_LARGEST, _LARGEST), torch.cat(roots).clamp(
            -_LARGEST, _LARGEST
        )

    def _scores(self, nodes: Nodes, layout: Layout, real: Mask) -> tuple[Tensor, Tensor]:
        opens, heading, length = layout.unbind(-1)
        places = torch.stack([real.cumsum(1), (opens > 0).cumsum(1), (heading > 0).cumsum(1)])
        apart = places[:, :, None, :] - places[:, :, :, None]
        steps = torch.bucketize(apart.abs(), apart.new_tensor(_STEPS)) * apart.sign() + len(_STEPS)
        hidden = sum(map(nn.functional.embedding, steps, self.distances))

        last = real & ~nn.functional.pad(real, (-1, 1))
        around = [nn.functional.pad(opens, (-1, 1)), nn.functional.pad(heading, (1, -1))]
        traits = [opens, heading, length, *around, last, places[0] == 1, 1 / places[0].clamp(min=1)]
        own = self.from_traits(torch.stack([each.to(nodes.dtype) for each in traits], -1))
        own = own + self.from_nodes(nodes) / _GAIN
        as_parent, as_child = own[..., 1:].chunk(2, -1)

        mean = (nodes * real[..., None]).sum(1, keepdim=True) / places[0, :, -1:, None].clamp(min=1)
        unit = nn.functional.normalize((nodes - mean).float(), dim=-1).to(nodes.dtype)
        hidden = hidden + 4 * (unit @ unit.mT)[..., None] * self.likeness
        hidden = nn.functional.gelu(_GAIN * (hidden + as_parent[:, :, None] + as_child[:, None]))
        return _GAIN * (hidden * self.output).sum(-1), _GAIN * own[..., 0]
