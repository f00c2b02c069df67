"""Cut documents into windows that an encoder can take, at sentence boundaries."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm

from hf_hiergnn.stopping import is_stoppable, stop_if_asked, stopping_between

_WINDOWS_AT_ONCE_ON_ACCELERATOR = 32
_TOKENS_AT_ONCE_ON_CPU, _TOKENS_AT_ONCE_ON_ACCELERATOR = 768, 16_384
_LONG_WORK = 24  # batches


class Window(NamedTuple):
    """A stretch of one row's tokens that is encoded on its own."""

    row: int
    start: int
    end: int

    def of(self, batch: Tensor) -> Tensor:
        return batch[self.row, self.start : self.end]


def plan_windows(sentence_ids: Tensor, size: int, whole_up_to: int = 0) -> list[Window]:
    """Divide each row into windows of at most `size` tokens, between sentences where possible.

    A row of at most `whole_up_to` tokens stays in one piece.
    """
    windows: list[Window] = []
    for row, ids in enumerate(sentence_ids.tolist()):
        real = [position for position, sentence in enumerate(ids) if sentence >= 0]
        if not real:
            continue
        start = end = real[0]
        room = size if real[-1] + 1 - start > whole_up_to else whole_up_to
        for _, tokens in groupby(ids[start : real[-1] + 1]):
            length = sum(1 for _ in tokens)
            if end > start and end + length - start > room:
                windows.append(Window(row, start, end))
                start = end
            end += length
            while end - start > room:
                windows.append(Window(row, start, start + room))
                start += room
        windows.append(Window(row, start, end))
    return windows


def batch_slices(count: int, device: torch.device) -> Iterable[slice]:
    """Divide `count` windows into batches. A CPU takes one at a time, to save their padding."""
    size = 1 if device.type == "cpu" else _WINDOWS_AT_ONCE_ON_ACCELERATOR
    return _with_progress([slice(first, first + size) for first in range(0, count, size)])


def slices_by_length(lengths: list[int], device: torch.device) -> Iterable[slice]:
    """Divide short windows, which come longest first, into batches of about equal tokens."""
    tokens = _TOKENS_AT_ONCE_ON_CPU if device.type == "cpu" else _TOKENS_AT_ONCE_ON_ACCELERATOR
    slices, first = [], 0
    while first < len(lengths):
        size = max(tokens // lengths[first], 1)
        slices.append(slice(first, first := first + size))
    return _with_progress(slices)


def stop_point() -> None:
    """Let a server stop a model's forward pass here. A compiled model has no such points."""
    if not torch.compiler.is_compiling():
        stop_if_asked()


def _with_progress(batches: list[slice]) -> Iterable[slice]:
    """Show the progress of long work, and let a server stop it."""
    if not torch.compiler.is_compiling() and is_stoppable():
        return stopping_between(batches)
    if len(batches) <= _LONG_WORK:
        return batches
    return tqdm(batches, desc="Reading", unit="part", leave=False, disable=None)


def window_batches(windows: list[Window], device: torch.device) -> Iterator[list[Window]]:
    """Group windows into batches."""
    return (windows[some] for some in batch_slices(len(windows), device))


def padded(pieces: list[Tensor], pad_id: int) -> tuple[Tensor, Tensor]:
    """Pad sequences into a batch of ids and its attention mask."""
    mask = pad_sequence([torch.ones_like(piece) for piece in pieces], batch_first=True)
    return pad_sequence(pieces, batch_first=True, padding_value=pad_id), mask
