"""The single tree with the most expected correct parents (Chu and Liu, 1965; Edmonds, 1967)."""

import numpy as np
from numpy.typing import NDArray

from hf_hiergnn.graph.tree import Tree


def best_parents(tree: Tree, sentences: int) -> list[int | None]:
    """Return each sentence's parent in the first document's best tree, and None for the root."""
    edges, roots, block_edges, block_roots = (
        part[0].detach().cpu().double().numpy() for part in tree[:4]
    )
    parents: list[int | None] = []
    block_heads = []
    for block, count in enumerate(
        np.bincount(tree.blocks.slots[0, :sentences].cpu() // roots.shape[1])
    ):
        first = len(parents)
        local = best_single_root_tree(edges[block, :count, :count], roots[block, :count])
        block_heads.append(first + local.index(None))
        parents += [None if parent is None else first + parent for parent in local]
    count = len(block_heads)
    above = best_single_root_tree(block_edges[:count, :count], block_roots[:count])
    for head, parent in zip(block_heads, above, strict=True):
        parents[head] = None if parent is None else block_heads[parent]
    return parents


def best_single_root_tree(edges: NDArray, roots: NDArray) -> list[int | None]:
    """Maximise the sum of `edges[parent, child]` and `roots[root]`, all between 0 and 1."""
    count = len(roots)
    scores = np.full((count + 1, count + 1), -np.inf)
    scores[1:, 1:] = edges
    # Node 0 stands above the root. A second edge from it costs more than any tree gains.
    scores[0, 1:] = roots - (count + 1)
    np.fill_diagonal(scores, -np.inf)
    return [int(parent) - 1 if parent else None for parent in _arborescence(scores)[1:]]


def _arborescence(scores: NDArray) -> NDArray:
    """Take each node's best parent; contract a cycle, if there is one, and solve again."""
    parents = scores.argmax(0)
    cycle = _find_cycle(parents)
    if cycle is None:
        return parents
    rest = np.setdiff1d(np.arange(len(scores)), cycle)
    entering = scores[np.ix_(rest, cycle)] - scores[parents[cycle], cycle]
    leaving = scores[np.ix_(cycle, rest)]
    contracted = np.block(
        [
            [scores[np.ix_(rest, rest)], entering.max(1, keepdims=True)],
            [leaving.max(0, keepdims=True), np.full((1, 1), -np.inf)],
        ]
    )
    *outer, entry = _arborescence(contracted)
    for node, parent in enumerate(outer):
        parents[rest[node]] = (
            rest[parent] if parent < len(rest) else cycle[leaving[:, node].argmax()]
        )
    parents[cycle[entering[entry].argmax()]] = rest[entry]
    return parents


def _find_cycle(parents: NDArray) -> NDArray | None:
    ancestors = parents
    for _ in range(len(parents).bit_length()):
        ancestors = ancestors[ancestors]
    if not ancestors.any():
        return None
    cycle = [ancestors.max()]
    while parents[cycle[-1]] != cycle[0]:
        cycle.append(parents[cycle[-1]])
    return np.array(cycle)
