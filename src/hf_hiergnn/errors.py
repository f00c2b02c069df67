"""Errors in words that a user can act on."""

import importlib
from types import ModuleType


def describe(error: BaseException) -> str:
    """Describe an error in one line, with its type if it is not one of our own messages."""
    message = " ".join(str(error).split())
    plain = isinstance(error, ValueError | OSError | ImportError) and message
    return message if plain else f"{type(error).__name__}: {message}".rstrip(": ")


def import_extra(module: str, extra: str = "documents") -> ModuleType:
    """Import an optional module, or raise an error that names the extra to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {error.name or module}. In your clone of hf-hiergnn, run: "
            f'pip install ".[{extra}]"'
        ) from None
