import pytest
import torch
from support import tiny
from support.stories import TEXTS, stories, story
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForMaskedLM, Trainer, TrainingArguments

from hf_hiergnn import AttnGCNConfig
from hf_hiergnn import AttnGCNForExtractiveSummarization as AttnGCN


def test_the_paper_preset_has_a_head_of_half_a_million():
    with torch.device("meta"):
        head = AttnGCN(AttnGCNConfig()).head
    assert sum(weight.numel() for weight in head.parameters()) == pytest.approx(504_839, rel=0.1)


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
@pytest.mark.parametrize("with_head", [True, False])
def test_a_plain_encoder_loads_whole_and_round_trips(kind, with_head, tmp_path):
    config = AutoConfig.for_model(kind, vocab_size=400, pad_token_id=1, **tiny.BERT_SHAPE)
    plain = AutoModelForMaskedLM.from_config(config)
    (plain if with_head else plain.base_model).save_pretrained(tmp_path / "plain")
    model = AttnGCN.from_pretrained(tmp_path / "plain", graph_layer=1)
    assert_close(model.backbone.state_dict(), plain.base_model.state_dict())
    inputs = tiny.attn_gcn()[1](story(0, 30)["article"], return_tensors="pt")
    again = AttnGCN.from_pretrained(tiny.save(tmp_path / "ours", model))
    assert model(**inputs).logits.isfinite().all()
    assert_close(again(**inputs).logits, model(**inputs).logits)


@pytest.mark.parametrize("layer", [0, 1])
def test_edges_are_the_backbones_own_attention_over_a_threshold(layer):
    model, processor = tiny.attn_gcn(graph_layer=layer)
    inputs = processor(TEXTS[1], return_tensors="pt")
    ids, numbers = inputs["input_ids"], inputs["sentence_ids"]
    found = model.encode(ids, numbers)[1][0]
    model.backbone.set_attn_implementation("eager")
    attention = model.backbone(ids, token_type_ids=numbers % 2, output_attentions=True).attentions
    marks = ids[0] == processor.tokenizer.cls_token_id
    between = attention[layer][0][:, marks][:, :, marks]
    linked = between / between.sum(-1, keepdim=True) > 1 / marks.sum()
    assert_close(found, ((linked | linked.mT) & ~torch.eye(4, dtype=torch.bool)).nonzero())


def test_every_sentence_of_a_long_text_is_scored_in_one_graph():
    model, processor = tiny.attn_gcn()
    inputs = processor(story(0, 80)["article"], return_tensors="pt")
    assert model(**inputs).logits.shape == (1, 80)
    edges = model.encode(**inputs)[1][0]
    assert (edges[:, 1] - edges[:, 2]).abs().max() > 20


def test_the_control_uses_no_edges():
    (model, processor), (control, _) = tiny.attn_gcn(), tiny.attn_gcn(graph_edges=False)
    inputs = processor(TEXTS[1], return_tensors="pt")
    vectors, edges = model.encode(**inputs)
    alone = model(**inputs, sentence_vectors=vectors, edges=edges[:, :0]).logits
    assert_close(control(**inputs).logits, alone)
    assert not torch.allclose(model(**inputs).logits, alone)


def test_a_stock_trainer_learns_with_our_collator(tmp_path):
    model, processor = tiny.FAMILIES["attn-gcn"]()
    rows = [processor(row["article"], row["summary"]) for row in stories(32)]
    arguments = TrainingArguments(tmp_path, learning_rate=0.01, max_steps=20, use_cpu=True)
    trainer = Trainer(model, arguments, processor.collate, rows, rows)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before / 2
