"""A model's weights, laid out for inference."""

import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import BartForConditionalGeneration
from transformers.models.bart.modeling_bart import BartDecoderLayer, BartEncoderLayer

from hf_hiergnn.fast.kernels import Kernel, Linear, choose_kernel, cpu_has_bfloat16, uncopied

Step = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Attention:
    """`query` gives queries, keys and values at once where there is no `key_value`."""

    query: Linear
    key_value: Linear | None
    output: Linear
    norm: Step
    heads: int


@dataclass(frozen=True)
class Layer:
    self_attention: Attention
    feed_forward: Step
    final_norm: Step
    token_attention: Attention | None = None
    graph_attention: Attention | None = None


class FastWeights:
    """The linear layers, packed where that pays. Embeddings and the graph stay with the model.

    `checkpoint` names a safetensors file that holds the model's present weights. Those to pack are
    then read from it, and the model's own memory-mapped copy of them is never paged in. Without
    `packs`, nothing is copied, and the precision is float32.
    """

    def __init__(
        self,
        model: BartForConditionalGeneration,
        precision: str,
        checkpoint: str | None = None,
        packs: bool = True,
    ) -> None:
        on_cpu = model.device.type == "cpu"
        self.attends_in_bfloat16 = on_cpu and precision != "float32" and cpu_has_bfloat16()
        # Only the products are in low precision on a CPU, where it speeds up little else.
        self.dtype = torch.float32 if on_cpu or precision == "float32" else torch.bfloat16
        self._for_sources, self._for_steps = (
            choose_kernel(precision, model.device, few_rows) if packs else uncopied
            for few_rows in (False, True)
        )
        self._in_int8 = on_cpu and precision == "int8"
        self._names = {id(weight): name for name, weight in model.named_parameters()}
        encoder, decoder = model.get_encoder(), model.get_decoder()
        # FBGEMM packs on one thread. Other devices need not be safe to use from several.
        workers = ThreadPoolExecutor(torch.get_num_threads()) if on_cpu and packs else nullcontext()
        file: Any = safe_open(checkpoint, "pt", backend="pread") if checkpoint else nullcontext()
        with file as self._file, workers as pool:
            self._stored = set(self._file.keys()) if self._file else set()
            self.encoder_norm = self._norm(encoder.layernorm_embedding)
            self.decoder_norm = self._norm(decoder.layernorm_embedding)
            jobs = [
                partial(self._head, model),
                *(partial(self._decoder_layer, each) for each in decoder.layers),
            ]
            self.head, *self.decoder = (pool.map if pool else map)(operator.call, jobs)
            self.encoder = [self._layer(self._for_sources, layer) for layer in encoder.layers]

    def _read(self, parameter: Tensor, kernel: Kernel | None = None) -> Tensor:
        name = self._names[id(parameter)]
        for key in (
            {name, name.removeprefix("model.")} & self._stored if kernel is not uncopied else ()
        ):
            return self._file.get_tensor(key).to(parameter.device, parameter.dtype)
        return parameter.detach()

    def _head(self, model: BartForConditionalGeneration) -> Any:
        weight = self._read(model.lm_head.weight, self._for_steps)
        return self._for_steps(weight, model.final_logits_bias[0].to(weight.dtype))

    def _linear(self, kernel: Kernel, *layers: nn.Linear) -> Linear:
        if kernel is uncopied and layers[1:]:
            parts = [self._linear(kernel, layer) for layer in layers]
            return lambda rows: torch.cat([part(rows) for part in parts], -1)
        weights = [self._read(layer.weight, kernel) for layer in layers]
        biases = [
            weight.new_zeros(len(weight)) if layer.bias is None else self._read(layer.bias, kernel)
            for layer, weight in zip(layers, weights, strict=True)
        ]
        return kernel(torch.cat(weights) if layers[1:] else weights[0], torch.cat(biases))

    def _norm(self, norm: nn.LayerNorm) -> Step:
        weight, bias = (self._read(each).to(self.dtype, copy=True) for each in norm.parameters())
        return lambda states: torch.layer_norm(states, weight.shape, weight, bias, norm.eps)

    def _linear_after(self, norm: nn.LayerNorm, kernel: Kernel, layer: nn.Linear) -> Linear:
        """A norm's shifts and large gains would use up int8's range, so the layer takes them."""
        if not self._in_int8:
            return self._linear(kernel, layer)
        gain, shift, weight, bias = (
            self._read(each).float() for each in (norm.weight, norm.bias, layer.weight, layer.bias)
        )
        excess = (gain.abs() / gain.abs().median().clamp(min=1e-6)).clamp(min=1)
        linear, unshift = kernel(weight * excess, bias + weight @ shift), -shift / excess
        return lambda states: linear(torch.addcdiv(unshift, states, excess))

    def _layer(self, kernel: Kernel, layer: BartEncoderLayer, **sources: Attention) -> Layer:
        attention, activation = layer.self_attn, layer.activation_fn.forward
        last_norm = getattr(layer, "encoder_attn_layer_norm", layer.self_attn_layer_norm)
        widen = self._linear_after(last_norm, kernel, layer.fc1)
        narrow = self._linear(kernel, layer.fc2)
        return Layer(
            Attention(
                self._linear(kernel, attention.q_proj, attention.k_proj, attention.v_proj),
                None,
                self._linear(kernel, attention.out_proj),
                self._norm(layer.self_attn_layer_norm),
                attention.num_heads,
            ),
            lambda states: narrow(activation(widen(states))),
            self._norm(layer.final_layer_norm),
            **sources,
        )

    def _decoder_layer(self, layer: BartDecoderLayer) -> Layer:
        sources = {"token_attention": (layer.encoder_attn, layer.encoder_attn_layer_norm)}
        graph = getattr(layer, "graph", None)
        # An untrained branch adds exactly zero.
        if graph is not None and any(
            each.count_nonzero() for each in graph.attention.out_proj.parameters()
        ):
            sources["graph_attention"] = (graph.attention, graph.norm)
        attentions = {
            name: Attention(
                self._linear(self._for_steps, attention.q_proj),
                self._linear(self._for_sources, attention.k_proj, attention.v_proj),
                self._linear(self._for_steps, attention.out_proj),
                self._norm(norm),
                attention.num_heads,
            )
            for name, (attention, norm) in sources.items()
        }
        return self._layer(self._for_steps, layer, **attentions)
