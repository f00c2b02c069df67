"""Writing a model as ONNX graphs, for any batch and length. docs/onnx.md describes the files."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from hf_hiergnn.compat import CACHE
from hf_hiergnn.errors import import_extra
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.hiergnn.attention import SourceAttention, padding_bias
from hf_hiergnn.models.hiergnn.backbones.bart import HierGNNBartForConditionalGeneration

Tensors = dict[str, Tensor]
_OPSET = 20


def check_exportable(model: PreTrainedModel) -> None:
    """Raise if a model cannot be written as ONNX, or a library for that is missing."""
    if not isinstance(
        model, HierGNNBartForConditionalGeneration | AttnGCNForExtractiveSummarization
    ):
        raise ValueError(f"--onnx takes HierGNN-BART or AttnGCN, not {type(model).__name__}.")
    import_extra("onnxscript", "onnx")


def write_onnx(model: PreTrainedModel, folder: Path) -> None:
    """Write `model.onnx` for AttnGCN, or `encoder.onnx` and `decoder.onnx` for HierGNN-BART."""
    folder.mkdir(parents=True, exist_ok=True)
    # It would warn of every operator of torchvision, which we do not use.
    logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
    model = model.float().eval()
    ids = torch.arange(3, 24).view(3, 7) % model.config.vocab_size
    if isinstance(model, AttnGCNForExtractiveSummarization):
        inputs = {"input_ids": ids, "sentence_ids": (torch.arange(7) // 2).repeat(3, 1)}
        if model.config.graph_layout:
            inputs |= {"layout": ids.new_zeros(3, 4, 4), "title_ids": ids[:, :5].clone()}
        _write(model, _score, inputs, folder / "model.onnx")
        return
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    _write(model, _encode, inputs, folder / "encoder.onnx")

    # Sizes that may differ at run time differ here too, or the exporter would take them as equal.
    inputs["sentence_ids"] = (torch.arange(7) // 2).repeat(3, 1)
    with torch.no_grad():
        source = {name: each.clone() for name, each in _encode(model, inputs).items()}
    heads = model.config.decoder_attention_heads
    past = {
        f"past.{layer}.{part}": torch.zeros(6, heads, 5, model.config.d_model // heads)
        for layer in range(model.config.decoder_layers)
        for part in ("key", "value")
    }
    inputs = {"decoder_input_ids": ids[:, :2].repeat(2, 1), **source, **past}
    _write(model, _decode, inputs, folder / "decoder.onnx")


def _score(model: AttnGCNForExtractiveSummarization, inputs: Tensors) -> Tensors:
    return dict(model(**inputs, output_hidden_states=False, return_dict=True))


def _source_attentions(model: PreTrainedModel) -> list[tuple[str, SourceAttention]]:
    """List the decoder's attentions to tokens and to sentences, with the names of their inputs."""
    found = (each for each in model.get_decoder().modules() if isinstance(each, SourceAttention))
    return [("source.{}.{}".format(*each.slot), each) for each in found]


def _encode(model: HierGNNBartForConditionalGeneration, inputs: Tensors) -> Tensors:
    """Run the encoder and the graph, and project them for every layer of the decoder."""
    encoded = model.get_encoder()(**inputs)
    arguments = model.get_decoder().source_arguments(encoded, inputs["attention_mask"])
    nodes = arguments.pop("nodes")
    if not model.config.graph_attention:
        arguments["node_bias"] = None
    outputs = {f"source.{name}": each for name, each in arguments.items() if each is not None}
    for name, attention in _source_attentions(model):
        states = encoded.last_hidden_state if attention.slot[1] == "tokens" else nodes
        outputs[f"{name}.key"], outputs[f"{name}.value"] = attention.project(states)
    return outputs


class _Cache:
    """The decoder's cache, on the tensors that a step takes and returns."""

    def __init__(self, model: PreTrainedModel, inputs: Tensors) -> None:
        self._inputs = inputs
        self.present: Tensors = {}
        self.source_projections = {
            attention.slot: (inputs[f"{name}.key"], inputs[f"{name}.value"])
            for name, attention in _source_attentions(model)
        }

    def update(
        self, key: Tensor, value: Tensor, layer: int, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        key = torch.cat([self._inputs[f"past.{layer}.key"], key], 2)
        value = torch.cat([self._inputs[f"past.{layer}.value"], value], 2)
        self.present |= {f"present.{layer}.key": key, f"present.{layer}.value": value}
        return key, value


def _decode(model: HierGNNBartForConditionalGeneration, inputs: Tensors) -> Tensors:
    """Run the decoder on some more tokens of each beam."""
    decoder, ids, cache = model.get_decoder(), inputs["decoder_input_ids"], _Cache(model, inputs)
    done = inputs["past.0.key"].shape[2]
    places = done + torch.arange(ids.shape[1])
    states = decoder.embed_tokens(ids) + decoder.embed_positions(ids, position_ids=places)
    states = decoder.layernorm_embedding(states)
    visible = torch.arange(done + ids.shape[1]) <= places[:, None]
    causal = padding_bias(visible, states.dtype).permute(1, 2, 0, 3)
    source = {
        name: inputs.get(f"source.{name}") for name in ("salience", "token_bias", "node_bias")
    }
    for layer in decoder.layers:
        # The cache holds the source's keys and values, so its token states are not read.
        states = layer(states, causal, states, **source, **{CACHE: cache})
    return {"logits": model.lm_head(states) + model.final_logits_bias, **cache.present}


class _Graph(nn.Module):
    """A function of a model, as a module that the exporter takes."""

    def __init__(self, model: PreTrainedModel, run: Callable[[Any, Tensors], Tensors]) -> None:
        super().__init__()
        self.model, self.run = model, run

    def forward(self, inputs: Tensors) -> Tensors:
        return self.run(self.model, inputs)


def _write(
    model: PreTrainedModel, run: Callable[[Any, Tensors], Tensors], inputs: Tensors, path: Path
) -> None:
    graph, aten = _Graph(model, run).eval(), torch.ops.aten
    sizes = {
        name: dict.fromkeys((0, _length_axis(name, each)), torch.export.Dim.AUTO)
        for name, each in inputs.items()
    }
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.export.export(graph, (inputs,), dynamic_shapes=(sizes,))
        program = program.run_decompositions(
            {
                aten.cummax.default: _running_maximum,
                aten.index_add.default: _index_add,
                aten.linalg_inv_ex.default: _inverse,
            }
        )
        exported = torch.onnx.export(
            program,
            input_names=list(inputs),
            output_names=list(graph(inputs)),
            opset_version=_OPSET,
            verbose=False,
        )
    assert exported is not None
    # Each node carries a stack trace, with paths of this machine.
    for node in exported.model.graph.all_nodes():
        node.metadata_props.clear()
    exported.save(path, external_data=True)


def _length_axis(name: str, tensor: Tensor) -> int:
    """Return the axis that varies besides the batch: of tokens, sentences or steps."""
    return 1 if tensor.dim() < 4 else 3 if name.endswith("bias") else 2


def _running_maximum(values: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """Stand in for `cummax` along rows, which ONNX lacks. Our models never read its indices."""
    places = torch.arange(values.shape[dim])
    earlier = values[:, None].where(places <= places[:, None], values[..., None])
    return earlier.amax(-1), torch.zeros_like(values, dtype=torch.long)


def _index_add(base: Tensor, dim: int, index: Tensor, source: Tensor, alpha: int = 1) -> Tensor:
    """Stand in for `index_add` on rows. ScatterND, its usual form, races on repeated indices."""
    index = index if source.dim() == 1 else index[:, None].expand_as(source)
    return base.scatter_add(dim, index, source)


def _inverse(matrices: Tensor, check_errors: bool = False) -> tuple[Tensor, Tensor]:
    """Stand in for `linalg.inv_ex` with ONNX Runtime's own operator, since ONNX has none."""
    inverse = torch.onnx.ops.symbolic(
        "com.microsoft::Inverse", [matrices], dtype=matrices.dtype, shape=matrices.shape, version=1
    )
    return inverse, matrices.new_zeros(matrices.shape[0], dtype=torch.int32)
