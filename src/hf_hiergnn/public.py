"""The public names that need torch, made known to the Auto classes and to `pipeline`."""

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from hf_hiergnn.checkpoints.base.catalog import DEFAULT_MODEL
from hf_hiergnn.checkpoints.loading import SummarizerLoader, load_bundled
from hf_hiergnn.fast.runner import generate_fast
from hf_hiergnn.graph.matrix_tree import matrix_tree_marginals
from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.models.bart.configuration import HierGNNBartConfig
from hf_hiergnn.models.bart.modeling import HierGNNBartForConditionalGeneration, HierGNNBartModel
from hf_hiergnn.models.pointer.configuration import HierGNNPointerConfig
from hf_hiergnn.models.pointer.modeling import HierGNNPointerForConditionalGeneration
from hf_hiergnn.models.pointer.processing import HierGNNPointerProcessor
from hf_hiergnn.summarize.pipeline import SummarizationPipeline


def register() -> None:
    """Register the models with the Auto classes, and the task with `pipeline`."""
    for auto_class, model, processor in (
        (AutoModelForSeq2SeqLM, HierGNNBartForConditionalGeneration, None),
        (AutoModelForSeq2SeqLM, HierGNNPointerForConditionalGeneration, HierGNNPointerProcessor),
        (AutoModel, HierGNNBartModel, None),
        (AutoModel, HierGNNPointerForConditionalGeneration, None),
        (AutoModel, AttnGCNForExtractiveSummarization, AttnGCNProcessor),
    ):
        config = model.config_class
        AutoConfig.register(config.model_type, config, exist_ok=True)
        auto_class.register(config, model, exist_ok=True)
        if processor is not None:
            AutoProcessor.register(config, processor, exist_ok=True)

    HierGNNBartForConditionalGeneration._generate_fast = generate_fast
    PIPELINE_REGISTRY.register_pipeline(
        "summarization",
        pipeline_class=SummarizationPipeline,
        pt_model=SummarizerLoader,
        default={"model": (DEFAULT_MODEL, "main")},
        type="text",
    )
