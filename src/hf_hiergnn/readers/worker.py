"""Runs file parsers in a second process, so that one that hangs or crashes costs one document."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from hf_hiergnn.errors import describe

SECONDS_A_FILE = 300

Value = TypeVar("Value")


def _serve(connection: Connection) -> None:
    while True:
        try:
            function, arguments = connection.recv()
        except (EOFError, KeyboardInterrupt):
            return
        try:
            connection.send((function(*arguments), None))
        except Exception as error:
            connection.send((None, describe(error)))


class Worker:
    """Starts on first use, and again after a failure."""

    def __init__(self, seconds: float = SECONDS_A_FILE) -> None:
        self._seconds = seconds
        self._process: Any = None

    def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
            self._process.start()
            theirs.close()
        try:
            self._connection.send((function, arguments))
            answered = self._connection.poll(self._seconds)
            result, error = self._connection.recv() if answered else (None, None)
        except (EOFError, OSError):
            self.close()
            raise ValueError("The file crashed its parser.") from None
        if not answered:
            self.close()
            raise ValueError(f"Reading the file took more than {self._seconds:g} seconds.")
        if error is not None:
            raise ValueError(error)
        return cast(Value, result)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None
