"""Ties root probabilities to oracle sentences. Not in the paper."""

from dataclasses import dataclass

from torch import Tensor

from hf_hiergnn.training.losses.base import Examples, Loss, Step, padded_column


@dataclass
class RootLoss(Loss):
    """Teaches the tree's root probabilities to favour the sentences that matter.

    It owns the column `oracle`: for each sentence, 1 if it matters and else 0.

    Args:
        weight: Its weight beside the likelihood loss.
        spares_last_layer: Leave the last layer's roots to an `EdgeLoss`.
    """

    weight: float
    spares_last_layer: bool = False
    columns = ("oracle",)
    needs = ("output_graph",)
    needs_decoder = False

    def collate(self, examples: Examples) -> dict[str, Tensor]:
        return {"oracle": padded_column(examples, "oracle", 0)}

    def __call__(self, step: Step) -> Tensor:
        oracle, by_layer = step.batch["oracle"], step.outputs["root_marginals"]
        layers = max(by_layer.shape[1] - self.spares_last_layer, 1)
        roots = by_layer[:, :layers, : oracle.shape[1]].mean(1)
        shares = oracle / oracle.sum(1, keepdim=True).clamp(min=1)
        by_document = -(shares * (roots + 1e-4).log()).sum(1)
        step.measures["root_loss"] = by_document.mean()
        return self.weight * step.over_labels(by_document)
