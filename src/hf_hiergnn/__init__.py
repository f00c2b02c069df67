"""Summarization with sentence graphs. Importing this registers the models and the task."""

from hf_hiergnn.graph.matrix_tree import matrix_tree_marginals
from hf_hiergnn.inference import registration as _registration
from hf_hiergnn.inference.bundled import load_bundled
from hf_hiergnn.inference.pipeline import SummarizationPipeline
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.bart.configuration import HierGNNBartConfig
from hf_hiergnn.models.bart.modeling import HierGNNBartForConditionalGeneration
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.modeling import HierGNNPointerForConditionalGeneration
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor

__all__ = [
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

_registration.register()
