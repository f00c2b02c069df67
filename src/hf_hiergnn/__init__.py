"""Summarization with sentence graphs. Importing this registers the models and the task."""

import importlib
from typing import TYPE_CHECKING

from hf_hiergnn.patches import patch_on_import

if TYPE_CHECKING:
    from hf_hiergnn.public import *  # noqa: F403
    from hf_hiergnn.readers.files import read_document
    from hf_hiergnn.render import write_summary
    from hf_hiergnn.render.figure import plot_graph
    from hf_hiergnn.results import SummaryResult
    from hf_hiergnn.training.candidates.quality import cleaned_reference
    from hf_hiergnn.training.candidates.ranked import ranked_candidates
    from hf_hiergnn.training.losses.alignment import AlignmentLoss
    from hf_hiergnn.training.losses.base import Loss, Step
    from hf_hiergnn.training.losses.coverage import CoverageLoss
    from hf_hiergnn.training.losses.edges import EdgeLoss
    from hf_hiergnn.training.losses.ranking import RankingLoss
    from hf_hiergnn.training.losses.root import RootLoss
    from hf_hiergnn.training.trainer import GraphTrainer

__all__ = [  # noqa: F405
    "AlignmentLoss",
    "AttnGCNConfig",
    "AttnGCNForExtractiveSummarization",
    "AttnGCNProcessor",
    "CoverageLoss",
    "EdgeLoss",
    "GraphTrainer",
    "HierGNNBartConfig",
    "HierGNNBartForConditionalGeneration",
    "HierGNNBartModel",
    "HierGNNMBartConfig",
    "HierGNNMBartForConditionalGeneration",
    "HierGNNPegasusConfig",
    "HierGNNPegasusForConditionalGeneration",
    "HierGNNPointerConfig",
    "HierGNNPointerForConditionalGeneration",
    "HierGNNPointerProcessor",
    "HierGNNT5Config",
    "HierGNNT5ForConditionalGeneration",
    "Loss",
    "RankingLoss",
    "RootLoss",
    "Step",
    "SummarizationPipeline",
    "SummaryResult",
    "cleaned_reference",
    "load_bundled",
    "matrix_tree_marginals",
    "plot_graph",
    "ranked_candidates",
    "read_document",
    "write_summary",
]
_OUTSIDE_PUBLIC = {  # These need no torch, or need `datasets` too.
    "SummaryResult": "results",
    "read_document": "readers.files",
    "write_summary": "render",
    "plot_graph": "render.figure",
    "AlignmentLoss": "training.losses.alignment",
    "CoverageLoss": "training.losses.coverage",
    "EdgeLoss": "training.losses.edges",
    "GraphTrainer": "training.trainer",
    "Loss": "training.losses.base",
    "RankingLoss": "training.losses.ranking",
    "RootLoss": "training.losses.root",
    "Step": "training.losses.base",
    "cleaned_reference": "training.candidates.quality",
    "ranked_candidates": "training.candidates.ranked",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that torch loads only when it is needed."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _OUTSIDE_PUBLIC.get(name, "public")
    return getattr(importlib.import_module(f"hf_hiergnn.{module}"), name)


patch_on_import()
