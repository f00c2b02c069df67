"""The graph learns from the summary loss alone, under the stock trainer's default optimizer."""

import pytest
import torch
from support import tiny
from support.stories import story
from torch.testing import assert_close
from transformers import BartConfig, BartForConditionalGeneration, Seq2SeqTrainer, set_seed
from transformers import Seq2SeqTrainingArguments as Arguments

import hf_hiergnn as hh

SENTENCES, WORDS, TOPICS = 6, range(4, 8), range(8, 12)


def planted(count):
    """Sentences of a topic and a word. The summary is the word of the one that is off the topic.

    No sentence shows that by itself, so attention alone cannot find it. The tree compares them.
    """
    words = torch.randint(WORDS.start, WORDS.stop, (count, SENTENCES))
    places = torch.randint(SENTENCES, (count,))
    topics = torch.randint(len(TOPICS), (count, 1)).repeat(1, SENTENCES)
    topics[range(count), places] += torch.randint(1, len(TOPICS), (count,))
    topics = TOPICS.start + topics % len(TOPICS)
    return places, {
        "input_ids": torch.stack([topics, topics, words], 2).flatten(1),
        "sentence_ids": torch.arange(SENTENCES).repeat_interleave(3).expand(count, -1),
        "labels": words[range(count), places, None],
    }


def blind_bart(folder):
    """A frozen backbone whose decoder gets nothing from the tokens, so the task needs the graph."""
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    shape = {f"{side}_{name}": sizes[name] for side in ("encoder", "decoder") for name in sizes}
    shape |= {"d_model": 128, "max_position_embeddings": 32, "tie_word_embeddings": False}
    backbone = BartForConditionalGeneration(
        BartConfig(vocab_size=TOPICS.stop, dropout=0.0, **shape)
    )
    backbone.model.decoder.layers[0].encoder_attn.out_proj.weight.data.zero_()
    # As in a pretrained model, the words are told apart.
    backbone.model.encoder.embed_tokens.weight.data.normal_()
    backbone.lm_head.weight.data.normal_(std=0.5)
    backbone.save_pretrained(folder)
    model = hh.HierGNNBartForConditionalGeneration.from_pretrained(folder)
    for name, weight in model.named_parameters():
        weight.requires_grad = not model.is_backbone_weight(name)
    return model


def shares_found(model, places, batch):
    with torch.no_grad():
        output = model.eval()(**batch, output_graph=True)
    found = {"root": output.root_marginals.mean(1).argmax(1) == places}
    found["summary"] = output.logits[:, 0].argmax(1) == batch["labels"][:, 0]
    if "graph_attentions" in output:
        found["attention"] = output.graph_attentions[0].mean(1)[:, 0].argmax(1) == places
    return {name: hits.float().mean().item() for name, hits in found.items()}


@pytest.mark.parametrize("has_keys", [True, False])
def test_the_tree_and_the_attention_find_a_planted_sentence(tmp_path, has_keys):
    """On some seeds, keys learn to read another mark than the root. Without them, none can."""
    set_seed(0)
    model, unseen = blind_bart(tmp_path / "base"), planted(300)
    _, train = planted(10_000 if has_keys else 4000)
    if not has_keys:
        model.get_decoder().layers[0].graph.attention.k_proj.weight.requires_grad_(False).zero_()
    assert max(shares_found(model, *unseen).values()) < 0.5
    rows = [dict(zip(train, row, strict=True)) for row in zip(*train.values(), strict=True)]
    arguments = Arguments(tmp_path, save_strategy="no", use_cpu=True, disable_tqdm=True)
    Seq2SeqTrainer(model, arguments, train_dataset=rows).train()
    shares = shares_found(model, *unseen)
    found_by = ["summary", "attention"] if has_keys else ["summary", "attention", "root"]
    assert min(shares[name] for name in found_by) > 0.8, shares


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("family", ["bart", "pointer"])
def test_a_new_tree_is_neither_uniform_nor_dead(family, seed):
    model, preprocessor = getattr(tiny, family)(graph_dim=64)
    set_seed(seed)
    model = type(model)(model.config).eval()
    model.set_sentence_tokenizer(getattr(preprocessor, "tokenizer", preprocessor))
    output = model(**tiny.batch_of(preprocessor, [story(seed, 7)]), output_graph=True)
    edges_cut, roots_cut = output.graph_sparsity.T
    assert ((edges_cut > 0.05) & (edges_cut < 0.95)).all()
    assert (roots_cut < 0.5).all()
    assert (output.edge_marginals.amax((2, 3)) > 2 / 7).all()


@pytest.mark.parametrize("graph_dim", [32, 16])
def test_new_attention_starts_from_the_backbones_own(folders, graph_dim):
    model = hh.HierGNNBartForConditionalGeneration.from_pretrained(
        folders["stock-bart"], graph_dim=graph_dim
    )
    to_nodes = model.get_encoder().graph.project
    for layer in model.get_decoder().layers:
        ours, theirs = layer.graph.attention, layer.encoder_attn
        keys = ours.k_proj(to_nodes(torch.eye(32))).T
        for new, old in ((ours.q_proj.weight, theirs.q_proj.weight), (keys, theirs.k_proj.weight)):
            likeness = torch.cosine_similarity(new.flatten(), old[:graph_dim].flatten(), dim=0)
            assert likeness > (0.999 if graph_dim == 32 else 0.8)


@pytest.mark.parametrize("family", ["bart", "pointer"])
def test_graph_attentions_are_distributions_over_each_rows_sentences(family):
    model, preprocessor = tiny.FAMILIES[family]()
    batch = tiny.batch_of(preprocessor, [story(0, 3), story(1, 6)])
    output = model(**batch, output_graph=True)
    layers, heads = (2, 2) if family == "bart" else (1, 1)
    attentions = torch.stack(output.graph_attentions)
    assert attentions.shape == (layers, 2, heads, batch["labels"].shape[1], 6)
    assert_close(attentions.sum(-1), torch.ones(attentions.shape[:-1]))
    assert not attentions[:, 0, ..., 3:].any()
    assert_close(output.logits, model(**batch).logits, atol=1e-4, rtol=1e-4)
