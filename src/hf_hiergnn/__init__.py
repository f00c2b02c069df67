"""Summarization with sentence graphs. Importing this registers the models and the task."""

import importlib
from typing import TYPE_CHECKING

from hf_hiergnn.import_hook import register_with_transformers

if TYPE_CHECKING:
    from hf_hiergnn.public import *  # noqa: F403
    from hf_hiergnn.readers.files import read_document

__all__ = [  # noqa: F405
    "AttnGCNConfig",
    "AttnGCNForExtractiveSummarization",
    "AttnGCNProcessor",
    "HierGNNBartConfig",
    "HierGNNBartForConditionalGeneration",
    "HierGNNPointerConfig",
    "HierGNNPointerForConditionalGeneration",
    "HierGNNPointerProcessor",
    "SummarizationPipeline",
    "load_bundled",
    "matrix_tree_marginals",
    "read_document",
]


def __getattr__(name: str) -> object:
    """Torch and the readers load only once a name needs them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "readers.files" if name == "read_document" else "public"
    return getattr(importlib.import_module(f"hf_hiergnn.{module}"), name)


register_with_transformers()
