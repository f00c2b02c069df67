"""One queue before the model, from which requests with the same options leave together."""

import asyncio
import ctypes
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from itertools import count
from typing import Any, NamedTuple

from hf_hiergnn.errors import describe
from hf_hiergnn.results import Results, SummaryResult
from hf_hiergnn.serving.monitoring import Monitor
from hf_hiergnn.stopping import Stopped, stoppable

_SECONDS_TO_GATHER = 0.02
_BATCHES_BETWEEN_TRIMS = 10


class QueueFull(Exception):
    """The server has no room for a request's texts."""


class Refusal(SummaryResult):
    """A failed result, with the HTTP status that it calls for."""

    status: int


class _Job(NamedTuple):
    text: str
    options: dict[str, Any]
    answer: asyncio.Future[Results]


class Batcher:
    """Queues texts from many requests, and runs those with equal options together on `thread`."""

    def __init__(
        self,
        summarize: Callable[..., list[Any]],
        thread: Executor,
        batch_size: int,
        queue_size: int,
        monitor: Monitor,
    ) -> None:
        self._summarize, self._thread, self._monitor = summarize, thread, monitor
        self._batch_size, self._queue_size = batch_size, queue_size
        self._jobs: list[_Job] = []
        self._arrived, self._batches = asyncio.Event(), count(1)
        monitor.queued.set_function(lambda: queue_size - self.room)

    @property
    def room(self) -> int:
        self._jobs = [job for job in self._jobs if not job.answer.cancelled()]
        return self._queue_size - len(self._jobs)

    def submit(self, texts: list[str], options: dict[str, Any]) -> asyncio.Future[list[Results]]:
        """Queue texts, and return the future of their results.

        Cancelling it drops the texts that wait, and stops a batch that nobody else waits for.
        """
        if len(texts) > self.room:
            raise QueueFull
        jobs = [_Job(text, options, asyncio.get_running_loop().create_future()) for text in texts]
        self._jobs += jobs
        self._arrived.set()
        return asyncio.gather(*(job.answer for job in jobs))

    async def run(self) -> None:
        while True:
            was_idle = not self._jobs
            await self._arrived.wait()
            if was_idle and len(self._jobs) < self._batch_size:
                await asyncio.sleep(_SECONDS_TO_GATHER)
            if batch := self._next_batch():
                await self._answer(batch)

    def _next_batch(self) -> list[_Job]:
        """Take the next batch from the queue. It always includes the oldest text."""
        batch, rest = list[_Job](), list[_Job]()
        for job in (each for each in self._jobs if not each.answer.cancelled()):
            fits = not batch or (len(batch) < self._batch_size and job.options == batch[0].options)
            (batch if fits else rest).append(job)
        self._jobs = rest
        if not rest:
            self._arrived.clear()
        return batch

    async def _answer(self, batch: list[_Job]) -> None:
        self._monitor.batches.observe(len(batch))
        results = await asyncio.get_running_loop().run_in_executor(self._thread, self._work, batch)
        for job, result in zip(batch, results, strict=True):
            if not job.answer.cancelled():
                job.answer.set_result(result)

    def _work(self, batch: list[_Job]) -> list[Results]:
        texts = [job.text for job in batch]
        if next(self._batches) % _BATCHES_BETWEEN_TRIMS == 0:
            _return_free_memory()
        try:
            with stoppable(lambda: all(job.answer.cancelled() for job in batch)):
                results = self._summarize(texts, on_error="return", **batch[0].options)
        except Stopped:
            self._monitor.stopped.inc()
            return [[] for _ in batch]
        except Exception as error:  # The options are at fault, and the batch shares them.
            status = 400 if isinstance(error, ValueError) else 500
            return [[Refusal(error=describe(error), status=status)] for _ in batch]
        return [each if isinstance(each, list) else [each] for each in results]


def _return_free_memory() -> None:
    """Give the heap's free pages back. glibc keeps them, and varied lengths leave ever more."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
