"""`generate`, on both HierGNN families."""

from functools import partial

import pytest
import torch
from support import tiny
from support.stories import TEXTS, stories
from torch.testing import assert_close
from transformers import DataCollatorForSeq2Seq, GenerationMixin, TextIteratorStreamer

BUILDERS = {
    "bart": tiny.FAMILIES["bart"],
    "pointer": tiny.pointer,
    "pointer with coverage": lambda: tiny.pointer(coverage=True),
}
STRATEGIES = {
    "greedy": {"num_beams": 1},
    "beams": {"num_beams": 4, "num_return_sequences": 2},
    "sampling": {"num_beams": 1, "do_sample": True, "num_return_sequences": 3},
}
ABLATIONS = [
    {"graph_layers": 0},
    {"graph_layers": 1},
    {"graph_reasoning": "shared"},
    {"graph_sparse": False},
    {"graph_fusion": False},
    {"graph_attention": False},
    {"graph_dim": 8},
    {"graph_structure": "attention"},
    {"graph_structure": "transformer"},
]


@pytest.fixture(params=BUILDERS)
def parts(request):
    model, preprocessor = BUILDERS[request.param]()
    if getattr(model.config, "coverage", False):
        torch.nn.init.normal_(model.decoder.coverage)
    return model, preprocessor


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_cached_decoding_equals_uncached(parts, strategy):
    model, preprocessor = parts
    inputs = preprocessor(TEXTS[:3], padding=True, return_tensors="pt")
    own_code, outputs = partial(GenerationMixin.generate, model), []
    for generate, use_cache in ((model.generate, True), (own_code, True), (own_code, False)):
        torch.manual_seed(0)
        outputs.append(generate(**inputs, **STRATEGIES[strategy], use_cache=use_cache))
    assert_close(outputs[:2], outputs[1:])


def test_each_step_feeds_one_token_and_the_graph_runs_once(parts):
    model, preprocessor = parts
    graph, runs, widths = model.get_encoder().graph, [], []
    graph = graph["reasoning"] if isinstance(graph, torch.nn.ModuleDict) else graph
    graph.register_forward_hook(lambda _, inputs, __: runs.append(len(inputs[0])))
    model.register_forward_hook(lambda _, __, output: widths.append(output.logits.shape[:2]))
    model.generate(**preprocessor(TEXTS[:2], padding=True, return_tensors="pt"), num_beams=4)
    assert runs == [2]
    assert set(widths) == {(8, 1)}


def test_a_streamer_gets_the_summary(parts):
    model, preprocessor = parts
    tokenizer = getattr(preprocessor, "tokenizer", preprocessor)
    streamer = TextIteratorStreamer(tokenizer, skip_special_tokens=True)
    inputs = preprocessor(TEXTS[0], return_tensors="pt")
    ids = model.generate(**inputs, num_beams=1, streamer=streamer)
    assert "".join(streamer) == tokenizer.decode(ids[0], skip_special_tokens=True)


def test_the_stock_collator_needs_no_extra_inputs(parts):
    model, preprocessor = parts
    features = [preprocessor(row["article"], text_target=row["summary"]) for row in stories(3)]
    batch = DataCollatorForSeq2Seq(preprocessor, model)(features)
    assert_close(model(**batch).loss, model(**tiny.batch_of(preprocessor, stories(3))).loss)


def test_training_with_no_decoder_inputs_names_the_remedy(parts):
    model, preprocessor = parts
    with pytest.raises(ValueError, match="DataCollatorForSeq2Seq"):
        model.train()(**preprocessor(TEXTS[0], return_tensors="pt"))


def test_marginals_come_on_request_and_follow_given_sentences(parts):
    model, preprocessor = parts
    batch = tiny.batch_of(preprocessor, stories(2))
    assert model(**batch).edge_marginals is None
    output = model(**batch, output_graph=True)
    real = torch.tensor([[1.0, 1, 1, 0], [1, 1, 1, 1]])[:, None].expand_as(output.root_marginals)
    assert_close(output.edge_marginals.sum(2) + output.root_marginals, real)
    halves = (torch.arange(batch["input_ids"].shape[1]) > 5).long().expand(2, -1)
    assert model(**batch, sentence_ids=halves, output_graph=True).root_marginals.shape[2] == 2


@pytest.mark.parametrize("build", [tiny.bart, tiny.pointer])
@pytest.mark.parametrize("fields", ABLATIONS, ids=str)
def test_each_ablation_trains_and_decodes(build, fields):
    model, preprocessor = build(**fields)
    batch = tiny.batch_of(preprocessor, stories(2))
    loss = model(**batch).loss
    assert loss != build()[0](**batch).loss
    loss.backward()
    assert all(weight.grad is not None for weight in model.parameters())
    del batch["labels"]
    assert_close(model.generate(**batch), model.generate(**batch, use_cache=False))
