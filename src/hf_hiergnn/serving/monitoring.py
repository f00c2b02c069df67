"""What the server tells its operator: Prometheus metrics, and a line of log for each request."""

import json
import logging
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320

logger = logging.getLogger(__name__)


@dataclass
class Record:
    """What is logged of one request. It is all numbers, so it can hold no text of the user's."""

    status: int = 500
    seconds: float = 0.0
    texts: int = 0
    characters: int = 0
    cost: int = 0


class Monitor:
    """One server's metrics and log."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "hiergnn_requests", "Requests to summarize.", ["status"], registry=registry
        )
        self._seconds = Histogram(
            "hiergnn_request_seconds",
            "Time from a request's arrival to its answer.",
            ["status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.queued = Gauge("hiergnn_queued_texts", "Texts that wait.", registry=registry)
        self.batches = Histogram(
            "hiergnn_batch_texts", "Texts in a batch.", buckets=(1, 2, 4, 8, 16), registry=registry
        )
        self.stopped = Counter(
            "hiergnn_stopped_batches", "Batches that nobody waited for any more.", registry=registry
        )

    def finished(self, record: Record) -> None:
        """Count a request, and log it."""
        self._requests.labels(record.status).inc()
        self._seconds.labels(record.status).observe(record.seconds)
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        logger.info(json.dumps({"time": now} | asdict(record)))
