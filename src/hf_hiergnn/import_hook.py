"""Puts off registration until transformers is imported, so that our own import needs no torch."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _AfterTransformers:
    """Our modules import transformers too, so it waits for the outermost import to end."""

    depth = 0

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        if name != "transformers" and not name.startswith("hf_hiergnn."):
            return None
        specs = (each.find_spec(name, *where) for each in sys.meta_path if each is not self)
        spec: Any = next(filter(None, specs), None)
        # A class that loads every module, as the built-in importer does, must stay as it is.
        if spec is not None and spec.loader is not None and not isinstance(spec.loader, type):
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: self._execute(execute, module)
        return spec

    def _execute(self, execute: Any, module: ModuleType) -> None:
        self.depth += 1
        try:
            execute(module)
        finally:
            self.depth -= 1
        self.register_if_ready()

    def register_if_ready(self) -> None:
        if not self.depth and "transformers" in sys.modules and self in sys.meta_path:
            sys.meta_path.remove(self)
            importlib.import_module("hf_hiergnn.public").register()


def register_with_transformers() -> None:
    sys.meta_path.insert(0, hook := _AfterTransformers())
    hook.register_if_ready()
