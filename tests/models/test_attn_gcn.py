import pytest
import torch
from support import tiny
from support.stories import TEXTS, stories, story
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForMaskedLM, Trainer, TrainingArguments

from hf_hiergnn import AttnGCNConfig
from hf_hiergnn import AttnGCNForExtractiveSummarization as AttnGCN
from hf_hiergnn.models.attn_gcn.losses import fact_loss
from hf_hiergnn.models.attn_gcn.restatements import restatements_of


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


def test_without_context_each_vector_is_the_backbones_for_that_sentence_alone():
    model, processor = tiny.documents_gcn()
    inputs = processor([story(0, 70)["article"], TEXTS[1]], return_tensors="pt")
    vectors, _ = model.encode(**inputs)
    for row, (ids, numbers) in enumerate(zip(inputs.input_ids, inputs.sentence_ids, strict=True)):
        for number in range(numbers.max() + 1):
            alone = model.backbone(ids[numbers == number][None], output_hidden_states=True)
            last, middle = alone.last_hidden_state[0], alone.hidden_states[1][0]
            parts = last.mean(0), middle.mean(0), middle[1:4].mean(0), middle[-2]
            assert_close(vectors[row, number], torch.cat(parts), atol=1e-5, rtol=1e-4)


def test_training_and_saving_leave_the_classifier_of_faults_as_it_was_fitted(tmp_path):
    model, processor = tiny.documents_gcn()
    batch = tiny.batch_of(processor, stories(2))
    before = model(**batch)
    before.loss.backward()
    torch.optim.AdamW(model.head.parameters(), lr=0.1).step()
    after = AttnGCN.from_pretrained(tiny.save(tmp_path, model))(**batch)
    assert not torch.allclose(after.logits, before.logits)
    assert before.fault_logits.std() > 0
    assert_close(after.fault_logits, before.fault_logits)


def test_restatement_edges_join_equal_sentences_that_are_far_apart():
    vectors = torch.eye(8)[[0, 1, 1, 2, 3, 4, 0, 5, 0]][None]
    real = torch.arange(9)[None] < 8
    [edges] = restatements_of(vectors, torch.eye(9)[None], real).edges
    assert edges[edges[:, 0] >= 0].tolist() == [[0, 0, 6], [0, 6, 0]]


@pytest.mark.parametrize("has_edges", [True, False])
def test_only_through_the_edges_does_a_restatement_change_a_score(has_edges):
    # A form is read against the document's mean one, which any sentence moves.
    formless = {"form_layer": 0, "fault_classifier": False}
    model, processor = tiny.documents_gcn(graph_edges=has_edges, **formless)
    text = story(3, 9)["article"]
    endings = text.partition(". ")[0] + ".", "The town was calm."
    scores = [
        model(**processor(f"{text} {each}", return_tensors="pt")).logits[0, 0] for each in endings
    ]
    assert torch.allclose(*scores, atol=1e-6) != has_edges


def test_the_fact_loss_is_met_by_any_one_sentence_that_states_each_fact():
    facts = torch.tensor([0, 1, 1, 0])
    losses = [fact_loss(30 * row, facts).item() for row in torch.eye(4)]
    assert losses[1] == losses[2] == pytest.approx(0, abs=1e-3)
    assert min(losses[0], losses[3]) > 100
    assert fact_loss(torch.ones(4), torch.zeros_like(facts)) == 0
