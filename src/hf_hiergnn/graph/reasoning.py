"""Message passing over the latent tree, and fusion of its hops (HierGNN, sections 3.2 and 3.3)."""

from typing import Protocol

import torch
from jaxtyping import Float
from torch import Tensor, nn

from hf_hiergnn.graph.blocks import Mask, Nodes
from hf_hiergnn.graph.layout import Layout
from hf_hiergnn.graph.tree import Tree, TreeScorer


class GraphSettings(Protocol):
    """The config fields that the graph reads."""

    graph_layers: int
    graph_reasoning: str
    graph_structure: str
    graph_sparse: bool
    graph_fusion: bool
    graph_layout: bool
    graph_dropout: float

    @property
    def graph_width(self) -> int: ...


class ReasoningLayer(nn.Module):
    """A likely root gathers from its children, any other sentence keeps to itself."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.keep = nn.Linear(width, width)
        self.gate = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, nodes: Nodes, tree: Tree) -> Nodes:
        root = tree.root_marginals().to(nodes.dtype)[..., None]
        update = (1 - root) * self.keep(nodes) + root * tree.gather_from_children(nodes)
        gate = self.gate(torch.cat([update, nodes], dim=-1)).sigmoid()
        return self.dropout(self.norm(gate * update.tanh() + (1 - gate) * nodes))


class HierGNN(nn.Module):
    """Sentence vectors in; nodes and each layer's tree out."""

    def __init__(self, settings: GraphSettings, input_width: int) -> None:
        super().__init__()
        width, depth = settings.graph_width, settings.graph_layers
        self.project = nn.Identity() if input_width == width else nn.Linear(input_width, width)
        self.scorers = nn.ModuleList(
            TreeScorer(
                width,
                settings.graph_sparse,
                settings.graph_structure == "tree",
                settings.graph_layout,
            )
            for _ in range(depth if settings.graph_reasoning == "independent" else 1)
        )
        self.layers = nn.ModuleList(
            ReasoningLayer(width, settings.graph_dropout) for _ in range(depth)
        )
        self.fusion = nn.Linear(depth * width, width) if settings.graph_fusion else None

    def forward(
        self, sentences: Nodes, mask: Mask, layout: Layout | None = None
    ) -> tuple[Nodes, tuple[Tree, ...]]:
        hops = [self.project(sentences)]
        trees: list[Tree] = []
        for depth, layer in enumerate(self.layers):
            shared = depth >= len(self.scorers)
            trees.append(trees[0] if shared else self.scorers[depth](hops[-1], mask, layout))
            hops.append(layer(hops[-1], trees[-1]))
        if self.fusion is None:
            return hops[-1], tuple(trees)
        return self.fusion(torch.cat(hops[1:], dim=-1)) + hops[0], tuple(trees)


class SentenceTransformer(nn.Module):
    """The paper's SentTrans baseline: Transformer layers, of the graph's size, in its place."""

    def __init__(self, settings: GraphSettings, input_width: int, heads: int) -> None:
        super().__init__()
        width = settings.graph_width
        self.project = nn.Identity() if input_width == width else nn.Linear(input_width, width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, heads, 3 * width // 2, settings.graph_dropout, batch_first=True
            )
            for _ in range(settings.graph_layers)
        )

    def forward(
        self, sentences: Nodes, mask: Mask, layout: Layout | None = None
    ) -> tuple[Nodes, tuple[Tree, ...]]:
        nodes = self.project(sentences)
        for layer in self.layers:
            nodes = layer(nodes, src_key_padding_mask=~mask)
        return nodes, ()


def build_graph(settings: GraphSettings, input_width: int, heads: int) -> nn.Module:
    """Build the sentence graph that the settings describe."""
    if settings.graph_structure == "transformer":
        return SentenceTransformer(settings, input_width, heads)
    return HierGNN(settings, input_width)


def importance(trees: tuple[Tree, ...]) -> Float[Tensor, "batch sentences"]:
    """Average each sentence's root probability over the layers."""
    return torch.stack([tree.root_marginals() for tree in trees]).mean(0)
