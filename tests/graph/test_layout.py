import torch
from support import tiny
from support.stories import report, story
from torch.testing import assert_close

from hf_hiergnn import SummarizationPipeline
from hf_hiergnn.models.attn_gcn.structure import structure_of


def test_paragraphs_and_headings_are_read_off_the_tokens():
    model, tokenizer = tiny.bart()
    ids = tokenizer(
        "The map\n\nIt was lost. It was found.\n\nWe left.", return_tensors="pt"
    ).input_ids
    finder = model.get_encoder().sentences
    assert finder.layout(ids, finder(ids))[0, :, :2].tolist() == [[1, 1], [1, 0], [0, 0], [1, 0]]


def test_a_long_documents_tree_follows_its_sections_and_links_them():
    [result] = SummarizationPipeline(*tiny.bart(graph_layout=True))(
        report(20).partition("|")[0], explain=True
    )
    sentences = result["sentences"]
    leaving = [
        each["section"]
        for each in sentences
        if each["parent"] is not None and sentences[each["parent"]]["section"] != each["section"]
    ]
    assert [each["parent"] for each in sentences].count(None) == 1
    assert len(set(leaving)) >= 20
    assert max(map(leaving.count, leaving)) <= 2


@torch.no_grad()
def test_section_blocks_give_valid_marginals_whatever_is_beside_them():
    model, tokenizer = tiny.bart(graph_layout=True)
    texts = [report(16), story(0, 4)["article"]]
    both = model.get_encoder()(**tokenizer(texts, padding=True, return_tensors="pt"))
    for row, text in enumerate(texts):
        alone = model.get_encoder()(**tokenizer(text, return_tensors="pt"))
        tree, count = alone.trees[-1], alone.nodes.shape[1]
        assert_close(
            tree.edge_marginals().sum(1) + tree.root_marginals(),
            torch.ones(1, count),
            atol=1e-4,
            rtol=0,
        )
        assert_close(
            tree.gather_from_children(alone.nodes),
            tree.edge_marginals() @ alone.nodes,
            atol=1e-4,
            rtol=0,
        )
        assert_close(both.nodes[row, :count], alone.nodes[0], atol=1e-3, rtol=0)


def test_a_documents_own_edges():
    ids = torch.tensor([10, 11, 20, 21, 30, 31, 10, 11, 50, 51])
    layout = torch.tensor([[0, 1, 0, 0]] * 3 + [[1, 1, 0, 0], [2, 2, 0, 0]])
    edges = structure_of(ids[None], torch.arange(10)[None] // 2, layout[None], ids[None, :0]).edges
    edges = [each for each in edges[0].tolist() if each[0] >= 0]
    found = [
        {(a, b) for kind, a, b in edges if kind == relation and a < b} for relation in range(4)
    ]
    assert found == [
        {(0, 1), (1, 2), (2, 3), (3, 4)},
        {(0, 1), (0, 2), (1, 2)},
        {(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)},
        {(0, 3)},
    ]
    assert all([kind, b, a] in edges for kind, a, b in edges)
