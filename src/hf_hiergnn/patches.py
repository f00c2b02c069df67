"""Every change that we make to transformers and PEFT, and the import hook that applies them.

Each is applied once its library has been imported, so that importing this package needs no torch.
One that fails gives a warning and no error, because it runs inside someone else's `import`.
docs/api.md lists them for users.
"""

import functools
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from hf_hiergnn.checkpoints.base.catalog import BUNDLES, bundle_folder, is_bundled
from hf_hiergnn.checkpoints.base.older_graphs import match_resumed_graph
from hf_hiergnn.checkpoints.peft_loading import check_base_of_adapter, load_graph_with_adapter

_TOKENIZER_FILE = re.compile("token|vocab|merges")
_LIKE_BART = ("pegasus", "mbart")
_LORA_TARGETS = {
    "hiergnn-pointer": ["bridge", "word_scores"],
    "attn-gcn": ["query", "value", "q_lin", "v_lin"],
}


@contextmanager
def _or_warn(library: str, lost: str) -> Iterator[None]:
    """Turn any failure into one warning that says what the user has lost."""
    try:
        yield
    except Exception as error:
        warnings.warn(
            f"hf_hiergnn does not fit this version of {library} ({error!r}), so {lost}.",
            stacklevel=1,
        )


def _patch_transformers() -> None:
    with _or_warn("transformers", "its models and its summarization pipeline are not registered"):
        from hf_hiergnn.public import register

        register()
        with _or_warn(
            "transformers", 'pipeline("summarization") may be refused. Use SummarizationPipeline'
        ):
            _allow_summarization_task()
        with _or_warn(
            "transformers",
            "pipeline() and the Auto classes cannot find a bundled model by name. "
            "Use hf_hiergnn.load_bundled",
        ):
            _serve_bundled_names()
        with _or_warn("transformers", "an adapter on a plain backbone loses its graph unnoticed"):
            from transformers import PreTrainedModel

            check_base_of_adapter(PreTrainedModel)


def _patch_seq2seq_trainer() -> None:
    with _or_warn("transformers", "Seq2SeqTrainer may save max_length=20 into a model"):
        from hf_hiergnn.checkpoints.base.settings import keep_generation_config

        keep_generation_config(sys.modules["transformers.trainer_seq2seq"].Seq2SeqTrainer)
    with _or_warn("transformers", "a resumed graph of an earlier release may compute differently"):
        match_resumed_graph(sys.modules["transformers.trainer_seq2seq"].Trainer)


def _allow_summarization_task() -> None:
    """Take the task off the list that newer versions refuse before they look at the registry."""
    from transformers import pipelines

    getattr(pipelines, "REMOVED_TASKS", {}).pop("summarization", None)


def _serve_bundled_names() -> None:
    """Answer for the bundled names where transformers would ask the Hub. Others pass through."""
    from transformers.utils import hub

    find_files = hub.cached_files

    @functools.wraps(find_files)
    def cached_files(path_or_repo_id: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_bundled(path_or_repo_id):
            return find_files(path_or_repo_id, *args, **kwargs)
        if _TOKENIZER_FILE.search((args[0] if args else kwargs["filenames"])[0]):
            backbone, kwargs["revision"], _ = BUNDLES[path_or_repo_id]
            return find_files(backbone, *args, **kwargs)
        return find_files(bundle_folder(path_or_repo_id), *args, **kwargs)

    # With other parameters, our wrapper would break every download.
    if list(inspect.signature(find_files).parameters)[:2] != ["path_or_repo_id", "filenames"]:
        raise TypeError("cached_files takes other arguments")
    hub.cached_files = cached_files
    if (resolve := vars(hub).get("resolve_revision")) is None:
        return

    def resolve_revision(*args: Any, **kwargs: Any) -> str | None:
        if args and is_bundled(args[0]):
            return args[1] if args[1:] else kwargs.get("revision")
        return resolve(*args, **kwargs)

    for name, module in list(sys.modules.items()):  # Each took its own reference as it loaded.
        if name.startswith("transformers.") and vars(module).get("resolve_revision") is resolve:
            vars(module)["resolve_revision"] = resolve_revision


def _patch_peft() -> None:
    import peft

    with _or_warn("peft", "an adapter's config needs target_modules for its models"):
        _add_default_targets(peft.utils.constants)
    with _or_warn("peft", "PeftModel.save_pretrained saves an adapter without its model's graph"):
        _save_graph_with_adapter(peft.PeftModel)
    with _or_warn("peft", "its own classes may load an adapter without its graph"):
        load_graph_with_adapter(peft)
        check_base_of_adapter(peft.PeftModel)


def _add_default_targets(constants: ModuleType) -> None:
    """Give our model types the default target modules of their backbones, for every method."""
    from hf_hiergnn.models.hiergnn.backbones import BACKBONES

    backbones = {row.model_type: name for name, row in BACKBONES.items()} | {"attn-gcn": "bert"}
    for name, targets in vars(constants).items():
        if name.startswith("TRANSFORMERS_MODELS_TO_") and name.endswith("_MODULES_MAPPING"):
            for ours, backbone in backbones.items():
                # PEFT does not know Pegasus and mBART, whose modules have BART's names.
                if found := targets.get(backbone, backbone in _LIKE_BART and targets.get("bart")):
                    targets[ours] = found
    constants.TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING.update(_LORA_TARGETS)


def _save_graph_with_adapter(peft_model: Any) -> None:
    """Wrap `save_pretrained`, which has no hook, to save our models' graph beside the adapter."""
    save = peft_model.save_pretrained

    @functools.wraps(save)
    def save_pretrained(self: Any, *args: Any, **kwargs: Any) -> Any:
        returned = save(self, *args, **kwargs)
        if not hasattr(base := self.get_base_model(), "is_backbone_weight"):
            return returned
        from hf_hiergnn.checkpoints.base.adapters import ADAPTER_CONFIG_NAME, save_beside_adapter

        given = inspect.signature(save).bind(self, *args, **kwargs).arguments
        root, state = Path(given["save_directory"]), given.get("kwargs", {}).get("state_dict")
        for folder in [root, *(root / name for name in self.peft_config)]:
            if given.get("is_main_process", True) and (folder / ADAPTER_CONFIG_NAME).exists():
                save_beside_adapter(base, folder, state)
        return returned

    peft_model.save_pretrained = save_pretrained


class _ImportHook:
    """Patches each library once it is imported.

    The libraries and our modules import each other, so it waits for the outermost import to end.
    """

    def __init__(self) -> None:
        self._waiting = {
            "transformers": _patch_transformers,
            "transformers.trainer_seq2seq": _patch_seq2seq_trainer,
            "peft": _patch_peft,
        }
        self._depth = 0

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        ours = name.startswith("hf_hiergnn.") and "transformers" in self._waiting
        if not ours and name not in self._waiting:
            return None
        others = (each for each in sys.meta_path if not isinstance(each, _ImportHook))
        spec: Any = next(filter(None, (each.find_spec(name, *where) for each in others)), None)
        # A class that loads every module, as the built-in importer does, must stay as it is.
        if spec is not None and spec.loader is not None and not isinstance(spec.loader, type):
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._execute(execute, module)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        with self._nested():
            execute(module)
        self.patch_imported()

    def patch_imported(self) -> None:
        """Patch the libraries that are loaded by now, unless an import is still under way."""
        for library in list(self._waiting):
            if not self._depth and library in sys.modules and library in self._waiting:
                with self._nested():
                    self._waiting.pop(library)()

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1


def patch_on_import() -> None:
    """Patch transformers and PEFT now if they are loaded, and else when they are imported."""
    sys.meta_path.insert(0, hook := _ImportHook())
    hook.patch_imported()
