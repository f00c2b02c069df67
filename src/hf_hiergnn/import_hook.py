"""Puts off our changes to a library until it is imported, so that our own import needs no torch."""

import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_AFTER = {"transformers": "public:register", "peft": "storage.adapters:extend_peft"}


class _AfterImports:
    """These libraries and our modules import each other, so it waits for the outermost import."""

    def __init__(self) -> None:
        self._waiting, self._depth = dict(_AFTER), 0

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        ours = name.startswith("hf_hiergnn.") and "transformers" in self._waiting
        if not ours and name not in self._waiting:
            return None
        others = (each for each in sys.meta_path if not isinstance(each, _AfterImports))
        spec: Any = next(filter(None, (each.find_spec(name, *where) for each in others)), None)
        # A class that loads every module, as the built-in importer does, must stay as it is.
        if spec is not None and spec.loader is not None and not isinstance(spec.loader, type):
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._execute(execute, module)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        self._depth += 1
        try:
            execute(module)
        finally:
            self._depth -= 1
        self.run_what_is_due()

    def run_what_is_due(self) -> None:
        for library in _AFTER:
            if (
                not self._depth
                and library in sys.modules
                and (job := self._waiting.pop(library, None))
            ):
                self._depth += 1
                try:
                    pkgutil.resolve_name(f"hf_hiergnn.{job}")()
                finally:
                    self._depth -= 1


def register_with_transformers() -> None:
    sys.meta_path.insert(0, hook := _AfterImports())
    hook.run_what_is_due()
