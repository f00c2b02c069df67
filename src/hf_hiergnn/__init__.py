"""Summarization with sentence graphs. Importing this registers the models and the task."""

import importlib
from typing import TYPE_CHECKING

from hf_hiergnn.import_hook import register_with_transformers

if TYPE_CHECKING:
    from hf_hiergnn.public import *  # noqa: F403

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
]


def __getattr__(name: str) -> object:
    """These names need torch, which takes seconds to import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("hf_hiergnn.public"), name)


register_with_transformers()
