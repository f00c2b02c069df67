"""A model's linear layers and norms, laid out for inference."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BartForConditionalGeneration

from hf_hiergnn.fast.kernels import Kernel, Linear, Linears, choose_kernel, uncopied


class Packer:
    """Makes a stand-in for each of a model's linear layers, packed where that pays.

    `file` is an open safetensors file that holds the model's present weights. Those to pack are
    then read from it, and the model's own memory-mapped copy of them is never paged in. Without
    `packs`, nothing is copied, and the precision is float32.
    """

    def __init__(
        self, model: BartForConditionalGeneration, precision: str, packs: bool, file: Any
    ) -> None:
        on_cpu = model.device.type == "cpu"
        # Only the products are in low precision on a CPU, where it speeds up little else.
        self.dtype = torch.float32 if on_cpu or precision == "float32" else torch.bfloat16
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
        """The outputs of `layers`, side by side."""
        weights = [self._read(layer.weight, kernel) for layer in layers]
        biases = list(map(self._bias, layers, weights))
        return kernel(torch.cat(weights) if layers[1:] else weights[0], torch.cat(biases))

    def linears(self, kernel: Kernel, *layers: nn.Linear) -> Linears:
        """One product serves them all, where their weights are copied anyway."""
        if kernel is uncopied:
            parts = [self.linear(kernel, layer) for layer in layers]
            return lambda rows: [part(rows) for part in parts]
        joined = self.linear(kernel, *layers)
        return lambda rows: joined(rows).chunk(len(layers), -1)

    def linear_after(self, norm: nn.LayerNorm, kernel: Kernel, layer: nn.Linear) -> Linear:
        """A norm's shifts and large gains would use up int8's range, so the layer takes them."""
        if not self._in_int8:
            return self.linear(kernel, layer)
        gain, shift, weight, bias = (
            self._read(each).float() for each in (norm.weight, norm.bias, layer.weight, layer.bias)
        )
        excess = (gain.abs() / gain.abs().median().clamp(min=1e-6)).clamp(min=1)
        linear, unshift = kernel(weight * excess, bias + weight @ shift), -shift / excess
        return lambda states: linear(torch.addcdiv(unshift, states, excess))

    def norm(self, norm: nn.LayerNorm) -> Callable[[Tensor], Tensor]:
        """It also brings its input to the type of the states."""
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
