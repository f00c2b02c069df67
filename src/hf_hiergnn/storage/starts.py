"""Building a model from a plain backbone and weights of its own."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor
from transformers import PreTrainedModel

from hf_hiergnn.catalog import Bundle

Load = Callable[..., tuple[PreTrainedModel, dict[str, Any]]]  # `from_pretrained`, with its report

logger = logging.getLogger(__name__)


def pinned_options(bundle: Bundle, cache_dir: str | None) -> dict[str, Any]:
    """A pinned commit cannot change, so once it is cached the Hub need not be asked."""
    needed = ["config.json", "model.safetensors", "tokenizer.json"]
    needed += ["generation_config.json"] * ("bart" in bundle.backbone)
    find = partial(
        try_to_load_from_cache, bundle.backbone, cache_dir=cache_dir, revision=bundle.revision
    )
    cached = not Path(bundle.backbone).is_dir() and all(
        isinstance(find(filename=each), str) for each in needed
    )
    return {"revision": bundle.revision} | ({"local_files_only": True} if cached else {})


def own_weights(model: PreTrainedModel) -> dict[str, Tensor]:
    state = model.state_dict()
    return {name: state[name] for name in state if not model.is_backbone_weight(name)}


@contextmanager
def held_messages() -> Iterator[list[logging.LogRecord]]:
    """transformers' table of missing weights, and its advice on a config that is not the user's."""
    held: list[logging.LogRecord] = []

    def passes(record: logging.LogRecord) -> bool:
        if "LOAD REPORT" in (message := record.getMessage()):
            held.append(record)
        return "LOAD REPORT" not in message and "includes `forced_bos_token_id" not in message

    names = ("modeling_utils", "generation.configuration_utils")
    sources = [logging.getLogger(f"transformers.{name}") for name in names]
    for source in sources:
        source.addFilter(passes)
    try:
        yield held
    finally:
        for source in sources:
            source.removeFilter(passes)
        for record in held:
            sources[0].handle(record)


def started(
    load: Load, name: Any, weights_file: Path | None = None
) -> tuple[PreTrainedModel, dict[str, Any]]:
    """Without a `weights_file`, a plain backbone gets an untrained graph, and one line says so."""
    with held_messages() as held:
        model, report = load(name)
        missing, own = set(report["missing_keys"]), own_weights(model).keys()
        if weights_file is not None:
            weights = load_file(weights_file)
            if own - weights.keys():
                raise ValueError(f"The weights in {weights_file} do not fit their model.")
            model.load_state_dict(weights, strict=False)
            missing -= weights.keys()
            report["missing_keys"] = type(report["missing_keys"])(missing)
        all_new = missing <= own and missing >= own & dict(model.named_parameters()).keys()
        if (all_new or not missing) and not (
            report["unexpected_keys"] or report["mismatched_keys"]
        ):
            held.clear()
            if missing:
                logger.warning(f"{name} has no sentence graph, so it gets a new one. Train it.")
    return model, report
