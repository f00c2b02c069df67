"""Letting one process prepare the data while the others wait, however long it takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from torch import distributed
from transformers import TrainingArguments

_LONGEST_PREPARATION = timedelta(days=7)


def patient_group() -> Any:
    """Make a group of all processes that waits for days, where the default one would time out."""
    return distributed.new_group(backend="gloo", timeout=_LONGEST_PREPARATION)


@contextmanager
def first_process_first(arguments: TrainingArguments) -> Iterator[None]:
    """Let the first process run a block before the others, which then find its cache."""
    if arguments.world_size == 1:
        yield
        return
    group = patient_group()
    if arguments.local_process_index > 0:
        distributed.barrier(group)
    yield
    if arguments.local_process_index == 0:
        distributed.barrier(group)
    distributed.barrier(group)
