"""The latent tree over a document's sentences (HierGNN, section 3.1)."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from hf_hiergnn.graph.blocks import Blocks, Mask, Nodes
from hf_hiergnn.graph.layout import Layout, LayoutScorer
from hf_hiergnn.graph.linear import XavierLinear, xavier
from hf_hiergnn.graph.matrix_tree import unchecked_marginals

EPSILON = 1e-6


class Tree(NamedTuple):
    """Marginals within blocks of sentences, and between the blocks' roots."""

    edges: Float[Tensor, "batch blocks size size"]
    roots: Float[Tensor, "batch blocks size"]
    block_edges: Float[Tensor, "batch blocks blocks"]
    block_roots: Float[Tensor, "batch blocks"]
    sparsity: Float[Tensor, "2"]  # the shares of edge and of root scores that the ReLU cut to zero
    blocks: Blocks

    def row(self, index: int) -> "Tree":
        edges, roots, block_edges, block_roots = (each[index : index + 1] for each in self[:4])
        blocks = self.blocks._replace(slots=self.blocks.slots[index : index + 1])
        return Tree(edges, roots, block_edges, block_roots, self.sparsity, blocks)

    def root_marginals(self) -> Float[Tensor, "batch sentences"]:
        return self.blocks.collect((self.roots * self.block_roots[..., None])[..., None])[..., 0]

    def edge_marginals(self) -> Float[Tensor, "batch parents children"]:
        """Quadratic in size, so the layers never call it."""
        edges = torch.einsum("bvi,bvw,bwj->bviwj", self.roots, self.block_edges, self.roots)
        edges = edges + torch.diag_embed(self.edges.movedim(1, -1), dim1=1, dim2=3)
        by_parent = self.blocks.collect(edges.flatten(3))
        return self.blocks.collect(by_parent.mT.unflatten(1, self.roots.shape[1:])).mT

    def gather_from_children(self, nodes: Nodes) -> Nodes:
        """Compute `edge_marginals() @ nodes`."""
        blocks = self.blocks.deal(nodes)
        roots = self.roots.to(nodes.dtype)[..., None]
        from_other_blocks = self.block_edges.to(nodes.dtype) @ (roots * blocks).sum(2)
        gathered = self.edges.to(nodes.dtype) @ blocks + roots * from_other_blocks[:, :, None]
        return self.blocks.collect(gathered)


class TreeScorer(nn.Module):
    """Scores edges and roots, and sums over trees.

    With `as_tree=False` the same scores are only normalised, as in attention: a control that
    has every parameter and no tree.
    """

    def __init__(self, width: int, sparse: bool, as_tree: bool, sees_layout: bool) -> None:
        super().__init__()
        self.sparse = sparse
        self.as_tree = as_tree
        self.parent = XavierLinear(width, width)
        self.child = XavierLinear(width, width)
        self.bilinear = nn.Parameter(torch.empty(width, width))
        self.root_weight = nn.Parameter(torch.empty(width))
        self.root_bias = nn.Parameter(torch.empty(1))
        self.layout = LayoutScorer(width) if sees_layout else None

    def initial_values(self) -> dict[str, Tensor]:
        """Start from Xavier, as the authors do: the ReLU cuts about half the edges, and few roots.

        The tanh gets scores of about unit size, where it still passes a gradient.
        """
        width = len(self.root_weight)
        return {
            "bilinear": xavier(width, width) / (1 if self.sparse else width**0.5),
            "root_weight": torch.randn(width) / width**0.5 / 2,
            "root_bias": torch.full((1,), float(self.sparse)),
        }

    def forward(self, nodes: Nodes, mask: Mask, layout: Layout | None = None) -> Tree:
        if layout is None:
            blocks, layout = Blocks.even(mask), nodes[..., :0]
        else:
            blocks = Blocks.by_section(mask, layout[..., 1] > 0)
        grid, real = blocks.deal(nodes), blocks.deal(mask[..., None])[..., 0]
        edges, roots, sparsity = self._marginals(
            grid.flatten(0, 1), real.flatten(0, 1), blocks.deal(layout).flatten(0, 1)
        )
        edges, roots = edges.unflatten(0, real.shape[:2]), roots.view(real.shape)
        if blocks.number == 1:
            alone = roots.new_ones(roots.shape[0], 1)
            return Tree(edges, roots, 0 * alone[..., None], alone, sparsity, blocks)
        # Each block then stands as a paragraph of one sentence: its root.
        block_nodes = (roots.to(nodes.dtype)[..., None] * grid).sum(2)
        as_paragraphs = layout.new_tensor([1, 0, 0]).expand(*real.shape[:2], -1)
        block_edges, block_roots, _ = self._marginals(block_nodes, real.any(2), as_paragraphs)
        return Tree(edges, roots, block_edges, block_roots, sparsity, blocks)

    def _marginals(self, nodes: Nodes, real: Mask, layout: Layout) -> tuple[Tensor, Tensor, Tensor]:
        parents, children = self.parent(nodes).relu(), self.child(nodes).relu()
        # The bilinear form overflows float16, and both half types lose the epsilon.
        wide = torch.promote_types(nodes.dtype, torch.float32)
        with torch.autocast(nodes.device.type, enabled=False):
            parents, children = parents.to(wide), children.to(wide)
            edges = self._weights(parents @ self.bilinear.to(wide) @ children.mT)
            roots = self._weights(parents @ self.root_weight.to(wide) + self.root_bias.to(wide))

        pairs = real[:, :, None] & real[:, None, :]
        pairs = pairs & ~torch.eye(real.shape[1], dtype=torch.bool, device=real.device)
        sparsity = torch.stack([_share_cut(edges, pairs), _share_cut(roots, real)])
        if self.layout is not None:
            for_edges, for_roots = self.layout(nodes, layout, real)
            edges, roots = edges * for_edges.to(wide).exp(), roots * for_roots.to(wide).exp()
        if self.as_tree:
            return *unchecked_marginals(edges, roots, real), sparsity
        return _normalised(edges * pairs), _normalised(roots * real), sparsity

    def _weights(self, scores: Tensor) -> Tensor:
        return scores.relu() + EPSILON if self.sparse else scores.tanh().exp()


def _share_cut(weights: Tensor, used: Tensor) -> Tensor:
    return ((weights <= EPSILON) & used).sum() / used.sum().clamp(min=1)


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True).clamp(min=EPSILON)
