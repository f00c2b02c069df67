"""The model's own layers, with their linear layers and their attention's cache swapped."""

import copy
import operator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any, TypeVar

import torch
from safetensors import safe_open
from torch import nn
from transformers import BartForConditionalGeneration
from transformers.models.bart.modeling_bart import BartDecoderLayer, BartEncoderLayer

from hf_hiergnn.fast.attention import EncoderAttention, HistoryAttention, MemoryAttention
from hf_hiergnn.fast.kernels import Kernel, Linear, Linears, cpu_has_bfloat16
from hf_hiergnn.fast.weights import Packer

Module = TypeVar("Module", bound=nn.Module)


class FastBart:
    """Copies of a model's `encoder` and `decoder`, which share its code, embeddings and graph.

    `checkpoint` names a safetensors file that holds the model's present weights, and `packs` is
    `Packer`'s.
    """

    def __init__(
        self,
        model: BartForConditionalGeneration,
        precision: str,
        checkpoint: str | None = None,
        packs: bool = True,
    ) -> None:
        on_cpu = model.device.type == "cpu"
        in_bfloat16 = on_cpu and precision != "float32" and cpu_has_bfloat16()
        self.attention_dtype = torch.bfloat16 if in_bfloat16 else torch.float32  # on a CPU
        encoder, decoder = model.get_encoder(), model.get_decoder()
        # FBGEMM packs on one thread. Other devices need not be safe to use from several.
        workers = ThreadPoolExecutor(torch.get_num_threads()) if on_cpu and packs else nullcontext()
        opened: Any = safe_open(checkpoint, "pt", backend="pread") if checkpoint else nullcontext()
        with opened as file, workers as pool:
            packer = Packer(model, precision, packs, file)
            jobs = [partial(_decoder_layer, packer, each) for each in decoder.layers]
            self.head, *layers = (pool.map if pool else map)(
                operator.call, [partial(packer.head, model), *jobs]
            )
            self.decoder = _swapped(packer, decoder, layers=layers)
            layers = [_encoder_layer(packer, each, in_bfloat16) for each in encoder.layers]
            self.encoder = _swapped(packer, encoder, layers=layers)
        self.dtype = packer.dtype


def _swapped(packer: Packer, module: Module, **parts: Any) -> Module:
    """A shallow copy for inference. An attribute of its own hides the submodule of that name."""
    norms = {
        name: packer.norm(each)
        for name, each in module.named_children()
        if isinstance(each, nn.LayerNorm)
    }
    twin = copy.copy(module)
    vars(twin).update(norms, training=False, **parts)
    return twin


def _encoder_layer(packer: Packer, layer: BartEncoderLayer, in_bfloat16: bool) -> BartEncoderLayer:
    kernel, own = packer.for_sources, layer.self_attn
    return _swapped(
        packer,
        layer,
        self_attn=EncoderAttention(*_projections(packer, kernel, own), own.num_heads, in_bfloat16),
        **_feed_forward(packer, kernel, layer, layer.self_attn_layer_norm),
    )


def _decoder_layer(packer: Packer, layer: BartDecoderLayer) -> BartDecoderLayer:
    kernel, own, graph = packer.for_steps, layer.self_attn, getattr(layer, "graph", None)
    if graph is not None and not graph.is_untrained():
        graph = _swapped(packer, graph, attention=_memory_attention(packer, graph.attention))
    else:
        graph = None
    return _swapped(
        packer,
        layer,
        self_attn=HistoryAttention(*_projections(packer, kernel, own), own.layer_idx),
        graph=graph,
        encoder_attn=_memory_attention(packer, layer.encoder_attn),
        **_feed_forward(packer, kernel, layer, layer.encoder_attn_layer_norm),
    )


def _feed_forward(packer: Packer, kernel: Kernel, layer: Any, norm: nn.LayerNorm) -> dict[str, Any]:
    """Fresh memory for the widest states would take longer than their activation does."""
    parts = {
        "fc1": packer.linear_after(norm, kernel, layer.fc1),
        "fc2": packer.linear(kernel, layer.fc2),
    }
    if getattr(layer.activation_fn, "act", None) is nn.functional.gelu:
        parts["activation_fn"] = torch.ops.aten.gelu_.default
    return parts


def _projections(packer: Packer, kernel: Kernel, own: Any) -> tuple[Linears, Linear]:
    inputs = packer.linears(kernel, own.q_proj, own.k_proj, own.v_proj)
    return inputs, packer.linear(kernel, own.out_proj)


def _memory_attention(packer: Packer, own: Any) -> MemoryAttention:
    return MemoryAttention(
        packer.linear(packer.for_steps, own.q_proj),
        packer.linears(packer.for_sources, own.k_proj, own.v_proj),
        packer.linear(packer.for_steps, own.out_proj),
        own.num_heads,
    )
