"""Message passing over the latent tree, and fusion of its hops (HierGNN, sections 3.2 and 3.3)."""

from typing import Protocol

import torch
from jaxtyping import Float
from torch import Tensor, nn

from hf_hiergnn.graph.blocks import Mask, Nodes
from hf_hiergnn.graph.layout import Layout
from hf_hiergnn.graph.linear import IdentityLinear, XavierLinear
from hf_hiergnn.graph.tree import Tree, TreeScorer

# Bounds how far attention is pushed from a sentence whose root probability is zero.
_SALIENCE_FLOOR = 0.1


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
        self.keep = IdentityLinear(width, width)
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
        self.project = _projection(input_width, width)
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
        self.fusion = IdentityLinear(depth * width, width) if settings.graph_fusion else None

    def forward(
        self, sentences: Nodes, mask: Mask, layout: Layout | None = None, centers: bool = True
    ) -> tuple[Nodes, tuple[Tree, ...]]:
        """Reason over the sentences. `centers` is the config's `graph_centering`."""
        hops = [self.project(_unit_scale(sentences) if centers else sentences)]
        trees: list[Tree] = []
        for depth, layer in enumerate(self.layers):
            if depth < len(self.scorers):
                scored = _centered(hops[-1], mask) if centers else hops[-1]
                trees.append(self.scorers[depth](scored, mask, layout))
            else:
                trees.append(trees[0])
            hops.append(layer(hops[-1], trees[-1]))
        if self.fusion is None:
            return hops[-1], tuple(trees)
        return self.fusion(torch.cat(hops[1:], dim=-1)) + hops[0], tuple(trees)


class SentenceTransformer(nn.Module):
    """The paper's SentTrans baseline: Transformer layers, of the graph's size, in its place."""

    def __init__(self, settings: GraphSettings, input_width: int, heads: int) -> None:
        super().__init__()
        width = settings.graph_width
        self.project = _projection(input_width, width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, heads, 3 * width // 2, settings.graph_dropout, batch_first=True
            )
            for _ in range(settings.graph_layers)
        )

    def forward(
        self, sentences: Nodes, mask: Mask, layout: Layout | None = None, centers: bool = True
    ) -> tuple[Nodes, tuple[Tree, ...]]:
        nodes = self.project(_unit_scale(sentences) if centers else sentences)
        for layer in self.layers:
            nodes = layer(nodes, src_key_padding_mask=~mask)
        return nodes, ()


def _projection(input_width: int, width: int) -> nn.Module:
    return nn.Identity() if input_width == width else XavierLinear(input_width, width)


def build_graph(settings: GraphSettings, input_width: int, heads: int) -> nn.Module:
    """Build the sentence graph that the settings describe."""
    if settings.graph_structure == "transformer":
        return SentenceTransformer(settings, input_width, heads)
    return HierGNN(settings, input_width)


def importance(trees: tuple[Tree, ...]) -> Float[Tensor, "batch sentences"]:
    """Average each sentence's root probability over the layers."""
    return torch.stack([tree.root_marginals() for tree in trees]).mean(0)


def salience(trees: tuple[Tree, ...], mask: Mask) -> Float[Tensor, "batch sentences"]:
    """Return the log of each sentence's importance over an even share, as a bias for attention."""
    relative = importance(trees) * mask.sum(1, keepdim=True)
    return ((relative + _SALIENCE_FLOOR) / (1 + _SALIENCE_FLOOR)).log()


def _unit_scale(sentences: Nodes) -> Nodes:
    """Give sentence vectors one size, whatever the backbone's states have."""
    return nn.functional.layer_norm(sentences, sentences.shape[-1:])


def _centered(sentences: Nodes, mask: Mask) -> Nodes:
    """Subtract each document's mean sentence vector, and scale what is left to unit variance.

    A document's sentence vectors are mostly that mean. Left in, it makes all scores nearly the
    same, and the tree uniform. Only the scorers go without it: nodes that summed to zero would let
    attention carry a sentence just as well by avoiding it.
    """
    wide = sentences.to(torch.promote_types(sentences.dtype, torch.float32))
    real = mask[..., None].to(wide.dtype)
    count = real.sum(1, keepdim=True).clamp(min=1)
    deviations = (wide - (wide * real).sum(1, keepdim=True) / count) * real
    variance = deviations.square().mean(2, keepdim=True).sum(1, keepdim=True) / count
    return (deviations * (variance + 1e-6).rsqrt()).to(sentences.dtype)
