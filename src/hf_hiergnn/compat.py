"""Every difference between the versions of transformers that we support."""

import copy
import inspect
from typing import Any

import transformers
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.models.bart.modeling_bart import BartDecoder

# The name of the decoder's cache, as an argument and as an output field. The wrong one would
# silently turn caching off.
CACHE = (
    "cache" if "cache" in inspect.signature(BartDecoder.forward).parameters else "past_key_values"
)
_NEWEST_TESTED = 5, 27


def is_tested_version() -> bool:
    """Tell whether transformers is no newer than the versions that our tests run on."""
    return tuple(map(int, transformers.__version__.split(".")[:2])) <= _NEWEST_TESTED


def pop_cache(kwargs: dict[str, Any], default: Any = None) -> Any:
    """Take the cache out of `kwargs`, under either name."""
    new, old = kwargs.pop("cache", None), kwargs.pop("past_key_values", None)
    return next((each for each in (new, old) if each is not None), default)


def has_custom_attention(config: PreTrainedConfig) -> bool:
    """Tell whether a model attends by a function that a user gave to `AttentionInterface`."""
    implementation = config._attn_implementation or "eager"
    stock = implementation in ("eager", "sdpa", "flex_attention") or "flash" in implementation
    return not stock


def captures_outputs(hook: object) -> bool:
    """Tell whether transformers added this hook, as it does once asked for attentions."""
    return "output_capturing" in getattr(hook, "__module__", "")


def twin_of(model: PreTrainedModel) -> PreTrainedModel:
    """Copy a model, sharing its tensors, without transformers' hooks, which cannot be pickled."""
    twin = copy.deepcopy(
        model, {id(each): each for each in (*model.parameters(), *model.buffers())}
    )
    for module in twin.modules():
        vars(module).pop("_output_capturing_hooks_installed", None)
        for key in [key for key, hook in module._forward_hooks.items() if captures_outputs(hook)]:
            del module._forward_hooks[key]
    return twin
