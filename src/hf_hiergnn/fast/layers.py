"""BART's own layers, with their weights packed and their attention replaced by ours."""

import copy
import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import BartForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bart.modeling_bart import BartDecoderLayer, BartEncoder, BartEncoderLayer

from hf_hiergnn.compat import CACHE
from hf_hiergnn.fast.cache import by_head
from hf_hiergnn.fast.kernels import (
    Kernel,
    Linear,
    Linears,
    accelerator_dtype,
    choose_kernel,
    cpu_has_bfloat16,
    uncopied,
)
from hf_hiergnn.models.bart.attention import padding_bias
from hf_hiergnn.models.bart.encoder import HierGNNBartEncoder
from hf_hiergnn.models.bart.windows import encode_in_windows
from hf_hiergnn.models.graph_outputs import GraphEncoderOutput

Module = TypeVar("Module", bound=nn.Module)
_STATES_ONLY = {"output_attentions": False, "output_hidden_states": False}


class Packer:
    """Makes a stand-in for each of a model's linear layers, packed where that pays.

    `file` is an open safetensors file that holds the model's present weights. Those to pack are
    then read from it, and the model's own memory-mapped copy of them is never paged in. Without
    `packs`, nothing is copied, and the precision is the model's.
    """

    def __init__(
        self, model: BartForConditionalGeneration, precision: str, packs: bool, file: Any
    ) -> None:
        on_cpu = model.device.type == "cpu"
        # Only the products are in low precision on a CPU, where it speeds up little else.
        self.dtype = torch.float32 if on_cpu else accelerator_dtype(precision)
        # An accelerator has nothing to pack, so weights of the right type are used where they are.
        packs = packs and (on_cpu or model.dtype != self.dtype)
        self.for_sources, self.for_steps = (
            choose_kernel(precision, model.device, few_rows) if packs else uncopied
            for few_rows in (False, True)
        )
        self._in_int8 = on_cpu and precision == "int8"
        self._names = {id(weight): name for name, weight in model.named_parameters()}
        self._file, self._stored = file, set(file.keys()) if file else set()

    def head(self, model: BartForConditionalGeneration) -> Linear:
        weight = self._read(model.lm_head.weight, self.for_steps)
        bias = model.final_logits_bias[0].to(weight.dtype) + self._bias(model.lm_head, weight)
        return self.for_steps(weight, bias)

    def linear(self, kernel: Kernel, *layers: nn.Linear) -> Linear:
        """Pack layers into one, which returns their outputs side by side."""
        weights = [self._read(layer.weight, kernel) for layer in layers]
        biases = list(map(self._bias, layers, weights))
        return kernel(torch.cat(weights) if layers[1:] else weights[0], torch.cat(biases))

    def linears(self, kernel: Kernel, *layers: nn.Linear) -> Linears:
        """Pack layers that share an input. If their weights are copied, one product serves all."""
        if kernel is uncopied:
            parts = [self.linear(kernel, layer) for layer in layers]
            return lambda rows: [part(rows) for part in parts]
        joined = self.linear(kernel, *layers)
        return lambda rows: joined(rows).chunk(len(layers), -1)

    def linear_after(self, norm: nn.LayerNorm, kernel: Kernel, layer: nn.Linear) -> Linear:
        """Pack a layer that follows a norm, folding the norm's shifts and large gains into it.

        Left in the input, they would use up int8's range.
        """
        if not self._in_int8:
            return self.linear(kernel, layer)
        gain, shift, weight, bias = (
            self._read(each).float() for each in (norm.weight, norm.bias, layer.weight, layer.bias)
        )
        excess = (gain.abs() / gain.abs().median().clamp(min=1e-6)).clamp(min=1)
        linear, unshift = kernel(weight * excess, bias + weight @ shift), -shift / excess
        return lambda states: linear(torch.addcdiv(unshift, states, excess))

    def norm(self, norm: nn.LayerNorm) -> Callable[[Tensor], Tensor]:
        """Return a layer norm that also casts its input to the type of the hidden states."""
        weight, bias = (self._read(each).to(self.dtype, copy=True) for each in norm.parameters())
        shape, dtype, eps = weight.shape, self.dtype, norm.eps
        return lambda states: torch.layer_norm(states.to(dtype), shape, weight, bias, eps)

    def _bias(self, layer: nn.Linear, weight: Tensor) -> Tensor:
        return weight.new_zeros(len(weight)) if layer.bias is None else self._read(layer.bias)

    def _read(self, parameter: Tensor, kernel: Kernel | None = None) -> Tensor:
        name = self._names[id(parameter)]
        keys = {name, name.removeprefix("model.")} & self._stored
        if kernel is uncopied or not keys:
            return parameter.detach()
        return self._file.get_tensor(keys.pop()).to(parameter.device, parameter.dtype)


@dataclass(frozen=True)
class EncoderAttention:
    """The encoder's self-attention, with its three projections joined."""

    inputs: Linears  # queries, keys and values
    output: Linear
    heads: int
    in_bfloat16: bool

    def __call__(self, states: Tensor, attention_mask: Tensor, **_: Any) -> tuple[Tensor, None]:
        """Attend within windows of [windows, tokens, width]. A lone window has no padding."""
        queries, keys, values = (by_head(each, self.heads) for each in self.inputs(states))
        bias = attention_mask if len(states) > 1 else None
        if self.in_bfloat16 and bias is None:
            context = _attend_in_bfloat16(queries, keys, values)
        else:
            context = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self.output(context.transpose(1, 2).flatten(2)), None


def _attend_in_bfloat16(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Compute attention two heads at a time, so that their scores stay in the CPU's cache.

    SDPA on a CPU gains nothing from bfloat16.
    """
    scaled = queries * queries.shape[-1] ** -0.5
    pairs = zip(
        *(each.bfloat16().contiguous().split(2, 1) for each in (scaled, keys, values)), strict=True
    )
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in pairs], 1).to(queries.dtype)


@dataclass(frozen=True)
class SelfAttention:
    """The decoder's self-attention. Its states are [rows, width], and its cache a `Decoding`."""

    inputs: Linears  # queries, keys and values
    output: Linear
    layer: int

    def __call__(self, states: Tensor, **kwargs: Any) -> tuple[Tensor, None]:
        queries, keys, values = self.inputs(states)
        memory = kwargs[CACHE].history.append(self.layer, keys, values)
        return self.output(memory.attend(queries)), None


@dataclass(frozen=True, eq=False)
class CrossAttention:
    """The decoder's attention to tokens or nodes, which only a request's first pass reads."""

    query: Linear
    key_value: Linears
    output: Linear
    heads: int

    def __call__(
        self, states: Tensor, key_value_states: Tensor, attention_mask: Tensor, **kwargs: Any
    ) -> tuple[Tensor, None]:
        memory = kwargs[CACHE].memory(self, key_value_states, attention_mask)
        return self.output(memory.attend(self.query(states))), None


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
    """Return a shallow copy of a module for inference, with some submodules replaced."""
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
        graph = _swapped(packer, graph, attention=_cross_attention(packer, graph.attention))
    else:
        graph = None
    return _swapped(
        packer,
        layer,
        self_attn=SelfAttention(*_projections(packer, kernel, own), own.layer_idx),
        graph=graph,
        encoder_attn=_cross_attention(packer, layer.encoder_attn),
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


def _cross_attention(packer: Packer, own: Any) -> CrossAttention:
    return CrossAttention(
        packer.linear(packer.for_steps, own.q_proj),
        packer.linears(packer.for_sources, own.k_proj, own.v_proj),
        packer.linear(packer.for_steps, own.out_proj),
        own.num_heads,
    )


def encode(
    model: FastBart, input_ids: Tensor, attention_mask: Tensor, sentence_ids: Tensor | None = None
) -> GraphEncoderOutput:
    """Run the encoder on the packed layers, and return what the model's own would."""
    encoder = model.encoder
    states = token_states(model, input_ids, attention_mask).to(encoder.dtype)
    if isinstance(encoder, HierGNNBartEncoder):
        return encoder.add_graph(BaseModelOutput(states), input_ids, attention_mask, sentence_ids)
    return GraphEncoderOutput(states)


def token_states(model: FastBart, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """Encode tokens in windows, which a CPU takes one at a time and without their padding."""
    encoder = model.encoder
    if input_ids.shape[1] > encoder.config.max_position_embeddings:
        sentence_ids = encoder.sentences(input_ids, attention_mask)
    else:
        sentence_ids = attention_mask.long() - 1  # One window, wherever its sentences end.

    def encode_windows(ids: Tensor, mask: Tensor) -> Tensor:
        return BartEncoder.forward(encoder, ids, padding_bias(mask, model.dtype), **_STATES_ONLY)[0]

    return encode_in_windows(encode_windows, encoder.config, input_ids, sentence_ids)
