"""The table of backbones, which registration, PEFT, cards, training and export all read."""

from typing import NamedTuple

import transformers
from transformers import PreTrainedModel

from hf_hiergnn.models.hiergnn.backbones import bart, mbart, pegasus, t5


class Backbone(NamedTuple):
    """A stock encoder-decoder that can take a graph."""

    title: str
    stock: type[PreTrainedModel]
    with_graph: type[PreTrainedModel]

    @property
    def model_type(self) -> str:
        """The type of the model with the graph."""
        return self.with_graph.config_class.model_type

    @property
    def model_types(self) -> tuple[str, ...]:
        """The types of all the checkpoints that the model with the graph loads."""
        return self.model_type, *self.with_graph.config_class.backbone_types


# By the stock model's type.
BACKBONES = {
    "bart": Backbone(
        "BART", transformers.BartForConditionalGeneration, bart.HierGNNBartForConditionalGeneration
    ),
    "t5": Backbone(
        "T5", transformers.T5ForConditionalGeneration, t5.HierGNNT5ForConditionalGeneration
    ),
    "pegasus": Backbone(
        "Pegasus",
        transformers.PegasusForConditionalGeneration,
        pegasus.HierGNNPegasusForConditionalGeneration,
    ),
    "mbart": Backbone(
        "mBART",
        transformers.MBartForConditionalGeneration,
        mbart.HierGNNMBartForConditionalGeneration,
    ),
}


def backbone_of(model_type: str) -> Backbone | None:
    """Return the backbone of a checkpoint, with or without a graph."""
    return next((row for row in BACKBONES.values() if model_type in row.model_types), None)
