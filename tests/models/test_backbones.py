"""The graph on each backbone, against the stock model."""

import json
from pathlib import Path

import pytest
import torch
from support import tiny
from support.stories import TEXTS, stories, story, write_rows
from torch.testing import assert_close
from transformers import (
    AttentionInterface,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    MBart50Tokenizer,
    MBartTokenizer,
    pipeline,
)
from transformers.integrations.sdpa_attention import sdpa_attention_forward

import hf_hiergnn as hh
from hf_hiergnn.models.hiergnn.encoder import GraphEncoder
from hf_hiergnn.models.sentence_finder import SentenceFinder

T5_SHAPE = {"d_kv": 12, "d_ff": 48, "num_layers": 2, "num_heads": 2}
PLAIN = {
    "bart": (hh.HierGNNBartForConditionalGeneration, "bart", {}),
    "t5": (hh.HierGNNT5ForConditionalGeneration, "t5", {}),
    "flan-t5": (
        hh.HierGNNT5ForConditionalGeneration,
        "t5",
        {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
    ),
    "mt5": (hh.HierGNNT5ForConditionalGeneration, "mt5", T5_SHAPE),
    "pegasus": (hh.HierGNNPegasusForConditionalGeneration, "pegasus", {}),
    "mbart": (hh.HierGNNMBartForConditionalGeneration, "mbart", {}),
}
BACKBONES = ["bart", *tiny.OTHER_BACKBONES]


@pytest.fixture(params=PLAIN)
def pair(request, tmp_path):
    """A plain checkpoint, loaded as itself and under a new graph."""
    ours, model_type, fields = PLAIN[request.param]
    tiny.save(tmp_path / "plain", *tiny.stock(model_type, **fields))
    return [kind.from_pretrained(tmp_path / "plain") for kind in (AutoModelForSeq2SeqLM, ours)]


@torch.no_grad()
def test_a_plain_checkpoint_gives_its_own_outputs_until_trained(pair, tmp_path):
    plain, model = pair
    batch = tiny.batch_of(tiny.bart_tokenizer(), stories(3))
    expected = plain(**batch)
    model.save_pretrained(tmp_path / "ours")
    assert model.has_new_graph
    for loaded in (model, AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "ours")):
        found = loaded(**batch)
        assert_close(found.logits, expected.logits, atol=2e-4, rtol=1e-4)
        assert_close(found.loss, expected.loss)
    batch.pop("labels")
    assert model.generate(**batch).tolist() == plain.generate(**batch).tolist()


def test_a_new_graph_gets_gradients_above_adams_epsilon(pair):
    model, batch = pair[1], tiny.batch_of(tiny.bart_tokenizer(), stories(3))
    graph = {name: weight for name, weight in model.named_parameters() if ".graph." in name}
    optimizer = torch.optim.AdamW(graph.values(), 1e-3)
    for _ in range(2):
        model.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    assert max(weight.abs().max() for weight in graph.values()) < 5
    for name in filter(lambda name: name.endswith(("bilinear", "root_weight")), graph):
        assert graph[name].grad.abs().mean() > 1e-8, name


def test_another_backbones_checkpoint_is_refused(folders):
    with pytest.raises(ValueError, match="Expected a T5 checkpoint"):
        hh.HierGNNT5ForConditionalGeneration.from_pretrained(folders["pegasus"])


@pytest.mark.parametrize("name", tiny.OTHER_BACKBONES)
@pytest.mark.parametrize("reentrant", [True, False])
def test_gradient_checkpointing_changes_no_gradient(name, reentrant):
    (plain, tokenizer), (saving, _) = tiny.MODELS[name](), tiny.MODELS[name]()
    saving.gradient_checkpointing_enable({"use_reentrant": reentrant})
    for model in (plain, saving):
        model.train()(**tiny.batch_of(tokenizer, stories(2))).loss.backward()
    gradients = ([weight.grad for weight in model.parameters()] for model in (plain, saving))
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", [*BACKBONES, "pointer"])
def test_generate_returns_the_graph_of_its_sequences(name):
    model, preprocessor = tiny.MODELS[name]()
    batch = tiny.batch_of(preprocessor, [story(0, 3), story(1, 6)])
    source = {key: batch[key] for key in ("input_ids", "attention_mask")}
    output = model.generate(
        **source, output_graph=True, return_dict_in_generate=True, num_return_sequences=2
    )
    assert output.sequences.tolist() == model.generate(**source, num_return_sequences=2).tolist()
    last = {key: value[1:] for key, value in source.items()}
    expected = model(**last, decoder_input_ids=output.sequences[3:, :-1], output_graph=True)
    assert_close(output.edge_marginals[1:], expected.edge_marginals, atol=1e-4, rtol=1e-4)
    for found, layer in zip(output.graph_attentions, expected.graph_attentions, strict=True):
        assert_close(found[3:], layer, atol=1e-4, rtol=1e-4)
    with pytest.raises(ValueError, match="return_dict_in_generate"):
        model.generate(**source, output_graph=True)


def test_guidance_writes_what_stock_bart_does(folders):
    inputs = tiny.bart_tokenizer()(TEXTS[0], return_tensors="pt")
    plain, model = (
        kind.from_pretrained(folders["stock-bart"]).generate(
            **inputs, guidance_scale=2.0, num_beams=1
        )
        for kind in (AutoModelForSeq2SeqLM, hh.HierGNNBartForConditionalGeneration)
    )
    assert model.tolist() == plain.tolist()


def test_generate_calls_a_registered_attention_function(folders):
    def blunted(module, query, *args, **kwargs):
        return sdpa_attention_forward(module, query / 8, *args, **kwargs)

    AttentionInterface.register("blunted", blunted)
    inputs = tiny.bart_tokenizer()(TEXTS[0], return_tensors="pt")

    def written(kind, attention):
        model = kind.from_pretrained(folders["stock-bart"], attn_implementation=attention)
        return model.generate(**inputs).tolist()

    expected = written(AutoModelForSeq2SeqLM, "blunted")
    assert expected != written(AutoModelForSeq2SeqLM, "sdpa")
    assert written(hh.HierGNNBartForConditionalGeneration, "blunted") == expected


def test_a_training_step_compiles_into_two_more_graphs_than_stocks_one():
    """On transformers 5.17, stock BART's own step has several."""
    model, tokenizer = tiny.bart(graph_layout=True, graph_steering=True)
    batch = tiny.batch_of(tokenizer, stories(2))

    def compiled(model):
        graphs = []
        torch.compiler.reset()
        step = torch.compile(model.train(), backend=lambda graph, _: graphs.append(graph) or graph)
        (loss := step(**batch).loss).backward()
        return loss, len(graphs)

    (loss, graphs), (_, stock_graphs) = compiled(model), compiled(tiny.stock_bart())
    assert 1 <= graphs <= stock_graphs + 2
    assert_close(loss, model(**batch).loss)


def test_layout_is_found_with_the_flags_on_another_device():
    finder, ids = SentenceFinder(9), torch.tensor([[4, 5, 6]])
    finder.flags = torch.ones(9, dtype=torch.int32) * 129
    assert finder.layout(ids, torch.zeros_like(ids, device="meta"), 1).is_meta


@pytest.fixture
def plain_t5(tmp_path):
    ids = {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
    tasks = {"summarization": {"prefix": "summarize: "}}
    tokenizer = tiny.t5_tokenizer()
    model, _ = tiny.stock("t5", vocab_size=len(tokenizer), task_specific_params=tasks, **ids)
    return tiny.save(tmp_path / "plain", model, tokenizer)


def test_t5_stays_stock_unless_a_graph_is_asked_for(hiergnn, plain_t5, data, tmp_path):
    command = ["train", "--model", plain_t5, "--train-file", data["train"], "--max-steps", 1]
    for kind, flags in (("t5", []), ("hiergnn-t5", ["--graph-layers", 1])):
        hiergnn(*command, *flags, "--output-dir", tmp_path / kind)
        assert json.loads(Path(tmp_path, kind, "config.json").read_text())["model_type"] == kind


def test_t5_trains_and_serves_on_the_documents_sentences(hiergnn, plain_t5, tmp_path, monkeypatch):
    text = "# The mill\n\nVera sold a map. Omar bought it.\n\nIt rained."
    rows = write_rows(tmp_path / "rows.jsonl", [{"text": text, "summary": "Vera sold a map."}])
    seen, add_graph = [], GraphEncoder.add_graph

    def watched(self, tokens, input_ids, mask, sentence_ids=None, sentence_layout=None):
        seen.append((input_ids[0].tolist(), sentence_ids[0].tolist(), sentence_layout[0].tolist()))
        return add_graph(self, tokens, input_ids, mask, sentence_ids, sentence_layout)

    monkeypatch.setattr(GraphEncoder, "add_graph", watched)
    command = ["train", "--model", plain_t5, "--train-file", rows, "--max-steps", 1]
    hiergnn(*command, "--graph-layout", "--root-loss-weight", 1, "--output-dir", tmp_path / "run")
    [(ids, numbers, layout)] = seen
    prefix = [id_ for id_, number in zip(ids, numbers, strict=True) if number < 0]
    assert prefix == tiny.t5_tokenizer()("summarize:", add_special_tokens=False).input_ids
    assert layout == [[1, 1], [1, 0], [0, 0], [1, 0]]
    [result] = pipeline("summarization", str(tmp_path / "run"))(text, explain=True)
    assert seen == [seen[0]] * 2
    assert sum(sentence["score"] for sentence in result["sentences"]) == pytest.approx(1, abs=1e-4)


def test_a_blank_layout_is_not_silent(plain_t5):
    model = hh.HierGNNT5ForConditionalGeneration.from_pretrained(plain_t5, graph_layout=True)
    with pytest.warns(UserWarning, match="no line breaks"):
        model.generate(**tiny.t5_tokenizer()(TEXTS[0], return_tensors="pt"))


@pytest.mark.parametrize("kind", [MBartTokenizer, MBart50Tokenizer])
def test_mbart_trains_and_writes_in_its_language(hiergnn, data, tmp_path, kind):
    pieces = json.loads(tiny.t5_tokenizer().backend_tokenizer.to_str())["model"]["vocab"][3:]
    specials = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>")]
    tokenizer = kind(vocab=specials + list(map(tuple, pieces)))
    model, _ = tiny.stock("mbart", vocab_size=len(tokenizer), decoder_start_token_id=2)
    command = ["train", "--model", tiny.save(tmp_path / "plain", model, tokenizer)]
    command += ["--graph-layers", 1, "--train-file", data["train"], "--max-steps", 1]
    command += ["--output-dir", tmp_path / "run", "--lang"]
    assert "no 'French'" in hiergnn(*command, "French", status=1)[1]
    hiergnn(*command, "fr_XX")
    saved, code = AutoTokenizer.from_pretrained(tmp_path / "run"), tokenizer.vocab["fr_XX"]
    assert code in saved("Vera sold a map.").input_ids
    [result] = pipeline("summarization", str(tmp_path / "run"))(TEXTS[0], return_tensors=True)
    assert result["summary_token_ids"][int(kind is MBart50Tokenizer)] == code


@pytest.mark.parametrize("name", tiny.OTHER_BACKBONES)
def test_a_model_with_no_graph_is_exported_as_stock(hiergnn, tmp_path, name):
    model, tokenizer = tiny.with_graph(name, graph_layers=0, graph_steering=False)
    hiergnn(
        "export", tiny.save(tmp_path / "run", model, tokenizer), "--output-dir", tmp_path / "out"
    )
    exported, batch = (
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "out"),
        tiny.batch_of(tokenizer, stories(2)),
    )
    assert exported.config.model_type == name
    assert_close(exported(**batch).logits, model(**batch).logits, atol=2e-4, rtol=1e-4)
