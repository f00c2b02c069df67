"""Saving and finding PEFT adapters, with the graph that PEFT itself does not store."""

import copy
import json
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import safe_open
from safetensors.torch import save_file
from transformers import PreTrainedModel
from transformers.utils import (
    ADAPTER_CONFIG_NAME,
    ADAPTER_SAFE_WEIGHTS_NAME,
    CONFIG_NAME,
    SAFE_WEIGHTS_NAME,
    cached_file,
)

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, pinned_revision
from hf_hiergnn.checkpoints.base.older_graphs import OLDER_GRAPH_FIELDS, match_stored_graph
from hf_hiergnn.checkpoints.base.settings import BASE_SETTINGS_NAME, recorded_options
from hf_hiergnn.errors import import_extra

BASE_WEIGHTS_NAME = "base_graph.safetensors"
_WRAPPER = re.compile(r"\.(base_layer|original_module)(?=\.)")
_GRAPH = re.compile(r"\.(graph|head\.gcn)\.")
_OF_THE_ADAPTER = re.compile(r"\.(lora_|modules_to_save\.)")


class Adapter(NamedTuple):
    """What an adapter's folder says about the model under it."""

    base: str | None  # None for a model that was built in memory
    base_weights: Path | None  # None where the adapter was saved without them
    shapes: dict[str, list[int]]  # of its own tensors
    revision: str | None = None  # of the base
    base_settings: Path | None = None  # of a stock model

    @property
    def holds_a_graph(self) -> bool:
        return any(_GRAPH.search(name) for name in self.shapes)

    def base_options(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the options for loading the base, without the adapter's revision and folder."""
        pinned = pinned_revision(self.base or "") if self.base_weights else None
        # Older pipelines also pass the commit of the config that they read, which would win.
        options = {name: value for name, value in options.items() if name != "_commit_hash"}
        return options | {"revision": self.revision or pinned or "main", "subfolder": ""}

    def guessed_graph(self) -> dict[str, Any]:
        """Infer the graph's config from the tensors of an adapter that was saved without one."""
        norms = [
            shape
            for name, shape in self.shapes.items()
            if re.search(r"graph\.layers\.\d+\.norm\.weight", name)
        ]
        if not norms:
            raise ValueError(
                "This adapter was saved without its model's config. Build the model as you did to "
                "train it, load the adapter with PeftModel.from_pretrained, and save it again."
            )
        warnings.warn(
            "This adapter was saved without its model's config, so graph fields that its tensors "
            "do not show get the first release's defaults. Pass any that differed, such as "
            "graph_centering=True and graph_root_prior=True for a newer graph.",
            stacklevel=1,
        )
        names = " ".join(self.shapes)
        return (
            OLDER_GRAPH_FIELDS
            | {  # Only the first release saved adapters so.
                "graph_layers": len(norms),
                "graph_dim": norms[0][0],
                "graph_steering": ".steering" in names,
                "graph_readout": "mlp" if ".graph.readout." in names else "linear",
                "graph_fusion": ".graph.fusion." in names,
                "graph_reasoning": "shared"
                if norms[1:] and ".scorers.1." not in names
                else "independent",
            }
        )


def _find_file(name: Any, file: str, **hub_options: Any) -> Path | None:
    quiet = ("missing_entries", "connection_errors", "gated_repo")
    found = cached_file(
        name, file, **hub_options, **{f"_raise_exceptions_for_{each}": False for each in quiet}
    )
    return Path(found) if found else None


def find_adapter(name: Any, **hub_options: Any) -> Adapter | None:
    """Return the adapter at `name`, or None if there is none or a whole model is there too."""

    def find(file: str) -> Path | None:
        return _find_file(name, file, **hub_options)

    if name is None or Path(name).is_file() or Path(name, SAFE_WEIGHTS_NAME).is_file():
        return None
    if (config := find(ADAPTER_CONFIG_NAME)) is None:
        return None
    shapes = {}
    if tensors := find(ADAPTER_SAFE_WEIGHTS_NAME):
        with safe_open(tensors, "pt") as file:
            shapes = {key: file.get_slice(key).get_shape() for key in list(file.keys())}
    saved = json.loads(config.read_text(encoding="utf-8"))
    base, weights = saved.get("base_model_name_or_path") or None, find(BASE_WEIGHTS_NAME)
    settings = None if weights else find(BASE_SETTINGS_NAME)
    return Adapter(
        base, weights, shapes, saved.get("revision") or _recorded_revision(name), settings
    )


def _recorded_revision(name: Any) -> str | None:
    """Return the base's revision from the run's record, where earlier releases alone kept it."""
    settings = recorded_options(name)
    return None if settings.get("model") in BUNDLES else settings.get("model_revision")


def needs_a_graph(name: str, **hub_options: Any) -> bool:
    """Tell whether an adapter was saved from one of our models that had a graph."""
    if (weights := _find_file(name, BASE_WEIGHTS_NAME, **hub_options)) is None:
        return False
    with safe_open(weights, "pt") as file:
        return any(_GRAPH.search(f".{key}") for key in list(file.keys()))


def match_adapters_graph(model: PreTrainedModel, name: str, **hub_options: Any) -> None:
    """Make a model whose graph is new compute as the graph that an adapter brings did."""
    if (adapter := find_adapter(name, **hub_options)) and adapter.holds_a_graph:
        match_stored_graph(model.config, _find_file(name, CONFIG_NAME, **hub_options))


def attach(model: PreTrainedModel, name: str, hub_options: dict[str, Any]) -> None:
    """Load an adapter into a model, with its `modules_to_save`, which older versions skip."""
    peft = import_extra("peft", "lora")
    model.load_adapter(name, adapter_kwargs=dict(hub_options))
    weights = peft.load_peft_weights(name, "cpu", **hub_options)
    peft.set_peft_model_state_dict(
        model, {key.removeprefix("base_model.model."): each for key, each in weights.items()}
    )


def save_beside_adapter(model: PreTrainedModel, folder: Path, state: dict[str, Any] | None) -> None:
    """Save the config and the graph's base weights, and the backbone too if it has no name."""
    given = {name.removeprefix("base_model.model."): each for name, each in (state or {}).items()}
    weights = {
        _WRAPPER.sub("", name): given.get(name, each).detach().cpu().clone()
        for name, each in model.state_dict().items()
        if not _OF_THE_ADAPTER.search(name)
        and not (model.name_or_path and model.is_backbone_weight(name))
    }
    if model.was_resized:  # The new rows are in no base. Tied copies follow this one on load.
        embeddings = model.get_input_embeddings()
        name = next(name for name, each in model.named_modules() if each is embeddings)
        weights[f"{_WRAPPER.sub('', name + '.')}weight"] = embeddings.weight.detach().cpu().clone()
    save_file(weights, folder / BASE_WEIGHTS_NAME)
    config = copy.deepcopy(model.config)
    config.architectures = [type(model).__name__]
    config.save_pretrained(folder)
    if model.can_generate():
        model.generation_config.save_pretrained(folder)
