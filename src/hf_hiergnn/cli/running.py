"""Opening a pipeline and running it. This imports torch, so commands import it late."""

import argparse
import sys
from typing import Any

import torch

from hf_hiergnn.checkpoints.base.catalog import is_bundled
from hf_hiergnn.checkpoints.identity import model_fingerprint, model_parts
from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.cli.arguments import pipeline_options
from hf_hiergnn.errors import describe
from hf_hiergnn.fast.precision import resolve_precision
from hf_hiergnn.jobs.processes import launched
from hf_hiergnn.jobs.run import Tally
from hf_hiergnn.jobs.settings import MODEL, MODEL_PARTS, PRECISION_USED
from hf_hiergnn.summarize.pipeline import SummarizationPipeline

_BATCHES_SORTED_TOGETHER_ON_A_GPU = 8


def open_pipeline(arguments: argparse.Namespace) -> SummarizationPipeline:
    """Load the pipeline that the flags describe."""
    device, options = arguments.device, pipeline_options(arguments)
    if (state := launched()) and device in (None, "cuda"):
        device = str(state.device)  # Each process takes its own GPU.
    if device is not None:
        device = f"cuda:{device}" if device.isdigit() else device
        try:
            torch.zeros(1, device=device)
        except (AssertionError, RuntimeError, ImportError) as error:
            cause = describe(error)[:200]
            raise ValueError(f"The device {device} cannot be used. {cause}") from None
    try:
        loaded = load(arguments.model)
    except Exception as error:  # A failed download raises the HTTP library's own errors.
        raise OSError(f"Cannot load the model {arguments.model}. {describe(error)}") from error
    loaded.model.to(device)
    return SummarizationPipeline(loaded, device=device, batch_size=arguments.batch_size, **options)


def group_size(pipeline: SummarizationPipeline, arguments: argparse.Namespace) -> int:
    """Return how many rows to summarize between writes. A GPU gains from sorting more."""
    batches = 1 if pipeline.device.type == "cpu" else _BATCHES_SORTED_TOGETHER_ON_A_GPU
    return arguments.batch_size * batches * (state.num_processes if (state := launched()) else 1)


def run_settings(pipeline: SummarizationPipeline, arguments: argparse.Namespace) -> dict[str, Any]:
    """Collect the settings that decide the summaries, which the device and batch size do not."""
    # A bundled model changes only with a release, and then its fingerprint is in the catalog.
    parts = {} if is_bundled(arguments.model) else model_parts(pipeline.model, pipeline.tokenizer)
    return {
        MODEL: model_fingerprint(pipeline.model),
        MODEL_PARTS: parts,
        PRECISION_USED: resolve_precision(arguments.precision, pipeline.model),
        **pipeline_options(arguments),
    }


def report(tally: Tally) -> int:
    """Print a run's counts, and return its exit status."""
    counts = {
        "summarized": tally.summarized,
        "already done": tally.reused,
        "failed": tally.failed,
        "with a warning": tally.warned,
        "stale": tally.stale,
        "kept from other inputs": tally.from_other_inputs,
    }
    said = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    print(f"hiergnn: {said}.", file=sys.stderr)
    return int(tally.failed > 0)
