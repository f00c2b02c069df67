import torch
from support import tiny
from torch.testing import assert_close

from hf_hiergnn.graph.best_tree import best_parents
from hf_hiergnn.graph.gcn import HeadGraphs
from hf_hiergnn.graph.tree import BLOCK_SENTENCES


def test_blocks_of_a_long_document_form_one_tree():
    graph = tiny.bart()[0].get_encoder().graph
    count = 2 * BLOCK_SENTENCES + 9
    nodes = torch.randn(1, count, 32)
    tree = graph(nodes, torch.ones(1, count, dtype=torch.bool))[1][0]
    edges, roots = tree.edge_marginals(), tree.root_marginals()
    assert_close(edges.sum(1) + roots, torch.ones(1, count), atol=1e-4, rtol=0)
    assert_close(roots.sum(), torch.tensor(1.0))
    assert_close(tree.gather_from_children(nodes), edges @ nodes, atol=1e-4, rtol=0)
    parents = best_parents(tree, count)
    reached = {parents.index(None)}
    while more := {node for node in range(count) if parents[node] in reached} - reached:
        reached |= more
    assert len(reached) == count


def test_reasoning_layer_follows_the_papers_equations():
    graph = tiny.bart()[0].get_encoder().graph
    nodes, layer = torch.randn(1, 4, 32), graph.layers[0]
    tree = graph.scorers[0](nodes, torch.ones(1, 4, dtype=torch.bool))
    edges, roots = tree.edge_marginals()[0], tree.root_marginals()[0]
    for i, node in enumerate(nodes[0]):
        children = sum(edges[i, k] * nodes[0, k] for k in range(4))
        update = (1 - roots[i]) * layer.keep(node) + roots[i] * children
        gate = layer.gate(torch.cat([update, node])).sigmoid()
        assert_close(layer(nodes, tree)[0, i], layer.norm(gate * update.tanh() + (1 - gate) * node))


def test_sparse_propagation_equals_the_normalised_adjacency():
    torch.manual_seed(0)
    upper = (torch.rand(3, 5, 5) < 0.4).triu(1)
    linked, nodes = upper | upper.mT, torch.randn(1, 5, 4)
    looped = linked + torch.eye(5)
    scale = looped.sum(-1).rsqrt()
    expected = (scale[:, :, None] * looped * scale[:, None]) @ nodes
    found = HeadGraphs(linked.nonzero()[None], 5, 3).propagate(nodes)
    assert_close(found[0], expected.transpose(0, 1).flatten(1))
