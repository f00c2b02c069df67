"""Wrappers for PEFT's and transformers' ways to load an adapter, which would drop its graph."""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any


def load_graph_with_adapter(peft: ModuleType) -> None:
    """Make the `AutoPeftModel` classes build an adapter's base as it was in training."""
    for auto_class in (peft.AutoPeftModel, peft.AutoPeftModelForSeq2SeqLM):
        auto_class.from_pretrained = _with_graph(auto_class.from_pretrained.__func__, peft)


def _with_graph(load: Callable[..., Any], peft: ModuleType) -> Any:
    @functools.wraps(load)
    def from_pretrained(*args: Any, **kwargs: Any) -> Any:
        from hf_hiergnn.checkpoints.base.adapters import find_adapter
        from hf_hiergnn.checkpoints.base.pretrained import hub_options
        from hf_hiergnn.checkpoints.loading import base_of

        given = inspect.signature(load).bind(*args, **kwargs).arguments
        name = str(given["pretrained_model_name_or_path"])
        options = given.get("kwargs", {}) | {"revision": given.get("revision")}
        adapter = find_adapter(name, **hub_options(options))
        if adapter is None or not (adapter.base_weights or adapter.base_settings):
            return load(*args, **kwargs)
        own = {key: given[key] for key in given.keys() & {"adapter_name", "is_trainable", "config"}}
        base = base_of(name, adapter, **options)
        return peft.PeftModel.from_pretrained(base, name, **own, **hub_options(options))

    return classmethod(from_pretrained)


def refuse_base_without_graph(model_class: Any) -> None:
    """Make a class's `load_adapter` raise when one of our adapters is put on a plain backbone."""
    load = model_class.load_adapter

    @functools.wraps(load)
    def load_adapter(self: Any, *args: Any, **kwargs: Any) -> Any:
        name = args[0] if args else kwargs.get("model_id") or kwargs.get("peft_model_id")
        is_ours = any(hasattr(module, "is_backbone_weight") for module in self.modules())
        if name is not None and not is_ours:
            from hf_hiergnn.checkpoints.base.adapters import needs_a_graph
            from hf_hiergnn.checkpoints.base.pretrained import hub_options

            options = kwargs | (kwargs.get("adapter_kwargs") or {})
            if needs_a_graph(str(name), **hub_options(options)):
                raise ValueError(
                    f"{name} was trained on a model with a sentence graph, which this one lacks. "
                    'Load it with AutoPeftModelForSeq2SeqLM, pipeline("summarization") or the '
                    "from_pretrained of its class in hf_hiergnn."
                )
        return load(self, *args, **kwargs)

    model_class.load_adapter = load_adapter
