"""`--lora`: the backbone gets an adapter, and the graph trains whole."""

import os
from collections.abc import Iterator

from torch import nn
from transformers import PreTrainedModel

from hf_hiergnn.errors import import_extra


def with_lora(model: PreTrainedModel, rank: int) -> nn.Module:
    """Wrap a model in LoRA adapters of this rank. Its graph is trained in full."""
    peft = import_extra("peft", "lora")
    if os.path.isdir(model.name_or_path):  # The adapter names its base, to be found from anywhere.
        model.name_or_path = os.path.abspath(model.name_or_path)
    config = peft.LoraConfig(
        task_type="SEQ_2_SEQ_LM" if model.can_generate() else None,
        r=rank,
        lora_alpha=2 * rank,
        modules_to_save=list(_own_modules(model)) or None,
    )
    return peft.get_peft_model(model, config)


def _own_modules(model: PreTrainedModel) -> Iterator[str]:
    """Yield the outermost of our modules that PEFT can wrap, which a list or dict is not."""
    is_backbone_weight, outer = getattr(model, "is_backbone_weight", lambda _: True), " "
    for name, module in model.named_modules():
        can_wrap = not isinstance(module, nn.ModuleDict | nn.ModuleList) and any(
            True for _ in module.parameters()
        )
        if name and can_wrap and not is_backbone_weight(name) and not name.startswith(outer):
            outer = f"{name}."
            yield name
