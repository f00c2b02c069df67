"""Sharing a run's documents between the processes of `accelerate launch`.

The first process reads the inputs and writes the output. The others only get texts and send
results back, so the nodes need no common disk.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from hf_hiergnn.jobs.run import Work

if TYPE_CHECKING:
    from accelerate import PartialState


def launched() -> "PartialState | None":
    """Return Accelerate's state under a launcher. A lone process gets None, without torch."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return None
    import torch.distributed.nn  # If imported later, it keeps the group alive past its destruction.
    from accelerate import PartialState

    # Only texts pass between them, and one may wait long for another.
    on_cpu = not torch.accelerator.is_available()
    return PartialState(on_cpu, backend="gloo", timeout=timedelta(hours=6))


def is_first_process() -> bool:
    """Tell whether this is the process that reads the inputs and writes the output."""
    return (state := launched()) is None or state.is_main_process


@contextmanager
def shared(work: Work) -> Iterator[Work | None]:
    """Spread `work` over all processes.

    The first gets a function to call. The others serve it until it is done, and then get None.
    """
    if (state := launched()) is None:
        yield work
        return
    from accelerate.utils import broadcast_object_list, gather_object

    def together(texts: list[str] | None) -> Any:
        if (texts := broadcast_object_list([texts])[0]) is None:
            return None
        with state.split_between_processes(texts) as share:
            return gather_object(work(share))

    if state.is_main_process:
        yield together
        together(None)
    else:
        while together(None) is not None:
            pass
        yield None
