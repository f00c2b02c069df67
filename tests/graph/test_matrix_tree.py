from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from hf_hiergnn import matrix_tree_marginals
from hf_hiergnn.graph.best_tree import best_single_root_tree

seeds = st.integers(0, 10_000)


def all_trees(size):
    """Each node's parent, where the one root is its own."""
    for parents in product(range(size), repeat=size):
        tops = list(range(size))
        for _ in range(size):
            tops = [parents[node] for node in tops]
        if len(set(tops)) == 1:
            yield parents


TREES = {size: torch.tensor(list(all_trees(size))) for size in range(1, 7)}


def weights(seed, size, zeros=0.0):
    generator = torch.Generator().manual_seed(seed)
    values = torch.rand(2, size + 1, size, generator=generator, dtype=torch.float64)
    kept = values[0] * (values[1] >= zeros) + 1e-6
    return kept[None, :-1], kept[None, -1]


def parts_of_each_tree(edges, roots):
    table = edges.diagonal_scatter(roots)
    return table[TREES[len(roots)], torch.arange(len(roots))]


@given(seeds, st.integers(1, 6), st.sampled_from([0.0, 0.8]))
def test_marginals_equal_a_sum_over_all_trees(seed, size, zeros):
    edges, roots = weights(seed, size, zeros)
    chances = parts_of_each_tree(edges[0], roots[0]).prod(1)
    uses = torch.nn.functional.one_hot(TREES[size], size).double()
    expected = torch.einsum("t,tji->ij", chances / chances.sum(), uses)
    found_edges, found_roots = matrix_tree_marginals(edges, roots)
    assert_close(found_roots[0], expected.diagonal(), atol=1e-7, rtol=0)
    assert_close(found_edges[0], expected.fill_diagonal_(0), atol=1e-7, rtol=0)


def test_gradients_match_finite_differences():
    inputs = [(each + 0.1).requires_grad_() for each in weights(0, 4)]
    assert torch.autograd.gradcheck(matrix_tree_marginals, inputs)


@given(seeds, st.lists(st.booleans(), min_size=2, max_size=9).filter(any))
def test_padding_changes_nothing(seed, real):
    edges, roots = weights(seed, len(real), 0.7)
    mask = torch.tensor(real)
    alone = matrix_tree_marginals(edges[:, mask][:, :, mask], roots[:, mask])
    padded = matrix_tree_marginals(edges, roots, mask[None])
    assert_close((padded[0][:, mask][:, :, mask], padded[1][:, mask]), alone)
    assert not padded[0][:, ~mask].any()
    assert not padded[1][:, ~mask].any()


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_all_zero_weights_give_valid_marginals_and_finite_gradients(size, dtype):
    inputs = [
        torch.zeros(shape, dtype=dtype, requires_grad=True)
        for shape in ((1, size, size), (1, size))
    ]
    edges, roots = matrix_tree_marginals(*inputs)
    assert_close((edges.sum(1) + roots).float(), torch.ones(1, size), atol=0.01, rtol=0)
    (edges[0, 0].sum() + roots[0, 0]).backward()
    assert all(each.grad.isfinite().all() for each in inputs)


@given(seeds, st.sampled_from([30, 150]))
def test_large_sparse_float32_weights_still_sum_to_one(seed, size):
    edges, roots = ((each - 1e-6).float() * 1e4 + 1e-6 for each in weights(seed, size, 0.97))
    edges, roots = matrix_tree_marginals(edges.abs(), roots.abs())
    assert_close(edges.sum(1) + roots, torch.ones(1, size), atol=1e-3, rtol=0)


def test_bad_weights_are_refused():
    with pytest.raises(ValueError, match="negative"):
        matrix_tree_marginals(-torch.ones(1, 2, 2), torch.ones(1, 2))
    with pytest.raises(ValueError, match="shapes"):
        matrix_tree_marginals(torch.ones(2, 2), torch.ones(2))


@given(seeds, st.integers(1, 6))
def test_best_tree_is_the_best_of_all_trees(seed, size):
    edges, roots = (each[0] for each in weights(seed, size))
    best = TREES[size][parts_of_each_tree(edges, roots).sum(1).argmax()].tolist()
    found = best_single_root_tree(np.array(edges.tolist()), np.array(roots.tolist()))
    assert [node if parent is None else parent for node, parent in enumerate(found)] == best
