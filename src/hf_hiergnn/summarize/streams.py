"""Results that are worked out as they are asked for."""

from collections.abc import Iterator, Sized
from typing import Generic, TypeVar

Item = TypeVar("Item")


class SizedStream(Generic[Item]):
    """An iterator that tells a progress bar its total."""

    def __init__(self, items: Iterator[Item], inputs: Sized) -> None:
        self._items, self._inputs = items, inputs

    def __iter__(self) -> "SizedStream[Item]":
        return self

    def __next__(self) -> Item:
        return next(self._items)

    def __len__(self) -> int:
        return len(self._inputs)
