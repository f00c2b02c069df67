"""What the trainer and a loss know of each other."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from hf_hiergnn.models.graph_outputs import IGNORED_LABEL

Examples = Sequence[Mapping[str, Any]]


class Step(NamedTuple):
    """One training step, as a loss sees it.

    Attributes:
        model: The model, for its config and methods.
        wrapped: The same inside its wrappers, such as DDP. A loss runs its own passes through this.
        inputs: What the model was called with.
        outputs: What it returned.
        batch: The whole batch, with its labels and the losses' columns.
        measures: Numbers for the training log, which a loss may add to.
    """

    model: PreTrainedModel
    wrapped: nn.Module
    inputs: dict[str, Any]
    outputs: Mapping[str, Any]
    batch: dict[str, Any]
    measures: dict[str, Tensor]

    def over_labels(self, by_document: Tensor) -> Tensor:
        """Sum a loss of each document, weighted by its number of labels.

        A document then counts the same however an update is divided into batches.
        """
        return ((self.batch["labels"] != IGNORED_LABEL).sum(1) * by_document).sum()


class Loss(ABC):
    """A loss that `GraphTrainer` adds to the model's own.

    Attributes:
        columns: The data set's columns that it owns. The collator and the model never see them.
        needs: The flags of `forward` that make the model return what it reads.
        needs_decoder: False if the graph alone gives what it reads.
        in_evaluation: Whether it also counts in the validation loss.
    """

    columns: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    needs_decoder = True
    in_evaluation = False

    def collate(self, examples: Examples) -> dict[str, Tensor]:
        """Make its columns' tensors for a batch. By default they are padded with -100."""
        return {name: padded_column(examples, name, IGNORED_LABEL) for name in self.columns}

    @abstractmethod
    def __call__(self, step: Step) -> Tensor | float:
        """Return the loss summed over the batch's labels, by whose number the trainer divides."""


def padded_column(examples: Examples, name: str, padding: int) -> Tensor:
    """Stack one column of some examples, padded on the right."""
    return pad_sequence([torch.as_tensor(example[name]) for example in examples], True, padding)
