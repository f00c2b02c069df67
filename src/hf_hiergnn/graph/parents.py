"""How sure a latent tree is of each sentence's parent, without its quadratic matrix."""

from typing import NamedTuple

import numpy as np

from hf_hiergnn.graph.best_tree import best_parents
from hf_hiergnn.graph.tree import Tree

_MOST_LIKELY = 5
_ROUNDING = 1.01  # of an even share


class Parent(NamedTuple):
    """A sentence's place in the best tree."""

    sentence: int | None
    probability: float  # of that parent or, for the root, of being the root
    likely: list[tuple[int, float]]  # the likeliest parents that beat chance, with their marginals


def parents_in(tree: Tree, sentences: int) -> list[Parent]:
    """Describe the parent of each of the first document's sentences."""
    edges, roots, block_edges, block_roots = (
        part[0].detach().cpu().double().numpy() for part in tree[:4]
    )
    blocks, places = np.divmod(tree.blocks.slots[0, :sentences].cpu().numpy(), roots.shape[1])
    sizes = np.bincount(blocks)
    firsts = np.cumsum(sizes) - sizes
    found = []
    for child, parent in enumerate(best_parents(tree, sentences)):
        block, place = blocks[child], places[child]
        column = edges[block, : sizes[block], place]
        even = _ROUNDING / sizes[block]
        likely = [
            (int(firsts[block] + row), float(column[row]))
            for row in np.argsort(-column)[:_MOST_LIKELY]
            if column[row] > even
        ]
        if parent is None:
            probability = roots[block, place] * block_roots[block]
        elif (above := blocks[parent]) == block:
            probability = column[places[parent]]
        else:  # Both are the roots of their blocks.
            probability = roots[above, places[parent]] * block_edges[above, block]
            probability *= roots[block, place]
            even /= sizes[above] * len(sizes)
        if parent is not None and probability > even and parent not in dict(likely):
            likely.append((parent, float(probability)))
        found.append(Parent(parent, float(probability), likely))
    return found
