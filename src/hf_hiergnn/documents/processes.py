"""Sharing a run's documents between the processes of `accelerate launch`.

The first process reads the inputs and writes the output. The others only get texts and send
results back, so the nodes need no common disk.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

Work = Callable[[list[str]], list[dict[str, Any]]]


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_first_process() -> bool:
    return process_count() == 1 or os.environ["RANK"] == "0"


def own_device(asked: str | None) -> str | None:
    """Each process takes its own GPU."""
    if process_count() > 1 and asked in (None, "cuda") and torch.cuda.is_available():
        return f"cuda:{os.environ['LOCAL_RANK']}"
    return asked


@contextmanager
def shared(work: Work) -> Iterator[Work | None]:
    """Gives the first process a `work` that all do together. The others get None, at the end."""
    if process_count() == 1:
        yield work
        return
    if not distributed.is_initialized():
        distributed.init_process_group("gloo", timeout=timedelta(hours=6))
    rank, size = distributed.get_rank(), distributed.get_world_size()

    def together(texts: list[str] | None) -> Any:
        message = [texts]
        distributed.broadcast_object_list(message)
        if message[0] is None:
            return None
        shares: list[Any] = [None] * size
        distributed.all_gather_object(shares, work(message[0][rank::size]))
        return [shares[index % size][index // size] for index in range(len(message[0]))]

    if rank == 0:
        yield together
        together(None)
    else:
        while together(None) is not None:
            pass
        yield None


def leave_process_group() -> None:
    if distributed.is_available() and distributed.is_initialized():
        distributed.barrier()
        distributed.destroy_process_group()
