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


def check_base_of_adapter(model_class: Any) -> None:
    """Make a class's `load_adapter` see that the model suits the graph of one of our adapters."""
    load = model_class.load_adapter

    @functools.wraps(load)
    def load_adapter(self: Any, *args: Any, **kwargs: Any) -> Any:
        name = args[0] if args else kwargs.get("model_id") or kwargs.get("peft_model_id")
        if name is not None:
            _check_base(self, str(name), kwargs | (kwargs.get("adapter_kwargs") or {}))
        return load(self, *args, **kwargs)

    model_class.load_adapter = load_adapter


def _check_base(model: Any, name: str, options: dict[str, Any]) -> None:
    from hf_hiergnn.checkpoints.base.adapters import match_adapters_graph, needs_a_graph
    from hf_hiergnn.checkpoints.base.pretrained import hub_options

    ours = next((part for part in model.modules() if hasattr(part, "is_backbone_weight")), None)
    if ours is None and needs_a_graph(name, **hub_options(options)):
        raise ValueError(
            f"{name} was trained on a model with a sentence graph, which this one lacks. "
            'Load it with AutoPeftModelForSeq2SeqLM, pipeline("summarization") or the '
            "from_pretrained of its class in hf_hiergnn."
        )
    if ours is not None and ours.has_new_graph:
        match_adapters_graph(ours, name, **hub_options(options))
