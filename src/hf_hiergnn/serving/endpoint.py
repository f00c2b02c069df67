"""The custom handler of Inference Endpoints."""

from typing import Any

from hf_hiergnn.checkpoints.loading import load
from hf_hiergnn.results import SummaryResult
from hf_hiergnn.serving.cost import check_cost, cost_of
from hf_hiergnn.serving.protocol import read_request
from hf_hiergnn.summarize.options import MAX_COST
from hf_hiergnn.summarize.outcome import failure_among
from hf_hiergnn.summarize.pipeline import SummarizationPipeline


class EndpointHandler:
    """The handler that Hugging Face Inference Endpoints call for an exported model.

    Args:
        path: The model's folder.
        max_cost: Requests that cost more are refused, as by the server's `--max-cost`.
    """

    def __init__(self, path: str = "", max_cost: int = MAX_COST) -> None:
        self._summarize = SummarizationPipeline(load(path or "."), batch_size=8)
        self._max_cost = max_cost

    def __call__(self, data: dict[str, Any]) -> list[SummaryResult]:
        asked = read_request(data)
        cost = cost_of(asked, self._summarize.model, {})
        check_cost(cost, self._max_cost, "the handler's max_cost")
        found = self._summarize(asked.texts, **asked.options)
        results = [item if isinstance(item, list) else [item] for item in found]
        if failure := next(filter(None, map(failure_among, results)), None):
            raise ValueError(failure)
        return asked.shaped(results)
