"""What works on stock BART and BERT works on ours: loading, the interface and PEFT."""

import gc
import weakref

import peft
import pytest
import torch
from support import tiny
from support.stories import stories
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    BitsAndBytesConfig,
)

import hf_hiergnn as hh
from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.fast.bart import FastBart
from hf_hiergnn.fast.precision import resolve_precision

ROWS = stories(2)
TEXT = ROWS[0]["article"]
BUNDLED = ["hiergnn-bart-cnn", "attngcn-news", "attngcn-documents"]


def logits(model, preprocessor):
    with torch.no_grad():
        return model(**tiny.batch_of(preprocessor, ROWS)).logits


@pytest.fixture
def pair(folders):
    """Stock BART, ours started from it, and a batch."""
    ours = hh.HierGNNBartForConditionalGeneration.from_pretrained(folders["stock-bart"])
    batch = tiny.batch_of(tiny.bart_tokenizer(), ROWS)
    batch["decoder_input_ids"] = ours.prepare_decoder_input_ids_from_labels(batch.pop("labels"))
    return load(folders["stock-bart"]).model, ours, batch


@pytest.mark.parametrize("name", [*tiny.FAMILIES, *BUNDLED])
def test_a_model_that_is_offloaded_to_disk_gives_the_same(folders, tiny_bundles, tmp_path, name):
    name = folders.get(name, name)
    whole = load(name)
    offloaded = load(name, device_map={"": "disk"}, offload_folder=tmp_path)
    assert next(offloaded.model.parameters()).is_meta
    preprocessor = whole.preprocessor()
    assert_close(logits(offloaded.model, preprocessor), logits(whole.model, preprocessor))
    if name == folders["pointer"]:
        return  # `auto` would put all of it on the disk, and no pipeline takes such a model.
    room = {"cpu": int(0.8 * whole.model.get_memory_footprint())}
    spilt = load(name, device_map="auto", max_memory=room, offload_folder=tmp_path / "auto").model
    assert "disk" in spilt.hf_device_map.values()
    summarize = hh.SummarizationPipeline(spilt, preprocessor)
    assert summarize(TEXT) == hh.SummarizationPipeline(whole.model, preprocessor)(TEXT)


@pytest.mark.parametrize("name", ["bart", "attn-gcn", *BUNDLED])
def test_bitsandbytes_quantizes_the_backbone_and_spares_the_graph(folders, tiny_bundles, name):
    name = folders.get(name, name)
    whole = load(name)
    config = BitsAndBytesConfig(load_in_8bit=True)
    model = load(name, quantization_config=config, device_map="cpu").model
    quantized = [key for key, each in model.named_parameters() if each.dtype == torch.int8]
    assert quantized
    assert all(map(model.is_backbone_weight, quantized))
    for key, each in whole.model.state_dict().items():
        if not model.is_backbone_weight(key):
            assert_close(model.state_dict()[key], each, check_dtype=False, atol=1e-2, rtol=1e-2)
    assert hh.SummarizationPipeline(model, whole.preprocessor())(TEXT)[0].keys() >= {"summary_text"}


@pytest.mark.parametrize("layout", [False, True])
def test_embeddings_give_what_their_ids_give(layout):
    model, tokenizer = tiny.bart(graph_steering=True, graph_layout=layout, scale_embedding=True)
    batch = tiny.batch_of(tokenizer, ROWS)
    expected, ids = model.eval()(**batch).logits, batch.pop("input_ids")
    embeds = model.get_input_embeddings()(ids)
    assert_close(model(inputs_embeds=embeds, **batch).logits, expected)
    options = {"attention_mask": batch["attention_mask"], "max_length": 8}
    assert_close(model.generate(inputs_embeds=embeds, **options), model.generate(ids, **options))


@pytest.mark.parametrize(
    "config",
    [
        peft.PromptTuningConfig(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=3),
        peft.IA3Config(task_type="SEQ_2_SEQ_LM"),
    ],
    ids=["prompt", "ia3"],
)
def test_other_kinds_of_adapter_train_and_generate(folders, config):
    model = peft.get_peft_model(load(folders["bart"]).model, config)
    batch = tiny.batch_of(tiny.bart_tokenizer(), ROWS)
    model(**batch).loss.backward()
    assert any(each.grad is not None and each.grad.any() for each in model.parameters())
    del batch["labels"]
    assert len(model.generate(**batch, max_length=5)) == len(ROWS)


def test_ia3_has_defaults_for_attn_gcn(folders):
    loaded = load(folders["attn-gcn"])
    model = peft.get_peft_model(loaded.model, peft.IA3Config())
    model(**tiny.batch_of(loaded.preprocessor(), ROWS)).loss.backward()
    assert any(each.grad is not None and each.grad.any() for each in model.parameters())


def test_the_base_model_and_the_decoder_are_called_as_stock_ones_are(pair):
    stock, ours, batch = pair
    expected = stock.model(**batch)
    assert ours.model(**batch).keys() == expected.keys()
    assert_close(ours.model(**batch).last_hidden_state, expected.last_hidden_state)
    assert_close(ours.model(**batch, return_dict=False)[0], expected.last_hidden_state)
    ids = batch["decoder_input_ids"]
    assert_close(ours.get_decoder()(ids)[0], stock.get_decoder()(ids)[0])


def test_the_decoder_finds_the_graph_of_the_encoders_states_or_raises(folders, pair):
    model, batch = load(folders["bart"]).model, pair[2]
    states = model.get_encoder()(batch["input_ids"], batch["attention_mask"]).last_hidden_state
    given = {
        "input_ids": batch["decoder_input_ids"],
        "encoder_attention_mask": batch["attention_mask"],
    }
    decoded = model.get_decoder()(encoder_hidden_states=states, **given)
    assert_close(decoded.last_hidden_state, model.model(**batch).last_hidden_state)
    with pytest.raises(ValueError, match="lost its sentence graph"):
        model.get_decoder()(encoder_hidden_states=states.clone(), **given)
    kept = weakref.ref(states)
    del states, decoded
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize("name", ["bart", "hiergnn-bart-cnn"])
def test_auto_model_gives_the_model_without_its_head(folders, tiny_bundles, pair, name):
    name, batch = folders.get(name, name), pair[2]
    base = AutoModel.from_pretrained(name)
    assert isinstance(base, hh.HierGNNBartModel)
    assert_close(base(**batch)[0], load(name).model.model(**batch)[0])


def test_returned_cross_attentions_get_the_gradients_of_stock_ones(pair):
    gradients = []
    for model in pair[:2]:
        model.set_attn_implementation("eager")
        output = model(**pair[2], output_attentions=True)
        gradients.append(torch.autograd.grad(output.logits.square().sum(), output.cross_attentions))
    assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_attn_gcn_takes_a_mask_and_returns_the_backbones_states():
    model, processor = tiny.attn_gcn(interval_segments=False)
    batch = dict(processor("It rained. The ferry sailed.", return_tensors="pt"))
    ids = batch["input_ids"]
    output = model.eval()(**batch, attention_mask=torch.ones_like(ids), output_hidden_states=True)
    assert_close(output.hidden_states, model.backbone(ids, output_hidden_states=True).hidden_states)
    first = model(**batch, attention_mask=batch["sentence_ids"] == 0).logits[:, 0]
    assert_close(first, model(**processor("It rained.", return_tensors="pt")).logits[:, 0])


def test_attn_gcns_processor_truncates_and_pads():
    processor = tiny.attn_gcn()[1]
    whole = processor(TEXT)["input_ids"]
    with pytest.warns(UserWarning, match="cut"):
        rows = processor([TEXT, "No."], truncation=True, max_length=len(whole) - 1, padding=True)
    cut, short = rows["input_ids"]
    assert len(short) == len(cut) < len(whole)
    assert cut == whole[: len(cut)]


@pytest.mark.parametrize("kind", ["mpnet", "deberta-v2", "electra", "modernbert", "albert"])
def test_attn_gcn_takes_any_encoder(tmp_path, kind):
    tokenizer = tiny.bert_tokenizer()
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    shape |= {"intermediate_size": 32, "max_position_embeddings": 64, "vocab_size": len(tokenizer)}
    stock = AutoModelForMaskedLM.from_config(AutoConfig.for_model(kind, pad_token_id=0, **shape))
    tiny.save(tmp_path / "stock", stock, tokenizer)
    model = hh.AttnGCNForExtractiveSummarization.from_pretrained(tmp_path / "stock", word_dim=8)
    processor = hh.AttnGCNProcessor(tokenizer)
    ids = torch.tensor([tokenizer("It rained.").input_ids])
    assert_close(model.backbone(ids)[0], stock.eval().base_model(ids)[0], atol=1e-4, rtol=1e-4)
    batch = tiny.batch_of(processor, ROWS)
    assert (model.encode(**batch)[1] >= 0).any()
    model(**batch).loss.backward()
    again = load(str(tiny.save(tmp_path / "ours", model, processor))).model
    assert_close(logits(again, processor), logits(model, processor))


@pytest.mark.parametrize("pooling", ["cls", "sentence"])
def test_returned_attentions_give_the_edges_of_recomputed_ones(monkeypatch, pooling):
    model, processor = tiny.attn_gcn(graph_pooling=pooling, graph_layer=1)
    batch = tiny.batch_of(processor, ROWS)
    expected = model.eval().encode(**batch)[1]
    model.backbone.set_attn_implementation("eager")
    monkeypatch.setattr("hf_hiergnn.models.attn_gcn.encoding.recomputes_attention", lambda _: False)
    assert_close(model.encode(**batch)[1], expected)


@pytest.mark.parametrize("name", ["stock-bart", "bart", "attn-gcn", "hiergnn-bart-cnn"])
def test_an_adapter_that_was_saved_after_resizing_loads(folders, tiny_bundles, tmp_path, name):
    kind = hh.HierGNNBartForConditionalGeneration
    kind = hh.AttnGCNForExtractiveSummarization if name == "attn-gcn" else kind
    model = kind.from_pretrained(folders.get(name, name))
    preprocessor = load(folders.get(name, name)).preprocessor()
    size = model.get_input_embeddings().num_embeddings + 3
    embeddings = model.resize_token_embeddings(size).weight.detach().clone()
    model = peft.get_peft_model(model, peft.LoraConfig(init_lora_weights=False)).eval()
    model.save_pretrained(tmp_path)
    for loaded in (kind.from_pretrained(tmp_path), load(str(tmp_path)).model):
        assert_close(loaded.get_input_embeddings().weight, embeddings)
        assert_close(logits(loaded, preprocessor), logits(model, preprocessor), atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("error:This model's graph")
@pytest.mark.parametrize(("name", "own"), [("stock-bart", "graph"), ("stock-bert", "head")])
def test_lora_that_leaves_a_new_graph_frozen_warns(folders, name, own):
    kind, preprocessor = hh.HierGNNBartForConditionalGeneration, tiny.bart_tokenizer()
    if own == "head":
        kind, preprocessor = hh.AttnGCNForExtractiveSummarization, tiny.attn_gcn()[1]

    def step(**options):
        model = peft.get_peft_model(kind.from_pretrained(folders[name]), peft.LoraConfig(**options))
        model(**tiny.batch_of(preprocessor, ROWS))

    with pytest.warns(UserWarning, match="new and frozen"):
        step()
    step(modules_to_save=[own])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_model_in_half_precision_keeps_its_type_and_a_sound_tree(folders, family, dtype):
    exact, half = load(folders[family]), load(folders[family], dtype=dtype).model
    expected, found = (logits(each, exact.preprocessor()) for each in (exact.model, half))
    assert {each.dtype for each in half.parameters()} == {dtype}
    likely = expected > -20
    assert (found[likely] - expected[likely]).abs().mean() < 0.1
    if family != "attn-gcn":
        graph = half(**tiny.batch_of(exact.preprocessor(), ROWS[:1]), output_graph=True)
        parents = graph.edge_marginals.float().sum(2) + graph.root_marginals
        assert_close(parents, torch.ones_like(parents), atol=0.02, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_off_the_cpu_the_fast_path_copies_no_matrix_of_a_half_model(dtype):
    class Copies(TorchDispatchMode):
        matrices = 0

        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            result = operator(*args, **kwargs or {})
            self.matrices += not operator.is_view and getattr(result, "ndim", 0) > 1
            return result

    model = tiny.stock_bart().to("meta", dtype)
    with Copies() as copies:
        fast = FastBart(model, resolve_precision(None, model))
    assert (fast.dtype, copies.matrices) == (dtype, 0)
    with Copies() as copies:
        FastBart(model, "float32")
    assert copies.matrices
