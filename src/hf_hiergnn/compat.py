"""Every difference between the versions of transformers that we support."""

import inspect
from typing import Any

from transformers import pipelines
from transformers.models.bart.modeling_bart import BartDecoder

# The name of the decoder's cache, as an argument and as an output field. The wrong one would
# silently turn caching off.
CACHE = (
    "cache" if "cache" in inspect.signature(BartDecoder.forward).parameters else "past_key_values"
)


def pop_cache(kwargs: dict[str, Any]) -> Any:
    """Take the cache out of `kwargs`, under either name."""
    new, old = kwargs.pop("cache", None), kwargs.pop("past_key_values", None)
    return old if new is None else new


def allow_summarization_task() -> None:
    """Newer versions refuse the task's name before they look at the registry."""
    getattr(pipelines, "REMOVED_TASKS", {}).pop("summarization", None)
