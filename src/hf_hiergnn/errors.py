"""Errors in words that a user can act on."""

import importlib
from types import ModuleType


def describe(error: BaseException) -> str:
    """One line. Our own messages stand alone; a library's may need its type to make sense."""
    message = " ".join(str(error).split())
    plain = isinstance(error, ValueError | OSError | ImportError) and message
    return message if plain else f"{type(error).__name__}: {message}".rstrip(": ")


def import_extra(module: str, extra: str = "documents") -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {error.name or module}. In your clone of hf-hiergnn, run: "
            f'pip install ".[{extra}]"'
        ) from None
