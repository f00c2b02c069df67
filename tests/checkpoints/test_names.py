import logging
import shutil
import socket

import pytest
from transformers import AutoModel, AutoTokenizer, pipeline

import hf_hiergnn as hh


def test_a_bundled_name_needs_no_network_and_a_folder_of_that_name_wins(
    tiny_bundles, folders, tmp_path, monkeypatch
):
    tried = []
    monkeypatch.setattr(
        socket.socket,
        "connect",
        lambda *args: tried.append(args) or pytest.fail("used the network"),
    )
    monkeypatch.chdir(tmp_path)
    assert pipeline("summarization", "attngcn-documents").model.config.graph_layout
    assert hh.AttnGCNForExtractiveSummarization.from_pretrained("attngcn-news").config.word_dim == 8
    assert hh.AttnGCNProcessor.from_pretrained("attngcn-news")("A map.")["input_ids"]
    assert (
        hh.HierGNNBartForConditionalGeneration.from_pretrained(
            "hiergnn-bart-cnn", dropout=0.2
        ).config.dropout
        == 0.2
    )
    shutil.copytree(folders["pointer"], "attngcn-news")
    assert pipeline("summarization", "attngcn-news").model.config.model_type == "hiergnn-pointer"
    assert hh.load_bundled("attngcn-news")[0].config.model_type == "attn-gcn"
    assert not tried
    with pytest.raises(ValueError, match="attn-gcn"):
        hh.HierGNNBartForConditionalGeneration.from_pretrained("attngcn-documents")


def test_a_plain_bart_gets_one_line_and_a_damaged_checkpoint_the_whole_table(
    folders, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    model = hh.HierGNNBartForConditionalGeneration.from_pretrained(folders["stock-bart"])
    assert ["gets a new one" in each for each in caplog.messages] == [True]
    weights = {name: each for name, each in model.state_dict().items() if "fusion" not in name}
    model.save_pretrained(tmp_path, state_dict=weights)
    type(model).from_pretrained(tmp_path)
    assert "graph.fusion.weight" in caplog.text


@pytest.mark.pretrained
def test_the_auto_classes_take_a_bundled_name():
    tokenizer = AutoTokenizer.from_pretrained("hiergnn-bart-cnn")
    assert tokenizer("A map.") == AutoTokenizer.from_pretrained("facebook/bart-large-cnn")("A map.")
    assert AutoModel.from_pretrained("attngcn-documents").config.word_rates
