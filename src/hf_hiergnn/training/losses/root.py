"""Ties root probabilities to oracle sentences. Not in the paper."""

from dataclasses import dataclass

from torch import Tensor

from hf_hiergnn.training.losses.step import Step


@dataclass
class RootLoss:
    """Teaches the tree's root probabilities to favour the sentences that matter."""

    weight: float
    spares_last_layer: bool = False  # whose roots the edge loss teaches
    target: str | None = "oracle"
    needs: str = "output_graph"

    def __call__(self, step: Step) -> Tensor:
        oracle, by_layer = step.batch["oracle"], step.outputs["root_marginals"]
        layers = max(by_layer.shape[1] - self.spares_last_layer, 1)
        roots = by_layer[:, :layers, : oracle.shape[1]].mean(1)
        shares = oracle / oracle.sum(1, keepdim=True).clamp(min=1)
        by_document = -(shares * (roots + 1e-4).log()).sum(1)
        step.measures["root_loss"] = by_document.mean()
        return self.weight * step.over_labels(by_document)
