"""`torch.export` and ONNX Runtime give PyTorch's logits, on shapes other than those exported."""

import runpy
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from support import tiny
from support.stories import report, stories
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, BartForConditionalGeneration

from hf_hiergnn.checkpoints.onnx import write_onnx
from hf_hiergnn.cli.main import main

BARTS = {
    "default": {
        "graph_steering": True,
        "graph_layout": True,
        "graph_sparse": False,
        "graph_readout": "mlp",
    },
    "added": {"graph_attention": False},
}
GCNS = {"paper": tiny.attn_gcn, "documents": tiny.documents_gcn}
TEXTS = [["No."], [report(2, 3), "It rained. It cleared."], [report(3, 12), "A b.", "C d.", "E."]]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @cache
    def export(name):
        model, tokenizer = tiny.bart(**BARTS[name])
        folder = tiny.save(tmp_path_factory.mktemp(name) / "model", model, tokenizer)
        assert main(["export", str(folder), "--onnx"]) == 0
        return model.eval(), tokenizer, Path(f"{folder}-export")

    return export


def run(session, inputs):
    names = [each.name for each in session.get_outputs()]
    feed = {each.name: np.asarray(inputs[each.name]) for each in session.get_inputs()}
    return dict(zip(names, map(torch.from_numpy, session.run(names, feed)), strict=True))


def inputs_for(model, preprocessor, rows):
    batch = tiny.batch_of(preprocessor, rows)
    labels, _ = batch.pop("labels"), batch.pop("summary_ids", None)
    if not model.can_generate():
        return batch
    batch = {name: each[:, : tiny.POSITIONS - 1] for name, each in batch.items()}
    return batch | {"decoder_input_ids": model.prepare_decoder_input_ids_from_labels(labels)}


@pytest.mark.parametrize(
    "build", [lambda: tiny.bart(**BARTS["default"]), tiny.documents_gcn], ids=["bart", "attn-gcn"]
)
def test_torch_export_follows_the_model(build):
    model, preprocessor = build()
    example, other = (
        inputs_for(model, preprocessor, rows) for rows in (stories(2), stories(5)[2:])
    )
    sizes = {name: dict.fromkeys((0, 1), torch.export.Dim.AUTO) for name in example}
    program = torch.export.export(model.eval(), (), example, dynamic_shapes=sizes)
    assert_close(program.module()(**other).logits, model(**other).logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", GCNS)
@torch.no_grad()
def test_attn_gcn_in_onnx_runtime(tmp_path, name):
    model, processor = GCNS[name]()
    write_onnx(model, tmp_path)
    assert str(Path(torch.__file__).parent).encode() not in (tmp_path / "model.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for texts in TEXTS:
        batch = processor(texts, return_tensors="pt")
        assert_close(run(session, batch), dict(model(**batch)), atol=1e-4, rtol=0)
    assert batch["input_ids"].shape[1] > 2 * model.config.window


@pytest.mark.parametrize("name", BARTS)
@torch.no_grad()
def test_bart_in_onnx_runtime_step_by_step_with_beams(exported, name):
    model, tokenizer, folder = exported(name)
    encoder, decoder = (
        onnxruntime.InferenceSession(folder / f"onnx/{part}.onnx")
        for part in ("encoder", "decoder")
    )
    for beams, texts in enumerate(TEXTS, 1):
        options = {"padding": True, "truncation": True, "max_length": tiny.POSITIONS}
        batch = tokenizer(texts, return_tensors="pt", **options)
        ids = torch.randint(4, 200, (beams * len(texts), 5))
        repeated = {name: each.repeat_interleave(beams, 0) for name, each in batch.items()}
        expected = model(**repeated, decoder_input_ids=ids).logits
        feed, found = run(encoder, batch), []
        for each in decoder.get_inputs():
            if each.name.startswith("past"):
                feed[each.name] = torch.zeros(len(ids), each.shape[1], 0, each.shape[3])
        for step in ids.split([1, 3, 1], 1):
            output = run(decoder, feed | {"decoder_input_ids": step})
            feed |= {name.replace("present", "past"): each for name, each in output.items()}
            found.append(output["logits"])
        assert_close(torch.cat(found, 1), expected, atol=1e-4, rtol=0)


def test_the_example_writes_what_generate_writes(exported):
    model, tokenizer, folder = exported("default")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/onnx_runtime.py"))
    text = stories(1)[0]["article"]
    [ids] = model.generate(**tokenizer(text, return_tensors="pt"), num_beams=1)
    expected = tokenizer.decode(ids, skip_special_tokens=True).strip()
    assert example["Summarizer"](folder)(text) == expected != ""


def test_more_sentences_than_one_tree_holds_are_refused(monkeypatch):
    model, tokenizer = tiny.bart(graph_layout=True)
    monkeypatch.setattr("hf_hiergnn.graph.blocks._WHOLE_UP_TO", 3)
    few, many = (
        tokenizer("It rained. " * count, return_tensors="pt").input_ids for count in (3, 4)
    )
    sizes = ({1: torch.export.Dim.AUTO},)
    encoder = model.eval().get_encoder()

    class Nodes(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = encoder

        def forward(self, ids):
            return self.encoder(ids).nodes

    program = torch.export.export(Nodes(), (few,), dynamic_shapes=sizes).module()
    with pytest.raises((IndexError, RuntimeError)):
        program(many)


def test_a_model_with_no_graph_exports_as_stock_bart(hiergnn, tmp_path):
    model, tokenizer = tiny.bart(graph_layers=0)
    hiergnn("export", tiny.save(tmp_path / "model", model, tokenizer))
    stock = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "model-export")
    assert type(stock) is BartForConditionalGeneration
    assert "hiergnn" not in (tmp_path / "model-export/config.json").read_text()
    assert stock.generation_config.max_length == model.generation_config.max_length
    batch = tiny.batch_of(tokenizer, stories(2))
    assert_close(stock(**batch).logits, model.eval()(**batch).logits)


def test_the_pointer_generator_is_refused_by_name(hiergnn, folders, tmp_path):
    command = "export", folders["pointer"], "--onnx", "--output-dir", tmp_path
    assert "takes HierGNN-BART or AttnGCN" in hiergnn(*command, status=1)[1]
