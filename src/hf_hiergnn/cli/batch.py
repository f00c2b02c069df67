"""Running a pipeline over many documents, for `summarize` and `evaluate`."""

import argparse
import sys
from typing import Any

from hf_hiergnn.cli.arguments import pipeline_options
from hf_hiergnn.documents.processes import process_count
from hf_hiergnn.documents.run import Tally
from hf_hiergnn.inference.identity import model_fingerprint
from hf_hiergnn.inference.pipeline import SummarizationPipeline

_BATCHES_SORTED_TOGETHER_ON_A_GPU = 8


def group_size(pipeline: SummarizationPipeline, arguments: argparse.Namespace) -> int:
    """Rows are written a group at a time. A GPU gains from sorting several batches by length."""
    batches = 1 if pipeline.device.type == "cpu" else _BATCHES_SORTED_TOGETHER_ON_A_GPU
    return arguments.batch_size * batches * process_count()


def run_settings(pipeline: SummarizationPipeline, arguments: argparse.Namespace) -> dict[str, Any]:
    """What decides the summaries. The device and the batch size do not."""
    return {"model": model_fingerprint(pipeline.model), **pipeline_options(arguments)}


def report(tally: Tally) -> int:
    """Returns the exit status."""
    counts = {
        "summarized": tally.summarized,
        "already done": tally.reused,
        "failed": tally.failed,
        "kept from other inputs": tally.from_other_inputs,
    }
    said = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    print(f"hiergnn: {said}.", file=sys.stderr)
    return int(tally.failed > 0)
