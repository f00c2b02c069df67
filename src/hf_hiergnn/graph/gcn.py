"""A GCN over one graph for each attention head, with a gated readout (AttnGCN, Eq. 1 to 4)."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from hf_hiergnn.graph.blocks import Nodes

Edges = Int[Tensor, "batch edges 3"]  # head, from, to; in both directions, and -1 pads


class HeadGraphs:
    """Kipf and Welling's normalised adjacency, with self-loops, of each head's graph."""

    def __init__(self, edges: Edges, sentences: int, heads: int) -> None:
        first_nodes = sentences * torch.arange(edges.shape[0], device=edges.device)[:, None]
        real = edges[..., 0] >= 0
        head = edges[..., 0][real]
        self.sources, targets = ((edges[..., end] + first_nodes)[real] for end in (1, 2))
        self.heads, self.slots = heads, targets * heads + head
        degrees = edges.new_ones(edges.shape[0] * sentences * heads)
        degrees = degrees.index_add(0, self.slots, torch.ones_like(self.slots)).float()
        self.loop_weights = (1 / degrees).view(-1, heads, 1)
        self.weights = (degrees[self.slots] * degrees[self.sources * heads + head]).rsqrt()[:, None]

    def propagate(self, nodes: Nodes) -> Float[Tensor, "batch sentences heads*width"]:
        flat = nodes.flatten(0, 1)
        own = (self.loop_weights * flat[:, None]).flatten(0, 1)
        messages = self.weights * flat.index_select(0, self.sources)
        return (
            own.index_add(0, self.slots, messages)
            .view(*nodes.shape[:2], self.heads * nodes.shape[2])
            .to(nodes.dtype)
        )


class AttentionGCN(nn.Module):
    """All heads' graphs share each layer's weights, and their outputs are joined."""

    def __init__(self, width: int, heads: int, layer_widths: list[int], readout_width: int) -> None:
        super().__init__()
        joined = [width, *(heads * each for each in layer_widths)]
        self.layers = nn.ModuleList(map(nn.Linear, joined, layer_widths))
        self.gate = nn.Linear(joined[-1] + width, readout_width)
        self.value = nn.Linear(joined[-1], readout_width)

    def forward(self, sentences: Nodes, graphs: HeadGraphs) -> Nodes:
        nodes = sentences
        for layer in self.layers:
            nodes = graphs.propagate(layer(nodes)).relu()
        return self.gate(torch.cat([nodes, sentences], -1)).sigmoid() * self.value(nodes)
