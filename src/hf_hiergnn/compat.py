"""Every difference between the versions of transformers that we support."""

import copy
import functools
import inspect
import re
import sys
from typing import Any

import transformers
from transformers import PreTrainedModel, pipelines
from transformers.models.bart.modeling_bart import BartDecoder
from transformers.utils import hub

from hf_hiergnn.catalog import BUNDLES, bundle_folder, is_bundled

# The name of the decoder's cache, as an argument and as an output field. The wrong one would
# silently turn caching off.
CACHE = (
    "cache" if "cache" in inspect.signature(BartDecoder.forward).parameters else "past_key_values"
)
_NEWEST_TESTED = 5, 27
_TOKENIZER_FILE = re.compile("token|vocab|merges")


def is_tested_version() -> bool:
    return tuple(map(int, transformers.__version__.split(".")[:2])) <= _NEWEST_TESTED


def pop_cache(kwargs: dict[str, Any]) -> Any:
    """Take the cache out of `kwargs`, under either name."""
    new, old = kwargs.pop("cache", None), kwargs.pop("past_key_values", None)
    return old if new is None else new


def allow_summarization_task() -> None:
    """Newer versions refuse the task's name before they look at the registry."""
    getattr(pipelines, "REMOVED_TASKS", {}).pop("summarization", None)


def serve_bundled_names() -> None:
    """`pipeline()` looks for a model's config on the Hub before any code of ours is asked."""
    find_files = hub.cached_files

    @functools.wraps(find_files)
    def cached_files(path_or_repo_id: Any, filenames: list[str], *args: Any, **kwargs: Any) -> Any:
        place = path_or_repo_id
        if is_bundled(place) and _TOKENIZER_FILE.search(filenames[0]):
            place, kwargs["revision"], _ = BUNDLES[place]
        return find_files(
            bundle_folder(place) if is_bundled(place) else place, filenames, *args, **kwargs
        )

    hub.cached_files = cached_files
    if (resolve := vars(hub).get("resolve_revision")) is None:
        return

    def resolve_revision(name: Any, revision: str | None = None, **options: Any) -> str | None:
        return revision if is_bundled(name) else resolve(name, revision, **options)

    for name, module in list(sys.modules.items()):  # Each took its own reference as it loaded.
        if name.startswith("transformers.") and vars(module).get("resolve_revision") is resolve:
            vars(module)["resolve_revision"] = resolve_revision


def captures_outputs(hook: object) -> bool:
    """transformers leaves these on a model once it has been asked for attention or states."""
    return "output_capturing" in getattr(hook, "__module__", "")


def twin_of(model: PreTrainedModel) -> PreTrainedModel:
    """It shares the model's tensors, and has none of those hooks, which cannot be pickled."""
    twin = copy.deepcopy(
        model, {id(each): each for each in (*model.parameters(), *model.buffers())}
    )
    for module in twin.modules():
        vars(module).pop("_output_capturing_hooks_installed", None)
        for key in [key for key, hook in module._forward_hooks.items() if captures_outputs(hook)]:
            del module._forward_hooks[key]
    return twin
