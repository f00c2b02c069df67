"""What the trainer and a loss know of each other."""

from typing import NamedTuple, Protocol

from torch import Tensor
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from hf_hiergnn.models.graph_outputs import IGNORED_LABEL


class Step(NamedTuple):
    """What an extra loss can see of one training step."""

    model: PreTrainedModel
    outputs: ModelOutput
    batch: dict[str, Tensor]
    measures: dict[str, Tensor]  # to log

    def over_labels(self, by_document: Tensor) -> Tensor:
        """Weighted by its labels, a document counts the same however batches are divided."""
        return ((self.batch["labels"] != IGNORED_LABEL).sum(1) * by_document).sum()


class Loss(Protocol):
    """An extra loss on the graph."""

    target: str | None  # its own entry of a batch, which the model must not get
    needs: str  # the option of `forward` that makes the model return what it reads

    def __call__(self, step: Step) -> Tensor | float:
        """Summed over the labels."""
