"""The custom handler of Inference Endpoints."""

from typing import Any

from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.results import SummaryResult
from hf_hiergnn.serving.protocol import read_request
from hf_hiergnn.summarize.pipeline import SummarizationPipeline


class EndpointHandler:
    """The handler that Hugging Face Inference Endpoints call for an exported model.

    Args:
        path: The model's folder.
    """

    def __init__(self, path: str = "") -> None:
        self._summarize = SummarizationPipeline(load(path or "."), batch_size=8)

    def __call__(self, data: dict[str, Any]) -> list[SummaryResult]:
        texts, options, is_list = read_request(data)
        return self._summarize(texts if is_list else texts[0], **options)
