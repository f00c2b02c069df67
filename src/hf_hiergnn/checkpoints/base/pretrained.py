"""`from_pretrained` and `save_pretrained` for every family, and finding a model's tokenizer."""

import copy
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import (
    AutoConfig,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers import initialization as init

from hf_hiergnn.checkpoints.base.adapters import Adapter, attach, find_adapter, save_beside_adapter
from hf_hiergnn.checkpoints.base.catalog import (
    BUNDLES,
    WEIGHTS_NAME,
    Bundle,
    bundle_folder,
    is_bundled,
)

FORMAT_VERSION = 1
STUB_MODULE = "hf_hiergnn_stub"
_HUB_OPTIONS = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")

# Inside `try`, the import is hidden from transformers' own check, whose advice to
# "pip install hf_hiergnn" would fetch a stranger's package.
_STUB = '''"""Points transformers at the installed hf_hiergnn package, which holds the code."""

try:
    from hf_hiergnn import {names}
except ModuleNotFoundError as error:
    if error.name != "hf_hiergnn":
        raise
    raise ImportError({install!r}) from error
'''
WITHOUT_A_WHEEL = (
    "This model needs the hf_hiergnn package, which is not on PyPI. Ask its author for a copy from "
    "`hiergnn export`, which includes the package as a wheel, or clone the hf-hiergnn repository "
    "and run `pip install .` in it."
)
Load = Callable[..., tuple[PreTrainedModel, dict[str, Any]]]  # `from_pretrained`, with its report

_OWN_MODULES = r"(.*\.)?(graph|tokens_from_graph|head)\b.*"
# transformers has no argument for a second file of weights.
_OWN_WEIGHTS: ContextVar[Path | None] = ContextVar("own_weights", default=None)

logger = logging.getLogger(__name__)


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("hf_hiergnn.")


def write_stub(folder: Path, config: "CheckpointConfig", install: str = WITHOUT_A_WHEEL) -> None:
    """Write the module that `auto_map` names. Without our package, it says how to `install` it."""
    names = ", ".join(sorted(set(config.auto_classes.values())))
    stub = _STUB.format(names=names, install=install)
    (folder / f"{STUB_MODULE}.py").write_text(stub, encoding="utf-8")


def hub_options(options: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that say where and how to download a file."""
    return {key: options[key] for key in _HUB_OPTIONS if options.get(key) is not None}


def _has_graph(name: str | None, options: dict[str, Any]) -> bool:
    return "hiergnn_format" in PreTrainedConfig.get_config_dict(name, **hub_options(options))[0]


def _require_class(saved_as: str | None, loading: type) -> None:
    if saved_as is not None and saved_as not in {base.__name__ for base in loading.__mro__}:
        raise ValueError(
            f"This checkpoint was saved by {saved_as}, and {loading.__name__} would load only a "
            f"part of it. Load it with {saved_as}.from_pretrained."
        )


class CheckpointConfig(PreTrainedConfig):
    """Writes `auto_map`, the stub and the format version, and checks the version on load."""

    auto_classes: ClassVar[dict[str, str]] = {}

    hiergnn_format: int = FORMAT_VERSION

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: registered classes get a frozen copy of their source saved with them."""

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        version = config_dict.get("hiergnn_format", FORMAT_VERSION)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format version {version}, and this hf_hiergnn reads up to "
                f"version {FORMAT_VERSION}. Upgrade hf_hiergnn."
            )
        _require_class(config_dict.get("config_subclass"), cls)
        return super().from_dict(config_dict, **kwargs)

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], push_to_hub: bool = False, **kwargs: Any
    ) -> None:
        if _is_ours(type(self)):
            self.auto_map = {
                auto: f"{STUB_MODULE}.{name}" for auto, name in self.auto_classes.items()
            }
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            write_stub(Path(save_directory), self)
        else:
            self.__dict__.pop("auto_map", None)
            self.config_subclass = type(self).__name__
        super().save_pretrained(save_directory, push_to_hub=push_to_hub, **kwargs)


class CheckpointModel(PreTrainedModel):
    """Initialises what a checkpoint lacks, and refuses one that a subclass saved."""

    has_new_graph = False  # It was started from a plain backbone.
    was_resized = False
    _has_trained = False

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing, as in `CheckpointConfig`."""

    @staticmethod
    def is_backbone_weight(name: str) -> bool:
        return True

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load a model as transformers does, or a bundled name, a backbone or an adapter.

        Args:
            pretrained_model_name_or_path: A folder, a Hub id or a bundled name. A plain backbone,
                such as `facebook/bart-large`, gets a new graph that needs training. An adapter is
                loaded over its base.
        """
        name, reports = pretrained_model_name_or_path, kwargs.pop("output_loading_info", False)
        options = hub_options(kwargs)
        adapter = None if is_bundled(name) else find_adapter(name, **options)
        model, report = cls.without_adapter(name, adapter, *args, **kwargs)
        if adapter is not None:
            attach(model, str(name), options)
        return (model, report) if reports else model

    @classmethod
    def without_adapter(
        cls, name: Any, adapter: Adapter | None, *args: Any, **kwargs: Any
    ) -> tuple[PreTrainedModel, dict[str, Any]]:
        weights, source, is_guessed = None, name, False
        if is_bundled(name):
            weights, source = bundle_folder(name) / WEIGHTS_NAME, BUNDLES[name].backbone
            kwargs = cls._with_config_of(bundle_folder(name), kwargs)
            kwargs |= pinned_options(BUNDLES[name], kwargs.get("cache_dir"))
        elif adapter is not None:
            weights, source = adapter.base_weights, adapter.base
            if weights is not None:
                kwargs = cls._with_config_of(name, kwargs)
            elif adapter.holds_a_graph and not _has_graph(source, adapter.base_options(kwargs)):
                kwargs = adapter.guessed_graph() | kwargs | {"config": None}
                is_guessed = True
            kwargs = adapter.base_options(kwargs)
            kwargs.pop("adapter_kwargs", None)
            if source is None and weights is not None:
                kwargs["state_dict"] = load_file(weights)
        if (quantization := kwargs.get("quantization_config")) is not None:
            kwargs = kwargs | {"quantization_config": _sparing_our_modules(quantization)}
        kwargs = cls._options_for(source, kwargs)
        load = partial(super().from_pretrained, source, *args, output_loading_info=True)
        if adapter and weights and (sizes := _resized(source, kwargs)):
            model, report = _load_resized(load, kwargs, weights, *sizes)
        else:
            model, report = started(partial(load, **kwargs), source, weights)
        saved_as = (model.config.architectures or [None])[0]
        if saved_as not in cls.config_class.auto_classes.values():
            _require_class(saved_as, cls)
        if weights is None:
            model.finish_start(source, kwargs)
            model.has_new_graph &= not is_guessed  # Its config is settled, and its weights follow.
        elif adapter is not None and model.can_generate():
            model.generation_config = GenerationConfig.from_pretrained(weights.parent)
        return model, report

    @classmethod
    def _options_for(cls, source: Any, options: dict[str, Any]) -> dict[str, Any]:
        """Add any options of `from_pretrained` that a family needs to read this checkpoint."""
        return options

    @staticmethod
    def _load_pretrained_model(
        model: PreTrainedModel, state_dict: Any, checkpoint_files: Any, *args: Any, **kwargs: Any
    ) -> Any:
        """Read our weights along with the backbone's, so that they are cast and placed alike."""
        if checkpoint_files and (weights := _OWN_WEIGHTS.get()):
            checkpoint_files = [*checkpoint_files, str(weights)]
        return PreTrainedModel._load_pretrained_model(
            model, state_dict, checkpoint_files, *args, **kwargs
        )

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        embeddings = super().resize_token_embeddings(*args, **kwargs)
        self.was_resized = True
        return embeddings

    def graph_outlets(self) -> list[nn.Module]:
        """List the untrained modules through which the graph reaches the output, if it is new."""
        return []

    def warn_of_frozen_graph(self) -> None:
        """Warn, at the first step of training, if a new graph can get no gradient."""
        if torch.is_grad_enabled() and not torch.compiler.is_compiling() and not self._has_trained:
            self._has_trained = True
            weights = [each for outlet in self.graph_outlets() for each in outlet.parameters()]
            if weights and not any(each.requires_grad for each in weights):
                warnings.warn(
                    "This model's graph is new and frozen, so it will learn nothing. With PEFT, "
                    'name it in modules_to_save: ["graph"] for HierGNN, or ["head"] for AttnGCN.',
                    stacklevel=1,
                )

    @classmethod
    def _with_config_of(cls, place: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
        if isinstance(kwargs.get("config"), PreTrainedConfig):
            return dict(kwargs)
        config = AutoConfig.from_pretrained(place, **hub_options(kwargs))
        if config.model_type != cls.config_class.model_type:
            raise ValueError(f"This is a model of type {config.model_type}, not a {cls.__name__}.")
        fields = {
            name: value
            for name, value in kwargs.items()
            if name != "dtype" and hasattr(config, name)
        }
        config.update(fields)
        return {name: kwargs[name] for name in kwargs.keys() - fields.keys()} | {"config": config}

    def finish_start(self, name: Any, options: dict[str, Any]) -> None:
        """Load whatever a subclass needs from a plain backbone's folder besides its weights."""

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, *args, **kwargs)
        if getattr(self, "_hf_peft_config_loaded", False) and kwargs.get("is_main_process", True):
            save_beside_adapter(self, Path(save_directory), kwargs.get("state_dict"))

    def _init_weights(self, module: Any) -> None:
        # Values set in a constructor are lost on load, so modules state theirs in a method.
        if hasattr(module, "initial_values"):
            for name, value in module.initial_values().items():
                init.copy_(getattr(module, name), value)
        else:
            super()._init_weights(module)


def _sparing_our_modules(quantization: Any) -> Any:
    """Keep the graph out of bitsandbytes' reach. It is small, and a new one has to be trained."""
    if not hasattr(quantization, "llm_int8_skip_modules"):
        return quantization
    spared = copy.copy(quantization)
    spared.llm_int8_skip_modules = [*(spared.llm_int8_skip_modules or ["lm_head"]), _OWN_MODULES]
    return spared


def _resized(base: str | None, options: dict[str, Any]) -> tuple[int, int] | None:
    """Return the vocabulary sizes of an adapter's base and of the adapter, if they differ."""
    if base is None:
        return None
    theirs = PreTrainedConfig.get_config_dict(base, **hub_options(options))[0]
    before = (theirs.get("backbone_config") or theirs)["vocab_size"]
    after = options["config"].vocab_size
    return None if before == after else (before, after)


def _load_resized(
    load: Load, options: dict[str, Any], weights_file: Path, before: int, after: int
) -> tuple[PreTrainedModel, dict[str, Any]]:
    """Load a base at its own vocabulary size, then resize it as the adapter's author did."""
    config = copy.deepcopy(options["config"])
    config.vocab_size = before
    with held_messages() as held:
        model, report = load(**options | {"config": config})
        held.clear()
    model.resize_token_embeddings(after, mean_resizing=False)
    model.load_state_dict(load_file(weights_file), strict=False)
    return model, report


def is_downloaded(bundle: Bundle, cache_dir: str | None = None) -> bool:
    """Tell whether the Hub's cache holds a bundle's backbone, at its commit."""
    needed = ["config.json", "model.safetensors", "tokenizer.json"]
    needed += ["generation_config.json"] * ("bart" in bundle.backbone)
    find = partial(
        try_to_load_from_cache, bundle.backbone, cache_dir=cache_dir, revision=bundle.revision
    )
    return not Path(bundle.backbone).is_dir() and all(
        isinstance(find(filename=each), str) for each in needed
    )


def pinned_options(bundle: Bundle, cache_dir: str | None) -> dict[str, Any]:
    """Return the options that load a bundle's backbone, offline if its commit is cached."""
    offline = {"local_files_only": True} if is_downloaded(bundle, cache_dir) else {}
    return {"revision": bundle.revision} | offline


def own_weights(model: PreTrainedModel) -> dict[str, Tensor]:
    """Return the weights that are not the backbone's."""
    state = model.state_dict()
    return {name: state[name] for name in state if not model.is_backbone_weight(name)}


@contextmanager
def held_messages() -> Iterator[list[logging.LogRecord]]:
    """Hold back transformers' table of missing weights, and drop its advice on BART's config.

    The table is logged on exit, unless the caller clears the list.
    """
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
    """Load a backbone, and give it the graph in `weights_file` or, with a message, a new one."""
    with held_messages() as held:
        outer = _OWN_WEIGHTS.set(weights_file)
        try:
            model, report = load()
        finally:
            _OWN_WEIGHTS.reset(outer)
        missing, own = set(report["missing_keys"]), own_weights(model).keys()
        if weights_file is not None and own & missing:
            raise ValueError(f"The weights in {weights_file} do not fit their model.")
        all_new = missing <= own and missing >= own & dict(model.named_parameters()).keys()
        if (all_new or not missing) and not (
            report["unexpected_keys"] or report["mismatched_keys"]
        ):
            held.clear()
            if missing:
                model.has_new_graph = True
                logger.warning(f"{name} has no sentence graph, so it gets a new one. Train it.")
    return model, report


def load_tokenizer(name: str, **options: Any) -> PreTrainedTokenizerBase:
    """Load a model's tokenizer: its own, its backbone's if bundled, or an adapter's base's."""
    if is_bundled(name):
        return load_tokenizer(
            BUNDLES[name].backbone,
            **options | pinned_options(BUNDLES[name], options.get("cache_dir")),
        )
    try:
        return _own_tokenizer(name, options)
    except (OSError, TypeError, ValueError):
        adapter = find_adapter(name, **hub_options(options))
        if adapter is None or adapter.base is None:
            raise
    return _own_tokenizer(adapter.base, adapter.base_options(options))


def _own_tokenizer(name: str, options: dict[str, Any]) -> PreTrainedTokenizerBase:
    trust = options.get("trust_remote_code")
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust, **hub_options(options))
    # Given no vocabulary file, transformers builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError(f"{name} holds no tokenizer. Save the model's tokenizer to the same place.")
    return tokenizer
