"""`--lora`: the backbone gets an adapter, and the graph trains whole."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from torch import nn
from transformers import PreTrainedModel

from hf_hiergnn.checkpoints.base.settings import save_base_settings
from hf_hiergnn.errors import import_extra


def with_lora(model: PreTrainedModel, rank: int, revision: str | None) -> nn.Module:
    """Wrap a model, loaded at `revision`, in LoRA adapters. Its graph is trained in full."""
    peft = import_extra("peft", "lora")
    if os.path.isdir(model.name_or_path):  # The adapter names its base, to be found from anywhere.
        model.name_or_path = os.path.abspath(model.name_or_path)
    config = peft.LoraConfig(
        task_type="SEQ_2_SEQ_LM" if model.can_generate() else None,
        r=rank,
        lora_alpha=2 * rank,
        modules_to_save=list(_own_modules(model)) or None,
    )
    adapted = peft.get_peft_model(model, config, revision=revision)
    if hasattr(model, "is_backbone_weight"):  # Our models' settings are saved with their graph.
        return adapted
    save_adapter = adapted.save_pretrained

    def save_pretrained(folder: str, **kwargs: Any) -> None:
        save_adapter(folder, **kwargs)
        if kwargs.get("is_main_process", True):
            save_base_settings(model, Path(folder))

    adapted.save_pretrained = save_pretrained
    return adapted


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
