"""Base classes that make a saved folder load with the installed package's code."""

import os
from pathlib import Path
from typing import Any, ClassVar

from transformers import PreTrainedConfig, PreTrainedModel
from transformers import initialization as init

FORMAT_VERSION = 1
STUB_MODULE = "hf_hiergnn_stub"

# Inside `try`, the import is hidden from transformers' own check, whose advice to
# "pip install hf_hiergnn" would fetch a stranger's package.
_STUB = '''"""Points transformers at the installed hf_hiergnn package, which holds the code."""

try:
    from hf_hiergnn import {names}
except ModuleNotFoundError as error:
    if error.name != "hf_hiergnn":
        raise
    raise ImportError(
        "This checkpoint needs the hf_hiergnn package. It is not on PyPI: clone the hf-hiergnn "
        "repository and run `pip install .` in it."
    ) from error
'''


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("hf_hiergnn.")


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
            stub = _STUB.format(names=", ".join(sorted(set(self.auto_classes.values()))))
            Path(save_directory, f"{STUB_MODULE}.py").write_text(stub, encoding="utf-8")
        else:
            self.__dict__.pop("auto_map", None)
            self.config_subclass = type(self).__name__
        super().save_pretrained(save_directory, push_to_hub=push_to_hub, **kwargs)


class CheckpointModel(PreTrainedModel):
    """Initialises what a checkpoint lacks, and refuses one that a subclass saved."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing, as in `CheckpointConfig`."""

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(*args, **kwargs)
        config = (loaded[0] if isinstance(loaded, tuple) else loaded).config
        _require_class((config.architectures or [None])[0], cls)
        return loaded

    def _init_weights(self, module: Any) -> None:
        # Values set in a constructor are lost on load, so modules state theirs in a method.
        if hasattr(module, "initial_values"):
            for name, value in module.initial_values().items():
                init.copy_(getattr(module, name), value)
        else:
            super()._init_weights(module)
