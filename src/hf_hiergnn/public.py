"""The public names that need torch, made known to the Auto classes and to `pipeline`."""

from typing import Any

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from hf_hiergnn.checkpoints.base.catalog import DEFAULT_MODEL
from hf_hiergnn.checkpoints.loading import SummarizerLoader, load_bundled
from hf_hiergnn.fast.runner import generate_fast
from hf_hiergnn.graph.matrix_tree import matrix_tree_marginals
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.hiergnn.backbones import BACKBONES
from hf_hiergnn.models.hiergnn.backbones.bart import (
    HierGNNBartConfig,
    HierGNNBartForConditionalGeneration,
    HierGNNBartModel,
)
from hf_hiergnn.models.hiergnn.backbones.mbart import (
    HierGNNMBartConfig,
    HierGNNMBartForConditionalGeneration,
)
from hf_hiergnn.models.hiergnn.backbones.pegasus import (
    HierGNNPegasusConfig,
    HierGNNPegasusForConditionalGeneration,
)
from hf_hiergnn.models.hiergnn.backbones.t5 import (
    HierGNNT5Config,
    HierGNNT5ForConditionalGeneration,
)
from hf_hiergnn.models.hiergnn.modeling import GraphSeq2SeqLM
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.modeling import HierGNNPointerForConditionalGeneration
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor
from hf_hiergnn.summarize.pipeline import SummarizationPipeline


def register() -> None:
    """Register the models with the Auto classes, and the task with `pipeline`."""
    classes: list[tuple[Any, Any, Any]] = [
        *((AutoModelForSeq2SeqLM, row.with_graph, None) for row in BACKBONES.values()),
        (AutoModelForSeq2SeqLM, HierGNNPointerForConditionalGeneration, HierGNNPointerProcessor),
        (AutoModel, HierGNNBartModel, None),
        (AutoModel, HierGNNPointerForConditionalGeneration, None),
        (AutoModel, AttnGCNForExtractiveSummarization, AttnGCNProcessor),
    ]
    for auto_class, model, processor in classes:
        config = model.config_class
        AutoConfig.register(config.model_type, config, exist_ok=True)
        auto_class.register(config, model, exist_ok=True)
        if processor is not None:
            AutoProcessor.register(config, processor, exist_ok=True)

    GraphSeq2SeqLM._generate_fast = generate_fast
    PIPELINE_REGISTRY.register_pipeline(
        "summarization",
        pipeline_class=SummarizationPipeline,
        pt_model=SummarizerLoader,
        default={"model": (DEFAULT_MODEL, "main")},
        type="text",
    )
