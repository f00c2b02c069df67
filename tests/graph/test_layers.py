import pytest
import torch
from support import tiny
from torch.testing import assert_close

from hf_hiergnn import matrix_tree_marginals
from hf_hiergnn.graph.best_tree import best_parents
from hf_hiergnn.graph.blocks import BLOCK_SENTENCES
from hf_hiergnn.graph.gcn import AttentionGCN, HeadGraphs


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


@pytest.mark.parametrize("sparse", [True, False])
def test_the_scorer_follows_the_papers_equations(sparse):
    scorer = tiny.bart(graph_sparse=sparse)[0].get_encoder().graph.scorers[0]
    torch.nn.init.normal_(scorer.bilinear, std=0.02)  # Not symmetric, so direction shows.
    nodes = torch.randn(1, 4, 32)
    parents, children = scorer.parent(nodes[0]).relu(), scorer.child(nodes[0]).relu()
    edges = torch.stack([torch.stack([p @ scorer.bilinear @ c for c in children]) for p in parents])
    roots = torch.stack([p @ scorer.root_weight + scorer.root_bias[0] for p in parents])
    weights = [each.relu() + 1e-6 if sparse else each.tanh().exp() for each in (edges, roots)]
    tree = scorer(nodes, torch.ones(1, 4, dtype=torch.bool))
    expected = matrix_tree_marginals(*(each[None] for each in weights))
    assert_close((tree.edge_marginals(), tree.root_marginals()), expected, atol=1e-4, rtol=1e-4)


def test_fusion_projects_every_hop_and_adds_the_sentences():
    graph = tiny.bart()[0].get_encoder().graph
    sentences, mask = torch.randn(1, 4, 32), torch.ones(1, 4, dtype=torch.bool)

    def hop(depth, nodes):
        centered = nodes - nodes.mean(1)
        tree = graph.scorers[depth](centered / centered.square().mean().sqrt(), mask)
        return graph.layers[depth](nodes, tree)

    scaled = torch.layer_norm(sentences, [32])
    first = hop(0, scaled)
    second = hop(1, first)
    one, other = graph.fusion.weight.chunk(2, dim=1)
    expected = first @ one.T + second @ other.T + graph.fusion.bias + scaled
    assert_close(graph(sentences, mask)[0], expected, atol=1e-4, rtol=1e-4)


def test_the_readout_gates_the_heads_outputs_by_the_sentences():
    torch.manual_seed(0)
    gcn, sentences = AttentionGCN(4, 2, [3], 5), torch.randn(1, 2, 4)
    linked_in_second_head = torch.tensor([[[1, 0, 1], [1, 1, 0]]])
    own = gcn.layers[0](sentences)
    joined = torch.cat([own, own.mean(1, keepdim=True).expand_as(own)], -1).relu()
    expected = gcn.gate(torch.cat([joined, sentences], -1)).sigmoid() * gcn.value(joined)
    assert_close(gcn(sentences, HeadGraphs(linked_in_second_head, 2, 2)), expected)
