"""Summarization with sentence graphs. Importing this registers the models and the task."""

import importlib
from typing import TYPE_CHECKING

from hf_hiergnn.patches import patch_on_import

if TYPE_CHECKING:
    from hf_hiergnn.public import *  # noqa: F403
    from hf_hiergnn.readers.files import read_document
    from hf_hiergnn.render import write_summary
    from hf_hiergnn.results import SummaryResult

__all__ = [  # noqa: F405
    "AttnGCNConfig",
    "AttnGCNForExtractiveSummarization",
    "AttnGCNProcessor",
    "HierGNNBartConfig",
    "HierGNNBartForConditionalGeneration",
    "HierGNNBartModel",
    "HierGNNPointerConfig",
    "HierGNNPointerForConditionalGeneration",
    "HierGNNPointerProcessor",
    "SummarizationPipeline",
    "SummaryResult",
    "load_bundled",
    "matrix_tree_marginals",
    "read_document",
    "write_summary",
]
_NEED_NO_TORCH = {
    "SummaryResult": "results",
    "read_document": "readers.files",
    "write_summary": "render",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that torch loads only when it is needed."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _NEED_NO_TORCH.get(name, "public")
    return getattr(importlib.import_module(f"hf_hiergnn.{module}"), name)


patch_on_import()
