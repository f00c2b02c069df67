"""`plot_graph`, and the probabilities that it draws."""

import io
import json

import pytest
import torch
from support import tiny
from support.stories import story

import hf_hiergnn as hh
from hf_hiergnn.graph.parents import parents_in
from hf_hiergnn.graph.tree import TreeScorer


def drawn(figure, kind):
    return sum(line.get_gid() == kind for line in figure.axes[0].lines)


@pytest.mark.parametrize("count", [1, 9, 300])
def test_probabilities_are_those_of_the_whole_matrix(count):
    torch.manual_seed(0)
    scorer = TreeScorer(8, sparse=True, as_tree=True, sees_layout=False)
    scorer.load_state_dict(scorer.initial_values(), strict=False)
    tree = scorer(3 * torch.randn(1, count, 8), torch.ones(1, count, dtype=torch.bool))
    edges, roots = tree.edge_marginals()[0].detach(), tree.root_marginals()[0].detach()
    for child, (parent, probability, likely) in enumerate(parents_in(tree, count)):
        expected = roots[child] if parent is None else edges[parent, child]
        assert probability == pytest.approx(float(expected), abs=1e-5)
        assert all(edges[other, child] == pytest.approx(p, abs=1e-5) for other, p in likely)


@pytest.mark.parametrize("count", [1, 10, 200])
def test_each_sentence_has_a_readable_row(count):
    text = "It cost $5 or $\\6_^. " * (count > 1) + story(0, count)["article"]
    [result] = json.loads(json.dumps(hh.SummarizationPipeline(*tiny.bart())(text, explain=True)))
    figure, sentences = hh.plot_graph(result), result["sentences"]
    figure.savefig(io.BytesIO(), dpi=20)
    labels = figure.axes[1].texts
    assert [label.get_text()[:3] for label in labels[:1]] == ["1. "]
    assert len(labels) == len(sentences)
    row_points = 72 * figure.get_figheight() * figure.axes[1].get_position().height / len(labels)
    assert row_points > 1.3 * labels[0].get_fontsize()
    likely = [
        sentence["parent"] is not None and sentence["parent_probability"] > 1.01 / len(sentences)
        for sentence in sentences
    ]
    assert drawn(figure, "edge") == sum(likely) >= (count > 1)


def test_a_uniform_tree_has_parents_and_no_edge_is_drawn():
    model, tokenizer = tiny.bart()
    for scorer in model.get_encoder().graph.scorers:
        scorer.bilinear.data.zero_()
        scorer.root_weight.data.zero_()
    results = hh.SummarizationPipeline(model, tokenizer)(story(0, 8)["article"], explain=True)
    chances = [sentence["parent_probability"] for sentence in results[0]["sentences"]]
    assert chances == pytest.approx([1 / 8] * 8, abs=1e-4)
    figure = hh.plot_graph(results)
    assert drawn(figure, "edge") == drawn(figure, "root") == 0


def test_a_result_with_no_tree_is_refused():
    summarize = hh.SummarizationPipeline(*tiny.attn_gcn())
    for explain, cause in ((False, "explain=True"), (True, "no tree")):
        with pytest.raises(ValueError, match=cause):
            hh.plot_graph(summarize(story(0, 4)["article"], explain=explain))
