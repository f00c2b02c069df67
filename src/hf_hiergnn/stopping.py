"""Stopping long work from another thread, between two of its steps."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")
_SHOULD_STOP: ContextVar[Callable[[], bool] | None] = ContextVar("should_stop", default=None)


class Stopped(BaseException):
    """The work is no longer wanted. Like `KeyboardInterrupt`, it passes `except Exception`."""


@contextmanager
def stoppable(should_stop: Callable[[], bool]) -> Iterator[None]:
    """Make the work in this block raise `Stopped` once `should_stop` returns true."""
    outer = _SHOULD_STOP.set(should_stop)
    try:
        yield
    finally:
        _SHOULD_STOP.reset(outer)


def is_stoppable() -> bool:
    """Tell whether this thread is inside `stoppable`."""
    return _SHOULD_STOP.get() is not None


def stop_if_asked() -> None:
    """Raise `Stopped` if the work is no longer wanted."""
    if (should_stop := _SHOULD_STOP.get()) and should_stop():
        raise Stopped


def stopping_between(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield the steps, for as long as the work is wanted."""
    for step in steps:
        stop_if_asked()
        yield step
