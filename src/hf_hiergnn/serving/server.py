"""A server's life: loading and warming up the model, serving, and shutting down in time."""

import logging
import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue
from typing import Any

import uvicorn

from hf_hiergnn.serving import monitoring
from hf_hiergnn.serving.app import Limits, Service, build_app
from hf_hiergnn.serving.batcher import Batcher
from hf_hiergnn.serving.cost import cost_of
from hf_hiergnn.summarize.pipeline import SummarizationPipeline

# Shares of the time to shut down: requests may go on for the first, and the process for the second.
_TO_FINISH, _TO_EXIT = 0.8, 0.95
# Longer than BART's window, so that the graph which chooses key sentences is loaded too.
_WARM_UP_TEXT = " ".join(
    f"In week {week}, the harbour board counted {37 * week} passengers on the morning ferry."
    for week in range(1, 81)
)


class _Server(uvicorn.Server):
    def __init__(self, app: Any, shutdown_timeout: float) -> None:
        graceful: Any = _TO_FINISH * shutdown_timeout
        super().__init__(
            uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=graceful)
        )
        # A step that cannot be stopped, such as a download, must not keep the process alive.
        self._last_resort = threading.Timer(_TO_EXIT * shutdown_timeout, os._exit, [0])
        self._last_resort.daemon = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._last_resort.start()
        await super().shutdown(sockets)


def serve(
    load: Callable[[], SummarizationPipeline],
    defaults: dict[str, Any],
    listener: socket.socket,
    batch_size: int,
    queue_size: int,
    limits: Limits,
    token: str | None,
) -> None:
    """Serve the pipeline that `load` returns, whose options are `defaults`, until a signal."""
    # One thread loads and runs the model. OpenMP slows down once a second one has used it.
    thread, monitor = ThreadPoolExecutor(1), monitoring.Monitor()
    summarize = thread.submit(load).result()
    thread.submit(_warm_up, summarize).result()
    service = Service(
        Batcher(summarize, thread, batch_size, queue_size, monitor),
        partial(cost_of, model=summarize.model, defaults=defaults),
        limits,
        monitor,
        token,
    )
    server = _Server(build_app(service), limits.shutdown_timeout)
    # uvicorn shuts down, and then raises the signal again for this handler.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    host, port = listener.getsockname()[:2]
    host = f"[{host}]" if listener.family == socket.AF_INET6 else host
    print(f"hiergnn: serving on http://{host}:{port}", file=sys.stderr, flush=True)
    with _log_to_stdout():
        server.run([listener])


def _warm_up(summarize: SummarizationPipeline) -> None:
    """Summarize one text, so that no request waits for weights to be loaded and packed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The text was cut|min_length=|Not even one sentence")
        summarize(_WARM_UP_TEXT, on_error="return")


@contextmanager
def _log_to_stdout() -> Iterator[None]:
    """Write the request log from a thread of its own, so that a slow reader holds up no request."""
    lines = SimpleQueue[logging.LogRecord]()
    monitoring.logger.addHandler(QueueHandler(lines))
    monitoring.logger.setLevel(logging.INFO)
    monitoring.logger.propagate = False
    writer = QueueListener(lines, logging.StreamHandler(sys.stdout))
    writer.start()
    try:
        yield
    finally:
        writer.stop()
