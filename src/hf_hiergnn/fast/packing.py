"""Stand-ins for a model's linear layers and norms, which hold its weights in a faster form."""

import copy
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from hf_hiergnn.fast.kernels import (
    Kernel,
    Linear,
    Linears,
    accelerator_dtype,
    choose_kernel,
    cpu_has_bfloat16,
    uncopied,
)

Module = TypeVar("Module", bound=nn.Module)


class Packer:
    """Makes a stand-in for each of a model's linear layers, packed where that pays.

    `file` is an open safetensors file that holds the model's present weights. Those to pack are
    then read from it, and the model's own memory-mapped copy of them is never paged in. Without
    `packs`, nothing is copied, and the precision is the model's.
    """

    def __init__(self, model: PreTrainedModel, precision: str, packs: bool, file: Any) -> None:
        on_cpu = model.device.type == "cpu"
        # Only the products are in low precision on a CPU, where it speeds up little else.
        self.dtype = torch.float32 if on_cpu else accelerator_dtype(precision)
        # An accelerator has nothing to pack, so weights of the right type are used where they are.
        packs = packs and (on_cpu or model.dtype != self.dtype)
        self.for_sources, self.for_steps = (
            choose_kernel(precision, model.device, few_rows) if packs else uncopied
            for few_rows in (False, True)
        )
        self.attends_in_bfloat16 = on_cpu and precision != "float32" and cpu_has_bfloat16()
        self._in_int8 = on_cpu and precision == "int8"
        self._names = {id(weight): name for name, weight in model.named_parameters()}
        self._file, self._stored = file, set(file.keys()) if file else set()

    def head(self, model: PreTrainedModel) -> Linear:
        weight = self._read(model.lm_head.weight, self.for_steps)
        bias = self._bias(model.lm_head, weight)
        if hasattr(model, "final_logits_bias"):
            bias = bias + model.final_logits_bias[0].to(weight.dtype)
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

    def twin(self, module: Module, **parts: Any) -> Module:
        """Return a shallow copy of a module for inference, with some submodules replaced."""
        twin = copy.copy(module)
        for name, child in module.named_children():
            if isinstance(child, nn.LayerNorm) or type(child).__name__ == "T5LayerNorm":
                vars(twin)[name] = self._norm(child)
            elif isinstance(child, nn.Dropout):
                vars(twin)[name] = lambda states: states
        vars(twin).update(training=False, **parts)
        return twin

    def _norm(self, norm: nn.Module) -> Callable[[Tensor], Tensor]:
        """Return a norm that also casts its input to the type of the hidden states."""
        weights = [self._read(each).to(self.dtype, copy=True) for each in norm.parameters()]
        shape, dtype = weights[0].shape, self.dtype
        if isinstance(norm, nn.LayerNorm):
            (gain, shift), eps = weights, norm.eps
            return lambda states: torch.layer_norm(states.to(dtype), shape, gain, shift, eps)
        [gain], eps = weights, cast(float, norm.variance_epsilon)
        return lambda states: torch.rms_norm(states.to(dtype), shape, gain, eps)

    def _bias(self, layer: nn.Linear, weight: Tensor) -> Tensor:
        return weight.new_zeros(len(weight)) if layer.bias is None else self._read(layer.bias)

    def _read(self, parameter: Tensor, kernel: Kernel | None = None) -> Tensor:
        name = self._names[id(parameter)]
        keys = {name, name.removeprefix("model.")} & self._stored
        if kernel is uncopied or not keys:
            return parameter.detach()
        return self._file.get_tensor(keys.pop()).to(parameter.device, parameter.dtype)
