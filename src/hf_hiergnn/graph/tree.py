"""The latent tree over a document's sentences (HierGNN, section 3.1)."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from hf_hiergnn.graph.matrix_tree import matrix_tree_marginals

EPSILON = 1e-6
# The inverse is cubic, so longer documents get a tree a block and a tree over the blocks.
BLOCK_SENTENCES = 256

Nodes = Float[Tensor, "batch sentences width"]
Mask = Bool[Tensor, "batch sentences"]


class Tree(NamedTuple):
    """Marginals within blocks of sentences, and between the blocks' roots."""

    edges: Float[Tensor, "batch blocks size size"]
    roots: Float[Tensor, "batch blocks size"]
    block_edges: Float[Tensor, "batch blocks blocks"]
    block_roots: Float[Tensor, "batch blocks"]
    sparsity: Float[Tensor, "2"]  # the shares of edge and of root scores that the ReLU cut to zero
    sentences: int

    def root_marginals(self) -> Float[Tensor, "batch sentences"]:
        return (self.roots * self.block_roots[..., None]).flatten(1)[:, : self.sentences]

    def edge_marginals(self) -> Float[Tensor, "batch parents children"]:
        """Quadratic in size, so the layers never call it."""
        edges = torch.einsum("bvi,bvw,bwj->bviwj", self.roots, self.block_edges, self.roots)
        edges = edges + torch.diag_embed(self.edges.movedim(1, -1), dim1=1, dim2=3)
        return edges.flatten(3).flatten(1, 2)[:, : self.sentences, : self.sentences]

    def gather_from_children(self, nodes: Nodes) -> Nodes:
        """`edge_marginals() @ nodes`"""
        blocks = _in_blocks(nodes)
        roots = self.roots.to(nodes.dtype)[..., None]
        from_other_blocks = self.block_edges.to(nodes.dtype) @ (roots * blocks).sum(2)
        gathered = self.edges.to(nodes.dtype) @ blocks + roots * from_other_blocks[:, :, None]
        return gathered.flatten(1, 2)[:, : self.sentences]


def _in_blocks(values: Nodes) -> Float[Tensor, "batch blocks size width"]:
    size = min(values.shape[1], BLOCK_SENTENCES)
    return nn.functional.pad(values, (0, 0, 0, -values.shape[1] % size)).unflatten(1, (-1, size))


class TreeScorer(nn.Module):
    """Scores edges and roots, and sums over trees.

    With `as_tree=False` the same scores are only normalised, as in attention: a control that
    has every parameter and no tree.
    """

    def __init__(self, width: int, sparse: bool, as_tree: bool = True) -> None:
        super().__init__()
        self.sparse = sparse
        self.as_tree = as_tree
        self.parent = nn.Linear(width, width)
        self.child = nn.Linear(width, width)
        self.bilinear = nn.Parameter(torch.empty(width, width))
        self.root_weight = nn.Parameter(torch.empty(width))
        self.root_bias = nn.Parameter(torch.empty(1))

    def initial_values(self) -> dict[str, Tensor]:
        """Start where gradients flow: above zero for the ReLU, near zero for the tanh."""
        width = len(self.root_weight)
        return {
            "bilinear": torch.eye(width) / (1 if self.sparse else width),
            "root_weight": torch.randn(width) / width,
            "root_bias": torch.full((1,), float(self.sparse)),
        }

    def forward(self, nodes: Nodes, mask: Mask) -> Tree:
        blocks, real = _in_blocks(nodes), _in_blocks(mask[..., None])[..., 0]
        edges, roots, sparsity = self._marginals(blocks.flatten(0, 1), real.flatten(0, 1))
        edges, roots = edges.unflatten(0, real.shape[:2]), roots.view(real.shape)
        if real.shape[1] == 1:
            block_edges, block_roots = (
                roots.new_zeros(len(roots), 1, 1),
                roots.new_ones(len(roots), 1),
            )
        else:
            block_nodes = (roots.to(nodes.dtype)[..., None] * blocks).sum(2)
            block_edges, block_roots, _ = self._marginals(block_nodes, real.any(2))
        return Tree(edges, roots, block_edges, block_roots, sparsity, nodes.shape[1])

    def _marginals(self, nodes: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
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
        if self.as_tree:
            return *matrix_tree_marginals(edges, roots, real), sparsity
        return _normalised(edges * pairs), _normalised(roots * real), sparsity

    def _weights(self, scores: Tensor) -> Tensor:
        return scores.relu() + EPSILON if self.sparse else scores.tanh().exp()


def _share_cut(weights: Tensor, used: Tensor) -> Tensor:
    return ((weights <= EPSILON) & used).sum() / used.sum().clamp(min=1)


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(1, keepdim=True).clamp(min=EPSILON)
