import pytest
import torch
from safetensors.torch import save_file
from support import tiny
from support.stories import TEXTS, stories, story
from torch.testing import assert_close

from hf_hiergnn import HierGNNBartConfig
from hf_hiergnn import HierGNNBartForConditionalGeneration as HierGNNBart
from hf_hiergnn.compat import CACHE


@pytest.fixture
def batch():
    return tiny.batch_of(tiny.bart_tokenizer(), stories(3))


def test_the_large_model_has_the_papers_size():
    with torch.device("meta"):
        assert round(HierGNNBart(HierGNNBartConfig()).num_parameters() / 1e6) == 471


@pytest.mark.parametrize(
    "fields",
    [{}, {"attn_implementation": "eager"}, {"graph_attention": False}, {"graph_steering": True}],
    ids=str,
)
def test_a_plain_checkpoint_keeps_its_logits_and_summaries(folders, batch, fields):
    stock, model = tiny.stock_bart(), HierGNNBart.from_pretrained(folders["stock-bart"], **fields)
    assert all(weight.isfinite().all() for weight in model.parameters())
    assert_close(model(**batch).logits, stock(**batch).logits, atol=1e-4, rtol=1e-4)
    assert_close(model(**batch).loss, stock(**batch).loss)
    del batch["labels"]
    assert_close(model.generate(**batch), stock.generate(**batch))


@pytest.mark.parametrize("name", ["model.shared", "model.decoder.embed_tokens", "lm_head"])
def test_the_embedding_may_be_stored_under_any_of_its_names(tmp_path, batch, name):
    stock = tiny.stock_bart()
    stock.config.save_pretrained(tmp_path)
    weights, embedding = stock.state_dict(), stock.lm_head.weight.detach()
    others = {key: each for key, each in weights.items() if not each.is_set_to(embedding)}
    save_file(others | {f"{name}.weight": embedding}, tmp_path / "model.safetensors")
    model = HierGNNBart.from_pretrained(tmp_path)
    assert torch.equal(model.get_input_embeddings().weight, embedding)
    assert_close(model(**batch).logits, stock(**batch).logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("sparse", [True, False])
def test_a_few_steps_reach_every_graph_parameter(folders, batch, sparse):
    model = HierGNNBart.from_pretrained(folders["stock-bart"], graph_sparse=sparse).train()
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    for _ in range(3):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    graph = [each for each in model.named_parameters() if not model.is_backbone_weight(each[0])]
    assert graph
    assert [name for name, weight in graph if not weight.grad.any()] == []


@pytest.mark.parametrize("reentrant", [True, False])
def test_gradient_checkpointing_changes_no_gradient(batch, reentrant):
    plain, saving = (tiny.FAMILIES["bart"]()[0].train() for _ in range(2))
    saving.gradient_checkpointing_enable({"use_reentrant": reentrant})
    for model in (plain, saving):
        model(**batch).loss.backward()
    assert_close(*([weight.grad for weight in each.parameters()] for each in (plain, saving)))


def test_source_keys_are_held_once_a_document():
    model, tokenizer = tiny.bart()
    inputs = tokenizer(TEXTS[:2], padding=True, return_tensors="pt")
    cache = model.generate(**inputs, num_beams=4, return_dict_in_generate=True)[CACHE]
    assert cache.get_seq_length() > 4
    assert {len(keys) for keys, _ in cache.source_projections.values()} == {2}
    assert cache.cross_attention_cache.get_seq_length() == 0


def test_cross_attentions_equal_stock(folders, batch):
    stock = tiny.stock_bart(attn_implementation="eager")
    model = HierGNNBart.from_pretrained(folders["stock-bart"], attn_implementation="eager")
    found, expected = (each(**batch, output_attentions=True) for each in (model, stock))
    assert_close(found.cross_attentions, expected.cross_attentions)


def test_without_a_tokenizer_it_warns_and_names_the_call(batch, tmp_path):
    model = HierGNNBart.from_pretrained(tiny.save(tmp_path, tiny.stock_bart()))
    with pytest.warns(UserWarning, match="set_sentence_tokenizer"):
        model(**batch)


def test_new_tokens_get_flags(batch):
    model, tokenizer = tiny.bart()
    model.resize_token_embeddings(len(tokenizer) + 2)
    batch["input_ids"][0, 2] = len(tokenizer) + 1
    assert model(**batch, output_graph=True).root_marginals.shape[-1] == 5


def test_another_kind_of_checkpoint_is_refused(folders):
    with pytest.raises(ValueError, match="BART checkpoint"):
        HierGNNBart.from_pretrained(folders["stock-bert"])


def test_a_long_input_trains_in_one_graph_that_reaches_its_last_window():
    model, tokenizer = tiny.bart()
    batch = tiny.batch_of(tokenizer, [story(0, 50), story(1, 3)])
    assert batch["input_ids"].shape[1] > 3 * tiny.POSITIONS
    output = model(**batch, output_graph=True)
    assert output.root_marginals.shape[-1] == 50
    [gradient] = torch.autograd.grad(output.loss, output.encoder_last_hidden_state)
    assert gradient[0, -5:].any()
    alone = model(**tiny.batch_of(tokenizer, [story(1, 3)])).logits[0]
    assert_close(output.logits[1, : len(alone)], alone, atol=1e-4, rtol=1e-4)
