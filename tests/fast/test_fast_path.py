"""The fast path against the model's own code."""

import pytest
import torch
from support import tiny
from support.stories import story
from torch.testing import assert_close
from transformers import GenerationMixin, LogitsProcessorList

from hf_hiergnn import SummarizationPipeline
from hf_hiergnn.fast import cache, decoding, kernels
from hf_hiergnn.fast import model as fast_layers
from hf_hiergnn.fast.decoding import Decoding
from hf_hiergnn.fast.engine import fast_model
from hf_hiergnn.fast.generation import Request
from hf_hiergnn.fast.runner import generate_fast
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput
from hf_hiergnn.models.hiergnn.selection import GraphSelection

TEXTS = [story(seed, 8 + seed % 3)["article"] for seed in range(5)]
MODELS = {
    "stock": lambda: (tiny.stock_bart(), tiny.bart_tokenizer()),
    "steered": tiny.FAMILIES["bart"],
    "no graph attention": lambda: tiny.bart(graph_attention=False),
    "t5": lambda: tiny.stock("t5"),
    "flan-t5": lambda: tiny.stock("t5", feed_forward_proj="gated-gelu", tie_word_embeddings=False),
    "pegasus": lambda: tiny.stock("pegasus"),
    "mbart": lambda: tiny.stock("mbart"),
    **{f"{name} with a graph": build for name, build in tiny.OTHER_BACKBONES.items()},
}
OPTIONS = [
    {"num_beams": 1},
    {"num_beams": 4, "max_length": 60, "min_length": 45},
    {"num_beams": 4, "early_stopping": True, "length_penalty": 2.0, "max_length": 40},
    {"num_beams": 3, "early_stopping": "never", "num_return_sequences": 2},
    {"num_beams": 2, "repetition_penalty": 1.5, "encoder_no_repeat_ngram_size": 2},
    {"num_beams": 2, "no_repeat_ngram_size": 1, "bad_words_ids": [[300], [301, 302]]},
    {"num_beams": 2, "use_cache": False},
]


own_code = GenerationMixin.generate


def assert_writes_the_models_tokens(model, tokenizer, options, batch_size):
    if hasattr(model, "final_logits_bias"):  # Summaries then end at different steps.
        model.final_logits_bias[0, tokenizer.eos_token_id] = 4
    results = SummarizationPipeline(model, tokenizer)(
        TEXTS, batch_size=batch_size, return_tensors=True, **options
    )
    for text, result in zip(TEXTS, results, strict=True):
        expected = own_code(model, **tokenizer(text, return_tensors="pt"), **options)
        for ids, each in zip(expected, result if expected[1:].numel() else [result], strict=True):
            found = each["summary_token_ids"].tolist()
            assert found == ids[: len(found)].tolist()
            assert set(ids[len(found) :].tolist()) <= {1, 2}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("batch_size", [1, 5])  # One document is decoded ahead of the search.
def test_float32_writes_the_models_own_tokens(name, options, batch_size, passes):
    assert_writes_the_models_tokens(*MODELS[name](), options, batch_size)
    assert bool(passes) == options.get("use_cache", True)


@pytest.mark.parametrize("name", ["stock", "steered", "pegasus", "mbart"])
@pytest.mark.parametrize("side", ["get_encoder", "get_decoder"])
def test_the_fast_path_runs_the_layers_own_forward(monkeypatch, name, side, passes):
    model, tokenizer = MODELS[name]()
    inputs, kind = tokenizer(TEXTS[0], return_tensors="pt"), type(getattr(model, side)().layers[0])
    before, forward = own_code(model, **inputs).tolist(), kind.forward
    monkeypatch.setattr(kind, "forward", lambda *args, **kwargs: -forward(*args, **kwargs))
    assert own_code(model, **inputs).tolist() != before
    assert_writes_the_models_tokens(model, tokenizer, {}, 1)
    assert passes


@torch.no_grad()
def test_steering_counts_where_the_graphs_attention_adds_nothing():
    model, tokenizer = MODELS["steered"]()
    for layer in model.get_decoder().layers:
        layer.graph.steering.fill_(1)
        for weight in layer.graph.attention.out_proj.parameters():
            weight.zero_()
    assert_writes_the_models_tokens(model, tokenizer, {}, 1)


def test_a_forward_hook_is_heard():
    model, tokenizer = MODELS["steered"]()
    summarize, inputs = (
        SummarizationPipeline(model, tokenizer),
        tokenizer(TEXTS[0], return_tensors="pt"),
    )
    before = summarize(TEXTS[0], return_tensors=True)[0]["summary_token_ids"]
    model.lm_head.register_forward_hook(lambda _, __, logits: -logits)
    after = summarize(TEXTS[0], return_tensors=True)[0]["summary_token_ids"]
    assert before.tolist() != after.tolist() == model.generate(**inputs)[0].tolist()


@pytest.mark.parametrize(
    "hook",
    [
        "_expand_inputs_for_generation",
        "_prepare_cache_for_generation",
        "_get_top_k_continuations",
        "_check_early_stop_heuristic",
    ],
)
def test_the_answer_is_the_same_where_generate_no_longer_calls_a_hook(monkeypatch, hook, passes):
    monkeypatch.delattr(Request, hook)
    assert_writes_the_models_tokens(*MODELS["steered"](), OPTIONS[1], 5)
    assert passes


def test_int8_does_without_fbgemm(monkeypatch):
    works = kernels._works
    monkeypatch.setattr(
        kernels, "_works", lambda each: each is not kernels._fbgemm_int8 and works(each)
    )
    weight, rows = torch.randn(32, 64), torch.randn(4, 64)
    linear = kernels.choose_kernel("int8", weight.device, True)(weight, torch.zeros(32))
    assert (linear(rows) - rows @ weight.T).norm() < 0.03 * (rows @ weight.T).norm()


@pytest.mark.parametrize("name", MODELS)
def test_explaining_encodes_the_text_once(monkeypatch, name):
    calls, states = [], fast_layers.FastModel.token_states
    monkeypatch.setattr(
        fast_layers.FastModel, "token_states", lambda *args: calls.append(1) or states(*args)
    )
    SummarizationPipeline(*MODELS[name]())(TEXTS, batch_size=5, explain=True)
    assert len(calls) == 1


def test_without_fast_kernels_the_answer_is_the_same(monkeypatch):
    monkeypatch.setattr(kernels, "_works", lambda _: False)
    assert_writes_the_models_tokens(*MODELS["steered"](), OPTIONS[1], 5)


def test_weights_that_were_trained_in_float16_give_the_same_answer():
    model, tokenizer = MODELS["steered"]()
    assert_writes_the_models_tokens(model.half().float(), tokenizer, OPTIONS[1], 1)


@pytest.mark.parametrize("beams", [1, 3])
def test_a_repetitive_summary_takes_fewer_passes_than_steps(passes, beams):
    model, tokenizer = MODELS["stock"]()
    model.final_logits_bias[0, 300] = 50
    last = model.config.max_position_embeddings
    options = {"num_beams": beams, "no_repeat_ngram_size": 0}
    options |= {"min_length": last, "max_length": last}
    [result] = SummarizationPipeline(model, tokenizer)(TEXTS[0], return_tensors=True, **options)
    expected = own_code(model, **tokenizer(TEXTS[0], return_tensors="pt"), **options)
    assert_close(result["summary_token_ids"], expected[0])
    assert 0 < len(passes) < 0.75 * last


@pytest.mark.parametrize("name", ["t5", "flan-t5", "pegasus", "mbart"])
@pytest.mark.parametrize("texts", [1, 3])
@torch.no_grad()
def test_every_step_has_the_models_own_scores(name, texts, passes):
    """Guessed prefixes come from copying, so the summary is held to a few tokens that recur."""
    model, tokenizer = MODELS[name]()
    options = {"num_beams": 3, "min_length": 50, "max_length": 50, "no_repeat_ngram_size": 0}
    options |= {"suppress_tokens": list(range(3, 590)), "output_scores": True}
    summarize = SummarizationPipeline(model, tokenizer, batch_size=texts, whole_sentences=False)
    for text, result in zip(TEXTS, summarize(TEXTS[:texts], **options), strict=False):
        inputs = tokenizer(text, return_tensors="pt")
        own = own_code(model, **inputs, **options, return_dict_in_generate=True)
        expected = model.compute_transition_scores(own.sequences, own.scores, own.beam_indices)
        assert_close(torch.tensor(result["token_scores"]), expected[0], atol=1e-3, rtol=0)
    assert passes


def test_sampling_draws_the_models_own_tokens(passes):
    model, tokenizer = MODELS["steered"]()
    options = {"do_sample": True, "num_beams": 1, "top_p": 0.9}
    torch.manual_seed(0)
    [result] = SummarizationPipeline(model, tokenizer)(TEXTS[0], return_tensors=True, **options)
    torch.manual_seed(0)
    expected = own_code(model, **tokenizer(TEXTS[0], return_tensors="pt"), **options)
    assert_close(result["summary_token_ids"], expected[0])
    assert passes


def test_finished_documents_leave_the_batch(monkeypatch):
    sizes, run = [], Decoding.run
    monkeypatch.setattr(
        Decoding, "run", lambda *args: sizes.append(len(args[0].steps.ancestry)) or run(*args)
    )
    SummarizationPipeline(*tiny.bart())([TEXTS[0], "The map."], batch_size=2, min_length=0)
    assert (sizes[0], sizes[-1]) == (2, 1)


@pytest.mark.parametrize("name", ["steered", "flan-t5"])
@pytest.mark.parametrize("beams", [1, 3])
@torch.no_grad()
def test_a_batchs_last_document_is_decoded_ahead_with_the_models_logits(monkeypatch, name, beams):
    model, tokenizer = MODELS[name]()
    lengths, logits, rows, run = [25, 40, 4], [], [], Decoding.run
    monkeypatch.setattr(Decoding, "run", lambda *args: rows.append(len(args[1])) or run(*args))

    def allowed(document, written):
        return [model.config.eos_token_id] if len(written) >= lengths[document] else [300, 301]

    def record(_, scores):
        logits.append(scores[beams : 2 * beams, 300:302].clone())
        return scores

    inputs = dict(tokenizer(TEXTS[:3], return_tensors="pt", padding=True))
    inputs |= {"num_beams": beams, "min_length": 0, "max_length": 50, "no_repeat_ngram_size": 0}
    inputs |= {"prefix_allowed_tokens_fn": allowed, "early_stopping": beams > 1}
    inputs |= {"logits_processor": LogitsProcessorList([record])}
    assert_close(generate_fast(model, None, (), inputs), own_code(model, **inputs))
    assert_close(*torch.stack(logits).chunk(2), atol=1e-3, rtol=0)
    assert max(rows[26:]) > beams


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
@pytest.mark.parametrize("kind", ["graph", "t5", "pegasus", "mbart"])
@torch.no_grad()
def test_lower_precisions_stay_near_float32(precision, kind):
    model, tokenizer = (
        tiny.bart(init_std=0.1) if kind == "graph" else tiny.stock(kind, init_std=0.1)
    )
    inputs, start = tokenizer(TEXTS[0], return_tensors="pt"), torch.tensor([[2]])
    fast = fast_model(model, precision)
    state = Decoding(fast, fast.encode(**inputs), inputs.attention_mask, 1)
    expected = model(**inputs, decoder_input_ids=start).logits[0]
    error = (state.step(start[None]) - expected).norm() / expected.norm()
    rounds = kernels.choose_kernel(precision, model.device, True).__name__.endswith(precision)
    assert error < 0.05
    assert (error > 1e-4) == rounds


@pytest.mark.filterwarnings("error:int8")
@pytest.mark.parametrize("build", [tiny.attn_gcn, tiny.documents_gcn])
def test_an_extractive_model_in_int8_stays_near_float32_as_its_weights_change(build):
    model, processor = build(graph_threshold=0.0)  # An edge near the threshold could tip.
    summarize = SummarizationPipeline(model, processor=processor, explain=True)

    def scores(precision):
        [result] = summarize(TEXTS[0], precision=precision)
        return torch.tensor([each["score"] for each in result["sentences"]])

    before = scores("int8")
    for layer in model.backbone.encoder.layer:
        layer.output.dense.weight.data *= -1
    found, expected = scores("int8"), scores("float32")
    assert 0 < (found - expected).norm() < 0.2 * (before - expected).norm()


@torch.no_grad()
def test_int8_withstands_the_outlying_channels_of_a_norm():
    model, _ = tiny.bart(init_std=0.1)
    layer = model.get_decoder().layers[0]
    norm = layer.encoder_attn_layer_norm
    norm.weight[0], norm.bias[1] = 100, 100
    layer.fc1.weight[:, :2] /= 100
    states = norm(torch.randn(8, model.config.d_model))
    expected, found = layer.fc1(states), fast_model(model, "int8").decoder.layers[0].fc1(states)
    assert (found - expected).norm() < 0.05 * expected.norm()


@pytest.mark.parametrize("name", MODELS)
def test_an_accelerators_padded_batches_give_the_same_answer(monkeypatch, name):
    """On a CPU, which would otherwise take one window and one document at a time."""
    monkeypatch.setattr(fast_layers, "batch_slices", lambda *_: [slice(None)])
    monkeypatch.setattr(cache, "wants_few_shapes", lambda _: True)
    monkeypatch.setattr(
        decoding, "CrossAttentionCache", lambda *parts: decoding.KeyValues.of(*parts[:4])
    )
    assert_writes_the_models_tokens(*MODELS[name](), OPTIONS[1], 5)


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
@pytest.mark.parametrize("name", ["steered", "flan-t5"])
@torch.no_grad()
def test_off_a_cpu_steps_read_no_value_and_have_few_shapes(monkeypatch, precision, name):
    """The meta device holds no values, so waiting for one fails."""
    monkeypatch.setattr(fast_layers, "ThreadPoolExecutor", None)
    lengths, attend = set(), cache.KeyValues.attend
    monkeypatch.setattr(
        cache.KeyValues, "attend", lambda *args: lengths.add(args[0].keys.shape[2]) or attend(*args)
    )
    model, tokenizer = MODELS[name]()
    inputs = tokenizer(TEXTS, padding=True, return_tensors="pt")
    parts = model.get_encoder()(**inputs).items()
    encoded = GraphEncoderOutput(
        **{name: each.to("meta") for name, each in parts if name != "trees"}
    )
    monkeypatch.setattr(GraphSelection, "is_untrained", lambda _: False)
    fast = fast_model(model.to("meta"), precision)
    state = Decoding(fast, encoded, inputs.attention_mask.to("meta"), 3)
    for length in range(1, 20):  # past the step at which the cache grows
        logits = state.step(torch.zeros(5, 3, length, dtype=torch.long, device="meta"))
    assert lengths - {64, 128} == {48, 96}  # The source's, and those of 16 and 32 steps.
    assert logits.shape == (15, model.config.vocab_size)
    assert logits.dtype == (torch.float32 if precision == "float32" else torch.bfloat16)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@torch.no_grad()
def test_a_model_in_half_precision_stays_near_its_own_logits(dtype):
    model, tokenizer = tiny.bart(init_std=0.1, graph_steering=True)
    inputs, start = tokenizer(TEXTS[0], return_tensors="pt"), torch.tensor([[2]])
    expected = model(**inputs, decoder_input_ids=start).logits[0]
    fast = fast_model(model.to(dtype), "bfloat16")
    found = Decoding(fast, fast.encode(**inputs), inputs.attention_mask, 1).step(start[None])
    assert (found - expected).norm() < 0.05 * expected.norm()
