"""Label smoothing takes the labels from the pointer-generator, and with them its coverage loss."""

from torch import Tensor

from hf_hiergnn.training.losses.base import Loss, Step


class CoverageLoss(Loss):
    """The pointer-generator's coverage loss, for when label smoothing replaces its own loss."""

    needs = ("output_attentions",)
    in_evaluation = True

    def __call__(self, step: Step) -> Tensor | float:
        attention = step.outputs["cross_attentions"][0][:, 0]
        return step.model.coverage_loss(attention, step.batch["labels"])
